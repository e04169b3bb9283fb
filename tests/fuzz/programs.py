"""A seed's random program: its source, its dims, and the sizes at which it is compared."""

import dataclasses
import itertools
import random
import re
import tempfile
import textwrap

import numpy as np

import vinea as vn
from tests.fuzz import array_steps, control_steps, layer_steps, plain
from tests.fuzz.blocks import STEPS, Block, draw, plain_scope
from vinea._graph.graph import Constant

_DTYPES = [
    *["float32"] * 8,
    "float64",
    "float16",
    "bfloat16",
    "int64",
    "int64",
    "int32",
    "int8",
    "uint8",
    "bool",
]
#: Sums of uint8 are uint64, which Paddle cannot store.
_LACKING = {"paddle": "uint8", "x32": "float64"}
_OF_ONE_DIM = ["n", "n", "n", "n", "m", "m", "m", "n + 1", "m + 2", "2 * n", "2 * m + 1", "9 - n"]
_SIZES = [*_OF_ONE_DIM, "n + m", "n * m", "(n + 1) // 2", "1", "2", "2", "3", "4"]


def weight(name, array):
    """Return a named, trainable constant, as an importer makes them."""
    return vn.Array(Constant(array, [name], True))


@dataclasses.dataclass(frozen=True)
class Sketch:
    """A program as text, which runs both on Vinea and on `plain.vn`.

    Attributes:
        ranges: Each dim's least and greatest size.
        inputs: Each input's variable, with its sizes as text.
        points: Sizes by dim. The first is the example. The reference may fail at the others.
        with_shapes: Whether it also returns its results' shapes, which shows a wrong symbolic size.
    """

    seed: int
    ranges: dict
    inputs: dict
    steps: list
    outputs: list
    points: list
    with_shapes: bool

    def source(self):
        arrays = ", ".join(map(str, self.outputs))
        shapes = ", ".join(f"{x}.shape" for x in self.outputs if self.with_shapes)
        body = "\n".join([*[x.text for x in self.steps], f"return [{arrays}], [{shapes}]"])
        return f"def model({', '.join(map(str, self.inputs))}):\n{textwrap.indent(body, '    ')}\n"

    def model(self, scope):
        exec(compile(self.source(), "random_program.py", "exec"), scope)
        return scope["model"]

    def arrays(self, sizes):
        return _arrays(self.seed, [(shape, x.dtype) for x, shape in self.inputs.items()], sizes)

    def expected(self, sizes, *, everything=False):
        plain.RUN.everything = everything
        try:
            with np.errstate(all="ignore"):
                return self.model(plain_scope())(*self.arrays(sizes))
        finally:
            plain.RUN.everything = False
            plain.RUN.roundings.clear()

    def export(self, dynamic_shapes=None):
        dims = {name: vn.Dim(name, min=low, max=high) for name, (low, high) in self.ranges.items()}
        model = self.model({"vn": vn, "draw": draw, "weight": weight})
        return vn.export(
            model, self.arrays(self.points[0]), None, dynamic_shapes or eval(self._shapes(), dims)
        )

    def ending_at(self, output):
        """Return the program that computes one variable alone."""
        needed = {output}
        for x in reversed(self.steps):
            needed.update(x.operands if x in needed else ())
        return dataclasses.replace(self, steps=[x for x in self.steps if x in needed], outputs=[output])

    def script(self, route, sizes):
        """Return a script that shows what `route`, an expression of `program`, gives at these sizes."""
        shapes = [(shape, x.dtype.name) for x, shape in self.inputs.items()]
        lines = [
            "import vinea as vn",
            "from tests.fuzz.programs import draw, reloaded, weight\n",
            self.source(),
            f"def inputs({', '.join(self.ranges)}):",
            "    return [",
            *[
                f"        draw([{self.seed}, {place}, {', '.join(self.ranges)}], [{', '.join(shape)}], '{dtype}'),"
                for place, (shape, dtype) in enumerate(shapes)
            ],
            "    ]\n",
            *[
                f"{name} = vn.Dim('{name}', min={low}, max={high})"
                for name, (low, high) in self.ranges.items()
            ],
            f"program = vn.export(model, inputs(**{self.points[0]}), dynamic_shapes={self._shapes()})",
            f"print({route}(*inputs(**{sizes})))",
        ]
        return "\n".join(lines)

    def _shapes(self):
        entries = [
            ", ".join(f"{axis}: {size}" for axis, size in enumerate(shape) if not size.isdigit())
            for shape in self.inputs.values()
        ]
        return f"[{', '.join(f'{{{entry}}}' for entry in entries)}]"


def reloaded(program):
    with tempfile.TemporaryDirectory() as folder:
        program.save(f"{folder}/program.vinea")
        return vn.load(f"{folder}/program.vinea")


def generate(seed, setting="numpy"):
    chooser = random.Random(seed)
    dtypes = [name for name in _DTYPES if name != _LACKING.get(setting)]
    favourite = chooser.choice([array_steps, array_steps, layer_steps, layer_steps, control_steps])
    shapes = _input_shapes(chooser, images=favourite is layer_steps)
    names = sorted(set(re.findall("[nm]", str(shapes))))
    ranges = {name: (chooser.choice([0, 0, 1, 1, 1, 2]), chooser.randint(3, 8)) for name in names}
    points = _points(chooser, ranges)
    inputs = [(shape, chooser.choice(dtypes)) for shape in shapes]
    if favourite is not array_steps:
        inputs[0] = (shapes[0], chooser.choice([name for name in dtypes if "float" in name]))
    # Each program leans on a few kinds of step, so that those meet each other often.
    weights = {
        kind: weight * chooser.choice([0.2, 1, 3]) * (2 if kind.__module__ == favourite.__name__ else 1)
        for kind, weight in STEPS.items()
    }
    block = Block(chooser, [plain_scope() for _ in points], dtypes, weights, itertools.count())
    columns = list(zip(*[_arrays(seed, inputs, sizes) for sizes in points], strict=True))
    variables = [block.parameter(values) for values in columns[::-1]][::-1]
    block.grow(chooser.randint(2, 6))
    used = {operand for x in block.steps for operand in x.operands}
    outputs = [x for x in block.steps if x not in used] + chooser.choices(
        block.variables, k=chooser.randint(0, 1)
    )
    declared = dict(zip(variables, shapes, strict=True))
    return Sketch(seed, ranges, declared, block.steps, outputs, points, chooser.random() < 0.5)


def _input_shapes(chooser, *, images):
    shapes = [
        chooser.choices(_SIZES, k=chooser.choice([0, 1, 1, 2, 2, 2, 3, 3, 4]))
        for _ in range(chooser.randint(1, 2))
    ]
    if images:
        sides = chooser.choices(["m", "m + 2", "2 * m + 1", "n + 1", "3", "4"], k=chooser.choice([1, 2, 2]))
        shapes[0] = [chooser.choice(["n", "n", "1", "2"]), chooser.choice("1234"), *sides]
    # Each dim needs an axis that tells its size.
    solved = str([size for shape in shapes for size in shape if size in _OF_ONE_DIM])
    return shapes + [[name] for name in "nm" if name not in solved and (name == "n" or name in str(shapes))]


def _points(chooser, ranges):
    """Return an example, each dim's two ends, and sizes of 1."""
    columns = [
        [chooser.randint(low, high), low, high, (low, high)[(place + flip) % 2], max(low, 1)]
        for flip in [chooser.randrange(2)]
        for place, (low, high) in enumerate(ranges.values())
    ]
    return [dict(zip(ranges, sizes, strict=True)) for sizes in dict.fromkeys(zip(*columns, strict=True))]


def _arrays(seed, inputs, sizes):
    return [
        draw([seed, place, *sizes.values()], [eval(size, dict(sizes)) for size in shape], dtype)
        for place, (shape, dtype) in enumerate(inputs)
    ]
