"""Takes a random program through export, the passes and a file, and holds it against the reference."""

import itertools
import traceback
from random import Random

import numpy as np

import vinea as vn
from tests.fuzz import plain
from tests.fuzz.blocks import INVALID
from tests.fuzz.programs import generate, reloaded
from tests.fuzz.watchdog import Hang, at_most
from tests.support.backends import activated

#: Where each of 200 seeds in a row runs. JAX and TensorFlow compile at each size, so their share is small.
_SHARES = ["jax", "x32", "tensorflow", "tensorflow", *["torch", "paddle"] * 20, *["numpy"] * 156]
_PREPARATIONS = [
    *[("program", "reloaded(program).decompose()")] * 3,
    *[("reloaded(program)", "program.decompose()")] * 3,
    *[("reloaded(program).decompose()", "program")] * 2,
    ("program", "reloaded(program.decompose())"),
]
_MOST_SECONDS = 60


def setting_of(seed):
    return _SHARES[seed * 37 % len(_SHARES)]


def failure_of(seed, setting, tally):
    """Return None, or the seed, what went wrong, and a script of the fewest steps that show it."""
    sketch = generate(seed, setting)
    trial = Trial(sketch, setting)
    if trial.passes():
        tally.update([setting, trial.verdict])
        return None
    shorter = (Trial(sketch.ending_at(x), setting) for x in sketch.steps)
    trial = next((other for other in shorter if not other.passes()), trial)
    script = trial.sketch.script(trial.route, trial.sizes)
    return f"Program {seed} fails on {setting}:\n{trial.problem}\n{script}\n"


class Trial:
    def __init__(self, sketch, setting):
        self.sketch, self.setting = sketch, setting
        self.route, self.sizes = "program.to('numpy')", sketch.points[0]
        self.verdict, self.problem = "exported", None

    def passes(self):
        try:
            with at_most(_MOST_SECONDS), activated(self.setting) as backend:
                self._check(backend)
        except (Exception, Hang):
            self.problem = traceback.format_exc(limit=-4)
        return self.problem is None

    def _check(self, backend):
        program = self._export()
        if program is None:
            return
        points = [(sizes, self.sketch.arrays(sizes), self._expected(sizes)) for sizes in self.sketch.points]
        for route in self._routes(backend):
            self.route = route
            run = eval(route, {"program": program, "reloaded": reloaded})
            for self.sizes, arrays, expected in points:
                self._compare(run, arrays, expected)

    def _routes(self, backend):
        """Return one route with the passes and one without. Between them are a file and `decompose`."""
        quick = backend if backend in ("torch", "paddle") else "numpy"
        chooser = Random(self.sketch.seed)
        first, second = chooser.choice(_PREPARATIONS)
        return [
            f"{first}.to('{backend}', trainable={chooser.random() < 0.2})",
            f"{second}.to('{quick}', optimize=False)",
        ]

    def _export(self):
        """Return the program, with the suggested dims if its own are rightly refused. There may be none."""
        try:
            return self.sketch.export()
        except vn.ConstraintError as error:
            assert error.counterexample, "a refusal names no sizes"
            self.sizes = self.sketch.points[0] | error.counterexample
            assert self._expected(self.sizes, everything=True) is None, f"it is valid at {self.sizes}"
            self.verdict, self.sizes = "refused", self.sketch.points[0]
            return error.suggested and self.sketch.export(error.suggested)
        except vn.ShapeError:
            # Both sides of a branch on data are traced, so one that can run at no size is refused.
            if any(self._expected(sizes, everything=True) for sizes in self.sketch.points):
                raise
            self.verdict = "refused"
            return None

    def _expected(self, sizes, everything=False):
        try:
            return self.sketch.expected(sizes, everything=everything)
        except INVALID:
            return None

    def _compare(self, run, arrays, expected):
        given = [array.copy() for array in arrays]
        try:
            results, shapes = run(*given)
        except vn.VineaError as error:
            is_narrowed = self.verdict == "refused" and self.sizes != self.sketch.points[0]
            if expected is None or (is_narrowed and isinstance(error, vn.InputError)):
                return
            raise
        assert expected is not None, "it runs where the reference fails"
        assert all(map(np.array_equal, given, arrays)), "an input was changed"
        assert shapes == expected[1], f"it says that its shapes are {shapes}, not {expected[1]}"
        for x, found, wanted in zip(self.sketch.outputs, results, expected[0], strict=True):
            self._agree(x, np.asarray(vn.to_numpy(found)), np.asarray(wanted))
        if results and isinstance(results[0], np.ndarray):
            pairs = [*itertools.combinations(results, 2), *itertools.product(results, given)]
            assert not any(np.shares_memory(*pair) for pair in pairs), "a result shares memory"
            assert all(x.flags.writeable or not x.size for x in results), "a result is read-only"

    def _agree(self, x, found, wanted):
        dtype = plain.name_of(wanted.dtype)
        if self.setting == "x32" and "jax" in self.route:
            dtype = dtype.replace("64", "32")
        assert (plain.name_of(found.dtype), found.shape) == (dtype, wanted.shape), (
            f"{x} is {found.dtype}{found.shape}, not {dtype}{wanted.shape}"
        )
        found, wanted = found.astype("float64"), wanted.astype("float64")
        gap, allowed = np.abs(found - wanted).max(initial=0), x.tolerance * x.scale
        assert gap <= allowed, (
            f"{x} is off by {gap}, over {allowed}:\n{found.ravel()[:12]}\n{wanted.ravel()[:12]}"
        )
