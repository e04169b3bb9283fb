"""How a long float32 total is split, where a framework would add one term after another and so drift."""

#: A total of up to this many terms is about as accurate as one that is added in a tree.
LONG_SUM = 256
_LONGEST_RUN = 64


def run_length(terms: int) -> int:
    """Return how many terms to add at a time. If it can, it leaves none over."""
    for length in range(_LONGEST_RUN, _LONGEST_RUN // 4 - 1, -1):
        if terms % length == 0:
            return length
    return _LONGEST_RUN
