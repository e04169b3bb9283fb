"""What the releases of PyTorch from 2.8 on name or do differently."""

import itertools
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.fx.experimental import symbolic_shapes

from vinea._importers.patching import patched

#: It may have the faults of 2.8, which `mending` and `formulas.older` make up for.
IS_OLD = torch.__version__ < (2, 13)
#: An `ExportedProgram` has its guards as text too, and so keeps them when it is saved.
SAVES_GUARDS = hasattr(torch.export.exported_program, "_convert_guards_to_code")


def hint_of(size: Any) -> int:
    """Return a size's value during the capture, without a guard. One that depends on data gets a guess."""
    if hasattr(symbolic_shapes, "optimization_hint"):
        return int(symbolic_shapes.optimization_hint(size))
    if isinstance(size, int):
        return size
    known = size.node.expr.xreplace(hints_of(size.node.shape_env))
    return int(known.xreplace(dict.fromkeys(known.free_symbols, 8192)))


def hints_of(env: Any) -> dict[Any, Any]:
    """Return the value during the capture of each symbol that does not depend on data."""
    if env is None:
        return {}
    return dict(env.backed_var_to_val if hasattr(env, "backed_var_to_val") else env.var_to_val)


def unguarded_module(program: Any) -> Any:
    return program.module(check_guards=False) if SAVES_GUARDS else program.module()


@contextmanager
def whole_stacks(tracer: Any) -> Iterator[None]:
    """Give each node all of the model's frames. PyTorch keeps only those of methods called `forward`."""
    if hasattr(tracer, "_record_forward_stack_traces_only"):
        tracer._record_forward_stack_traces_only = False
        yield
        return
    create = tracer.create_node

    def create_node(*args: Any, **kwargs: Any) -> Any:
        node = create(*args, **kwargs)
        stack = traceback.walk_stack(sys._getframe(1))
        frames = itertools.takewhile(lambda item: item[0].f_code.co_qualname != "Call.__call__", stack)
        lines = [
            f'File "{at.f_code.co_filename}", line {line}, in {at.f_code.co_name}' for at, line in frames
        ]
        node.meta["stack_trace"] = "\n".join(reversed(lines))
        return node

    with patched(tracer, "stack_trace", False), patched(tracer, "create_node", create_node):
        yield
