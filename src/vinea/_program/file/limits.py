"""What a file may hold at most. A later release may raise a limit, and never lowers one."""

from typing import NamedTuple

from vinea.errors import FormatError


class Limit(NamedTuple):
    most: int
    what: str

    def check(self, count: int) -> None:
        if count > self.most:
            raise FormatError(f"it is over the limit of {self.most:,} {self.what}")


# Other safetensors readers refuse a longer header.
HEADER_BYTES = Limit(100_000_000, "bytes of header")
NODES = Limit(250_000, "nodes")
CONSTANTS = Limit(100_000, "constants")
INPUTS = Limit(4_096, "inputs")
DIMS = Limit(1_024, "dims")
CHECKS = Limit(4_096, "run-time checks")
REGIONS = Limit(10_000, "branches and loop bodies")
REGION_DEPTH = Limit(32, "levels of control flow")
NEST_DEPTH = Limit(32, "levels of nested tuples, lists and dicts")
NEST_ITEMS = Limit(65_536, "items in one tuple, list or dict")
RANK = Limit(32, "axes in one array")
INTEGER_BITS = Limit(2_048, "bits in one integer")
BODY_STEPS = Limit(50_000, "primitive steps in one op")
