import numpy as np

import vinea as vn

ALL = tuple(str(dtype) for dtype in vn.DType)
INTEGERS = tuple(name for name in ALL if "int" in name)
REAL_FLOATS = ("float16", "bfloat16", "float32", "float64")
COMPLEX = ("complex64", "complex128")


def without(*groups):
    """Every dtype but those named, in the order that answers have."""
    left_out = {name for group in groups for name in ([group] if isinstance(group, str) else group)}
    return tuple(name for name in ALL if name not in left_out)


def dtypes_that_run(function, backend, *shapes):
    """The reference for an answer: call the function in each dtype that the backend really stores."""
    found = []
    for name in ALL:
        try:
            arrays = [vn.asarray(np.ones(shape, name), backend=backend) for shape in shapes or [(2, 2)]]
            if all(str(array.dtype) == name for array in arrays):
                function(*arrays)
                found.append(name)
        except (TypeError, ValueError, NotImplementedError):
            pass
    return tuple(found)
