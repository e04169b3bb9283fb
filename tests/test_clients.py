"""scikit-learn, SciPy, einops and array-api-extra, unmodified, on TensorFlow's and Paddle's arrays."""

import json
import os
from pathlib import Path

from tests.support.processes import run_python

BACKENDS = ["tensorflow", "paddle"]
CLIENTS = ["pca", "lda", "logsumexp", "zscore", "rearranging", "extra"]


# One test, since each worker that got a part of it would start the process again.
def test_clients_give_the_answers_that_they_give_on_numpy():
    script = Path(__file__).parent / "support" / "clients.py"
    printed = run_python(script.read_text(), *BACKENDS, env={**os.environ, "SCIPY_ARRAY_API": "1"})
    outcomes = json.loads(printed.splitlines()[-1])
    assert list(outcomes) == [f"{client} {backend}" for backend in BACKENDS for client in CLIENTS]
    failures = [f"{name}:\n{error}" for name, error in outcomes.items() if error]
    assert not failures, "\n".join(failures)
