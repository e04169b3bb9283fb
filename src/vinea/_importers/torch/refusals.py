"""Models that cannot become a program, each refused by name."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch.export.graph_signature import OutputKind

from vinea._importers.torch.custom import is_convertible, is_custom, snippet
from vinea._importers.torch.locations import line_of, module_of, own_name
from vinea._importers.torch.rows.table import arguments_of, calls_in
from vinea.errors import UnsupportedError

_MOST_PLACES = 3


def refuse_training(program: Any) -> None:
    """Refuse dropout that is switched on, and norms that update their statistics."""
    found: dict[str, list[Any]] = {}
    for node in calls_in(program.graph_module):
        if isinstance(node.target, torch._ops.OpOverload) and (habit := _training_habit(node)):
            found.setdefault(habit, []).append(node)
    if found:
        habits = " and ".join([f"{habit} in {_places(nodes)}" for habit, nodes in found.items()])
        raise UnsupportedError(
            f"the model is in training mode: it has {habits}. Call model.eval() before you export it, "
            "and pass training=False to any such function that it calls itself."
        )


def refuse_mutation(program: Any, input_names: Sequence[str]) -> None:
    """Refuse a model that changes its buffers, its parameters or its inputs."""
    signature = program.graph_signature
    inputs = dict(zip(signature.user_inputs, input_names, strict=False))
    # By name, since PyTorch 2.8 lacks the second.
    kinds = {"BUFFER_MUTATION": "buffer", "PARAMETER_MUTATION": "parameter"}
    changed = [
        f"its input {inputs.get(spec.target, spec.target)!r}"
        if spec.kind is OutputKind.USER_INPUT_MUTATION
        else f"its {kinds[spec.kind.name]} {own_name(spec.target)!r}"
        for spec in signature.output_specs
        if spec.kind.name in (*kinds, "USER_INPUT_MUTATION")
    ]
    if changed:
        raise changes(", ".join(changed))


def changes(what: str) -> UnsupportedError:
    return UnsupportedError(
        f"the model changes {what}, and a program keeps no state and writes to no argument. "
        "Take the old value as an argument and return the new one, or change a clone."
    )


def refuse_missing_operators(program: Any) -> None:
    """Raise one error for all the operators that have no row."""
    missing: dict[str, list[Any]] = {}
    for node in calls_in(program.graph_module):
        if not is_convertible(node.target):
            missing.setdefault(_name_of(node), []).append(node)
    if missing:
        lines = [
            f"  {name}: {len(nodes)} {'call' if len(nodes) == 1 else 'calls'}, in {_places(nodes)}"
            for name, nodes in sorted(missing.items())
        ]
        count = "an operator" if len(missing) == 1 else f"{len(missing)} operators"
        advice = _advice([nodes[0].target for _, nodes in sorted(missing.items())])
        raise UnsupportedError("\n".join([f"the model uses {count} that Vinea lacks:", *lines, advice]))


def refuse_custom_writes(program: Any) -> None:
    """Refuse a custom operator that writes to an argument, before PyTorch hides it in one of its own."""
    for node in calls_in(program.graph_module):
        target = node.target
        if is_custom(target) and target._schema.is_mutable and not target._can_decompose():
            written = [repr(argument.name) for argument in target._schema.arguments if argument.is_write]
            raise UnsupportedError(
                f"the operator {_name_of(node)}, in {_place(node)}, writes to its argument {', '.join(written)}. "
                "vn.conversion takes only operators that return their results; wrap it in one that does."
            )


def _advice(targets: Sequence[Any]) -> str:
    advice = "Write those parts with other operators, or export the parts of the model around them."
    candidates = [
        target
        for target in sorted(targets, key=lambda target: not is_custom(target))
        if isinstance(target, torch._ops.OpOverload)
        and not target._schema.is_mutable
        and torch.Tag.nondeterministic_seeded not in target.tags
    ]
    if not candidates:
        return advice
    return f"{advice} Or say how an operator converts, before you export:\n{snippet(candidates[0])}"


def _training_habit(node: Any) -> str | None:
    given = arguments_of(node)
    name = node.target.overloadpacket.__name__
    training = given.get("train") or given.get("training") or given.get("use_input_stats")
    if given.get("dropout_p") or (training and given.get("p" if "dropout" in name else "dropout")):
        return "active dropout"
    if training and given.get("running_mean") is not None:
        return "a norm that updates its statistics"
    return "random slopes" if training and "rrelu" in name else None


def _name_of(node: Any) -> str:
    """Name the operator as the model called it, if it was decomposed into PyTorch's own primitives."""
    target = node.target
    if getattr(target, "namespace", None) == "prims":
        target = node.meta.get("original_aten") or target
    if isinstance(target, torch._ops.OpOverload):
        return str(target).removesuffix(".default")
    return str(getattr(target, "__name__", target))


def _places(nodes: Iterable[Any]) -> str:
    places = list(dict.fromkeys([_place(node) for node in nodes]))
    rest = f" and {len(places) - _MOST_PLACES} more" if len(places) > _MOST_PLACES else ""
    return ", ".join(places[:_MOST_PLACES]) + rest


def _place(node: Any) -> str:
    module, line = module_of(node), line_of(node)
    if module is not None:
        return repr(module)
    return "the model itself" + ("" if line is None else f" ({line.path}:{line.number})")
