"""Exports one case in one language, and holds the result against the case's verdict and eager PyTorch."""

import itertools
import os

import numpy as np
import pytest
import torch

import vinea as vn
from tests.importers.agreement import differences
from tests.support.backends import activated
from tests.verdicts import accepted, data_dependent, refused, table
from vinea._core.nest import map_nest
from vinea._shapes import describe_sizes, evaluate
from vinea._shapes.traversal import distinct_roots

CASES = table.CASES | accepted.CASES | data_dependent.CASES | refused.CASES
LANGUAGES = ["vinea", "torch"]
_MOST_POINTS = 65


class Trial:
    def __init__(self, name, language):
        self.case = CASES[name]
        self.language = language
        self.shapes = [shape if isinstance(shape, tuple) else (shape,) for shape in self.case.shapes]
        self.dims = distinct_roots(size for shape in self.shapes for size in shape)
        self.is_refused = self.case.fix is not None and language in self.case.refused_in
        self.example = {dim.name: self.case.example[dim.name] for dim in self.dims}
        self.smallest = {dim.name: dim.min for dim in self.dims}

    def inputs(self, sizes):
        generator = np.random.default_rng(list(sizes.values()))
        shapes = [[evaluate(size, sizes) for size in shape] for shape in self.shapes]
        return [generator.standard_normal(shape, np.float32) for shape in shapes]

    def export(self, sizes, dynamic_shapes=None):
        declared = [dict(enumerate(shape)) for shape in self.shapes]
        function = self.case.written_in(self.language)
        return vn.export(function, self.inputs(sizes), None, dynamic_shapes or declared, source=self.language)

    def expected(self, sizes):
        # Copied, because NumPy gives an empty array strides that PyTorch's views refuse.
        tensors = [torch.empty(x.shape).copy_(torch.from_numpy(x)) for x in self.inputs(sizes)]
        with torch.compiler.set_stance("force_eager"):
            return self.case.written_in("torch")(*tensors)

    def points(self):
        """Return every size of one dim. Several have all their ends, their neighbours, and a sample."""
        ranges = [range(dim.min, dim.max + 1) for dim in self.dims]
        ends = itertools.product(*[[*sizes[:3], sizes[-1]] for sizes in ranges])
        everything = list(itertools.product(*ranges))
        sample = np.random.default_rng(0).permutation(len(everything))[:_MOST_POINTS]
        chosen = sorted({*ends, *[everything[place] for place in sample]})
        return [dict(zip(self.example, point, strict=True)) for point in chosen]

    def judge(self, example):
        """Return the program, as exported or as fixed, and the sizes at which it must be right."""
        if not self.is_refused:
            program = self.export(example)
            assert bool(program.checks) == self.case.checked, program.checks
            return program, self.points()
        with pytest.raises(vn.ConstraintError) as caught:
            self.export(example)
        error = caught.value
        assert f"Fix: {self.case.fix}." in str(error), str(error)
        assert error.counterexample.keys() <= example.keys()
        assert describe_sizes(error.counterexample) in str(error)
        assert not self.case.right(**example | error.counterexample), str(error)
        assert os.path.dirname(__file__) in error.location and error.location in str(error)
        program = self.export(example, error.suggested)
        admits = self.case.widest or self.case.right
        points = self._with_admitted(admits)
        run = program.to("numpy")
        for sizes in [sizes for sizes in points if not admits(**sizes)]:
            with pytest.raises(vn.InputError):
                run(*self.inputs(sizes))
        assert admits(**example)
        return program, [sizes for sizes in points if admits(**sizes)]

    def _with_admitted(self, admits):
        """Add sizes on a line such as m = n + 1, which a sample would miss."""
        ranges = itertools.product(*[range(dim.min, dim.max + 1) for dim in self.dims])
        inside = [
            sizes for point in ranges if admits(**(sizes := dict(zip(self.example, point, strict=True))))
        ]
        inside = [*inside[:: len(inside) // _MOST_POINTS + 1], inside[-1]]
        return sorted(
            [*inside, *[sizes for sizes in self.points() if sizes not in inside]], key=lambda s: [*s.values()]
        )

    def compare(self, program, setting, points):
        with activated(setting) as backend:
            run = program.to(backend)
            for sizes in points:
                found = vn.to_numpy(run(*vn.to_backend(self.inputs(sizes), backend)))
                if setting == "x32":
                    found = map_nest(_as_int64, found)
                lines = differences(found, self.expected(sizes))
                assert not lines, f"on {setting} at {sizes}: {lines}"


def _as_int64(leaf):
    return leaf.astype(np.int64) if getattr(leaf, "dtype", None) == np.int32 else leaf


def reloaded(program, folder):
    program.save(folder / "program.vinea")
    return vn.load(folder / "program.vinea")
