import re
from pathlib import Path

import numpy as np
import pytest

import vinea as vn

MAPS = Path("/proc/self/smaps")


def resident_kilobytes(path):
    return int(re.search(rf"{re.escape(str(path))}\n(?:.*\n)*?Rss: +(\d+)", MAPS.read_text())[1])


@pytest.mark.skipif(not MAPS.exists(), reason="needs Linux")
def test_loading_and_lowering_hand_back_the_pages_of_the_file(tmp_path):
    table, path = np.arange(2**23, dtype="float32").reshape(-1, 64), tmp_path / "table.vinea"
    vn.export(lambda ids: vn.take(table, ids, axis=0), (np.arange(2),)).save(path)
    program = vn.load(path)
    assert resident_kilobytes(path) < table.nbytes / 1024 / 4
    run = program.to("numpy")
    assert resident_kilobytes(path) < table.nbytes / 1024 / 4
    np.testing.assert_array_equal(run(np.array([5, -1])), table[[5, -1]])
