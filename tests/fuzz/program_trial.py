"""Takes a random program through export, the passes and a file, and holds it against the reference."""

import itertools
import traceback

import numpy as np

import vinea as vn
from tests.fuzz import plain
from tests.fuzz.blocks import INVALID
from tests.fuzz.programs import generate, reloaded
from tests.fuzz.watchdog import Hang, at_most
from tests.support.backends import activated

#: Where each of 200 seeds in a row runs. JAX and TensorFlow compile at each size, so their share is small.
_SHARES = ["jax", "x32", "tensorflow", "tensorflow", *["torch", "paddle"] * 20, *["numpy"] * 156]
_MOST_SECONDS = 60


def setting_of(seed):
    return _SHARES[seed * 37 % len(_SHARES)]


def failure_of(seed, setting, tally):
    """Return None, or the seed, what went wrong, and a script of the fewest steps that show it."""
    random = generate(seed, setting)
    trial = Trial(random, setting)
    if trial.passes():
        tally.update([setting, trial.verdict])
        return None
    shorter = (Trial(random.ending_at(x), setting) for x in random.steps)
    trial = next((other for other in shorter if not other.passes()), trial)
    script = trial.random.script(trial.route, trial.sizes)
    return f"Program {seed} fails on {setting}:\n{trial.problem}\n{script}\n"


class Trial:
    def __init__(self, random, setting):
        self.random, self.setting = random, setting
        self.route, self.sizes = "program.to('numpy')", random.points[0]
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
        points = [(sizes, self.random.arrays(sizes), self._expected(sizes)) for sizes in self.random.points]
        for self.route in self._routes(backend):
            run = eval(self.route, {"program": program, "reloaded": reloaded})
            for self.sizes, arrays, expected in points:
                self._compare(run, arrays, expected)

    def _routes(self, backend):
        quick = backend if backend in ("torch", "paddle") else "numpy"
        seed = self.random.seed
        return [
            f"program.to('{backend}')",
            f"program.to('{quick}', optimize=False)",
            f"reloaded(program).to('{quick}', trainable={seed % 3 == 0})",
            f"{'reloaded' * (seed % 7 == 0)}(program.decompose()).to('{quick}', optimize={seed % 11 < 3})",
        ]

    def _export(self):
        """Return the program, with the suggested dims if its own are rightly refused. There may be none."""
        try:
            return self.random.export()
        except vn.ConstraintError as error:
            assert error.counterexample, "a refusal names no sizes"
            self.sizes = self.random.points[0] | error.counterexample
            assert self._expected(self.sizes, everything=True) is None, f"it is valid at {self.sizes}"
            self.verdict, self.sizes = "refused", self.random.points[0]
            return error.suggested and self.random.export(error.suggested)

    def _expected(self, sizes, everything=False):
        try:
            return self.random.expected(sizes, everything=everything)
        except INVALID:
            return None

    def _compare(self, run, arrays, expected):
        given = [array.copy() for array in arrays]
        try:
            results, shapes = run(*given)
        except vn.VineaError as error:
            is_narrowed = self.verdict == "refused" and self.sizes != self.random.points[0]
            if expected is None or (is_narrowed and isinstance(error, vn.InputError)):
                return
            raise
        assert expected is not None, "it runs where the reference fails"
        assert all(map(np.array_equal, given, arrays)), "an input was changed"
        assert shapes == expected[1], f"it says that its shapes are {shapes}, not {expected[1]}"
        for x, found, wanted in zip(self.random.outputs, results, expected[0], strict=True):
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
        assert gap <= allowed, f"{x} is off by {gap}, over {allowed}:\n{found.ravel()[:12]}\n{wanted.ravel()[:12]}"
