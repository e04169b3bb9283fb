"""The ops that a file may name: those that every installation of this release has."""

from vinea import _ops
from vinea._core.op import OPS, Op
from vinea._program.file.fields import newer, shown
from vinea._version import __version__


def is_built_in(op: Op) -> bool:
    return op.user_key is None and op.function.__module__.startswith(f"{_ops.__name__}.")


def op_named(name: str) -> Op:
    if name not in OPS or not is_built_in(OPS[name]):
        raise newer(f"it uses the op {shown(name)}, which Vinea {__version__} lacks")
    return OPS[name]
