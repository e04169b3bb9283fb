"""Every op's samples with free sizes, through the formats that are built with symbolic sizes."""

import pytest

import vinea as vn
from tests.ops.runner import as_function, check_results, one_for_each_sample, op_names, quiet
from tests.ops.test_traced import export_dynamic
from tests.support.backends import activated
from tests.writing.staged import FORMATS
from vinea._core.op import OPS
from vinea._program.writing import staging, trial

pytestmark = pytest.mark.sweep


def first_cases(name):
    return [case for case in one_for_each_sample(OPS[name]) if not case.sample.error][:2]


@pytest.mark.parametrize("case", [case for name in op_names() for case in first_cases(name)], ids=str)
@pytest.mark.parametrize("format", FORMATS)
def test_an_op_agrees_or_is_refused_by_name(format, case, tmp_path, monkeypatch, record_property):
    """The example is held to the op's reference, and the trial holds other sizes to the program."""
    with activated(FORMATS[format]):
        function, arrays = as_function(case)
        found = []

        def try_artefact(contents, name, load, input_names, output_names, reference):
            run = load()
            found.extend(run(dict(zip(input_names, arrays, strict=True))).values())
            trial.try_artefact(contents, name, lambda: run, input_names, output_names, reference)

        monkeypatch.setattr(staging, "try_artefact", try_artefact)
        program = export_dynamic(function, arrays)
        try:
            with quiet():
                program.write(tmp_path / "artefact", format=format)
        except vn.UnsupportedError as error:
            if not str(error).startswith(f"{format} cannot "):
                raise
            record_property("refused", str(error))
        else:
            check_results(case, found, "numpy")
