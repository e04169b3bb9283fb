"""Symbolic sizes: expressions over dims, a prover for conditions on them, and a solver for input shapes."""

# First, because it loads the modules behind its operators in the order that they need.
from vinea._shapes.expressions import Condition, Dim, Size, SymBool, SymInt

# isort: split
from vinea._shapes.conditions import all_of, any_of, sym_max, sym_min, sym_not, sym_where
from vinea._shapes.encoding import decode, encode
from vinea._shapes.environment import (
    Guard,
    ShapeEnv,
    current_env,
    describe_sizes,
    example_value,
    proved,
    require,
    same_size,
)
from vinea._shapes.fixes import describe_fix, suggest
from vinea._shapes.floats import Symbolic, SymFloat, sym_float
from vinea._shapes.inputs import InputShapes
from vinea._shapes.printing import to_source
from vinea._shapes.prover import Verdict, prove
from vinea._shapes.traversal import evaluate, roots, structural_key, substitute

__all__ = [
    "Condition",
    "Dim",
    "Guard",
    "InputShapes",
    "ShapeEnv",
    "Size",
    "SymBool",
    "SymFloat",
    "SymInt",
    "Symbolic",
    "Verdict",
    "all_of",
    "any_of",
    "current_env",
    "decode",
    "describe_fix",
    "describe_sizes",
    "encode",
    "evaluate",
    "example_value",
    "prove",
    "proved",
    "require",
    "roots",
    "same_size",
    "structural_key",
    "substitute",
    "suggest",
    "sym_float",
    "sym_max",
    "sym_min",
    "sym_not",
    "sym_where",
    "to_source",
]
