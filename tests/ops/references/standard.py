import numpy as np

from tests.ops.references import reference

reference("count_up_to")(lambda count: np.arange(int(count)))
reference("repeat_each")(np.repeat)
reference("eye", exact=True)(lambda *args, k=0, dtype="float32": np.eye(*args, k=k, dtype=dtype))
reference("tril")(lambda x, k=0: np.tril(x, min(k, 99)))
reference("triu")(lambda x, k=0: np.triu(x, min(k, 99)))
reference("unique_values")(lambda x: unique_all(x)[0])
reference("unique_counts")(lambda x: unique_all(x)[::3])
reference("unique_inverse")(lambda x: unique_all(x)[::2])


@reference()
def unique_all(x):
    return np.unique(x, return_index=True, return_inverse=True, return_counts=True, equal_nan=False)


@reference(exact=True)
def linspace(*args, dtype="float32", endpoint=True):
    return np.linspace(*args, endpoint=endpoint).astype(dtype)
