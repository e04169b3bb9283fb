"""Writes `apply`: it checks a call's arguments, runs the model and nests its results."""

from collections.abc import Callable, Mapping, Sequence, Set
from typing import Any

from vinea._core.nest import leaves
from vinea._program.contents import Contents
from vinea._program.templates import Slot
from vinea._program.writing.source.functions import Context
from vinea._program.writing.source.text import (
    as_tuple,
    identifier,
    indented,
    is_identifier,
    literal,
    unused,
)
from vinea._shapes import Guard
from vinea._shapes.planning import Step


class Entry:
    """The names of `apply`'s arguments and variables, and its text.

    Args:
        reserved: The names that its body refers to. An argument gives way to these, and to nothing else.
    """

    def __init__(self, contents: Contents, reserved: Set[str]) -> None:
        self._contents = contents
        templates = contents.signature.templates
        kept = {name for name in templates if is_identifier(name) and name not in reserved}
        self.taken = {*reserved, *kept}
        self._arguments = {
            name: name if name in kept else self._claim(name, "argument") for name in templates
        }
        whole = {
            item.index: self._arguments[name] for name, item in templates.items() if isinstance(item, Slot)
        }
        self.inputs = [
            whole.get(index) or self._claim(name, "input") for index, name in enumerate(contents.input_names)
        ]
        self._params = self._claim("params", "params")
        self._classes: dict[type, str] = {}
        #: The definitions of the named tuples that the results come in.
        self.definitions: list[str] = []

    def text(
        self,
        context: Context,
        checks: Sequence[Guard],
        call: str,
        outputs: Sequence[str],
        sizes: Sequence[str],
    ) -> list[str]:
        """`call` has the arguments of `forward` after the weights. It returns `outputs`, then `sizes`."""
        self.taken |= context.reserved
        names = [self._claim(name, "output") for name in outputs]
        start = f"{', '.join([*names, *sizes])} = " if names or sizes else ""

        def leaf(value: Any) -> str:
            return names[value.index] if isinstance(value, Slot) else literal(value, context.dims)

        body = [
            *self._docstring(context),
            *self._inputs(context),
            *self._sizes(context),
            *[context.requirement(check, literal(check.condition, context.dims)) for check in checks],
            f"{start}forward({context.calls.support('Weights')}({self._params}), {call})",
            f"return {self._nest(self._contents.results, leaf, is_result=True)}",
        ]
        return [f"def apply({', '.join([self._params, '/', *self._parameters()])}):", *indented(body)]

    def _claim(self, text: str, fallback: str) -> str:
        self.taken.add(name := unused(identifier(text, fallback), self.taken))
        return name

    def _parameters(self) -> list[str]:
        signature, parameters, has_default = self._contents.signature, [], False
        for position, (name, template) in enumerate(signature.templates.items()):
            if position == signature.positional:
                parameters.append("*")
                has_default = False
            if not any(isinstance(item, Slot) for item in leaves(template)):
                parameters.append(f"{self._arguments[name]}={self._nest(template, literal)}")
                has_default = position < signature.positional
            else:
                parameters.append(self._arguments[name] + "=None" * has_default)
        return parameters

    def _docstring(self, context: Context) -> list[str]:
        lines = [
            f"    {name}: {value.dtype}[{', '.join([literal(size, context.dims) for size in value.shape])}]"
            for name, value in zip(self.inputs, self._contents.graph.inputs, strict=True)
        ]
        summary = '"""Check the inputs, and run the model with a mapping of all its weights.'
        return [summary, "", "Arrays:", *lines, '"""'] if lines else [f'{summary}"""']

    def _inputs(self, context: Context) -> list[str]:
        contents, support, lines = self._contents, context.calls.support, []
        for name, template in contents.signature.templates.items():
            if not isinstance(template, Slot):
                targets = [self.inputs[item.index] for item in leaves(template) if isinstance(item, Slot)]
                pattern = self._nest(
                    template, lambda item: "..." if isinstance(item, Slot) else literal(item)
                )
                call = f"{support('unpack')}({literal(name)}, {self._arguments[name]}, {pattern})"
                lines.append(f"{as_tuple(targets)} = {call}" if targets else call)
        for name, shown, value in zip(self.inputs, contents.input_names, contents.graph.inputs, strict=True):
            arguments = f"{literal(shown)}, {name}, {literal(value.dtype)}, rank={value.ndim}"
            lines.append(f"{name} = {support('as_input')}({arguments})")
        return lines

    def _sizes(self, context: Context) -> list[str]:
        """Find each dim from some axes. Comparing whole shapes then shows whether it was a solution."""
        contents, support, lines = self._contents, context.calls.support, []
        for step in contents.input_shapes.steps:
            dim, variable = step.dim, context.dims[step.dim.name]
            limits = f"{dim.min}" if dim.max is None else f"{dim.min}, {dim.max}"
            lines.append(f"{variable} = {self._solution(step, context)}")
            lines.append(f"{support('check_range')}({literal(dim.name)}, {variable}, {limits})")
        for name, shown, value in zip(self.inputs, contents.input_names, contents.graph.inputs, strict=True):
            lines.append(
                f"{support('check_shape')}({literal(shown)}, {name}, {literal(value.shape, context.dims)})"
            )
        return lines

    def _solution(self, step: Step, context: Context) -> str:
        terms = [
            f"{'' if weight == 1 else f'{weight} * '}{self.inputs[axis.argument]}.shape[{axis.position}]"
            for weight, axis in step.weights
        ]
        measured = " + ".join(terms) or "0"
        if step.scale is None:
            rising = f"lambda {context.dims[step.dim.name]}: {literal(step.total, context.dims)}"
            return f"{context.calls.support('solve')}({rising}, {measured}, {step.dim.min})"
        offset, scale = [literal(size, context.dims) for size in (step.offset, step.scale)]
        offset, scale = [text if text.isalnum() else f"({text})" for text in (offset, scale)]
        measured = measured if offset == "0" else f"{measured} - {offset}"
        return measured if scale == "1" else f"({measured}) // {scale}"

    def _nest(self, template: Any, leaf: Callable[[Any], str], *, is_result: bool = False) -> str:
        if isinstance(template, Mapping):
            pairs = [
                f"{literal(key)}: {self._nest(item, leaf, is_result=is_result)}"
                for key, item in template.items()
            ]
            return f"{{{', '.join(pairs)}}}"
        if not isinstance(template, (tuple, list)):
            return leaf(template)
        items = [self._nest(item, leaf, is_result=is_result) for item in template]
        if is_result and hasattr(template, "_fields"):
            return f"{self._class(type(template))}({', '.join(items)})"
        return f"[{', '.join(items)}]" if isinstance(template, list) else as_tuple(items)

    def _class(self, kind: Any) -> str:
        if kind not in self._classes:
            words = identifier(kind.__name__, "result").split("_")
            wanted = kind.__name__ if is_identifier(kind.__name__) and kind.__name__[0].isupper() else ""
            name = unused(wanted or "".join(map(str.title, words)), self.taken)
            self.taken.add(self._classes.setdefault(kind, name))
            self.definitions.append(
                f"{name} = namedtuple({literal(name)}, {literal(kind._fields)}, rename=True)"
            )
        return self._classes[kind]
