import pytest

import vinea as vn
from tests.support.processes import run_python


def test_each_use_loads_only_the_layers_that_it_needs():
    printed = run_python(
        """
        import sys

        def show():
            print(*sorted({name.split(".")[1] for name in sys.modules if name.startswith("vinea.")}))

        import vinea as vn
        assert {"add", "nn", "export"} <= set(dir(vn)) & set(vn.__all__) and "numpy" not in sys.modules
        show()
        from vinea import ones
        assert type(vn.sum(ones(3) + 1)) is vn.Array
        show()
        """
    )
    at_import, at_first_call = [set(line.split()) for line in printed.splitlines()]
    assert at_import == {"_import_hooks", "_lazy", "_version"}
    assert at_first_call - at_import == {"_backends", "_core", "_ops", "_shapes", "errors"}


def test_bfloat16_loads_its_package_only_when_it_is_used(tmp_path):
    run_python(
        """
        import sys
        import numpy as np
        import vinea as vn
        vn.export(lambda x: x + 1, (vn.ones(2),)).save(sys.argv[1])
        vn.load(sys.argv[1]).to("numpy")(vn.ones(2))
        info = vn.finfo("bfloat16")
        assert "ml_dtypes" not in sys.modules

        import ml_dtypes
        for name in ("eps", "max", "min", "smallest_normal"):
            assert getattr(info, name) == float(getattr(ml_dtypes.finfo(ml_dtypes.bfloat16), name))
        x = np.ones(2, ml_dtypes.bfloat16)
        vn.export(lambda y: y + x, (x,)).save(sys.argv[1])
        assert vn.load(sys.argv[1]).to("numpy")(x).dtype == x.dtype
        """,
        tmp_path / "program.vinea",
    )


def test_any_export_can_be_the_first_and_on_any_thread():
    run_python(
        """
        from concurrent.futures import ThreadPoolExecutor
        import vinea as vn
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda name: getattr(vn, name), vn.__all__[::-1]))
        assert vn.grad(lambda x: vn.sum(x * x))(vn.ones(2)).tolist() == [2, 2]
        """
    )


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="module 'vinea' has no attribute 'summ'"):
        _ = vn.summ
    assert "TYPE_CHECKING" not in dir(vn)
