"""Looks for an example on which a backend differs from the reference, and shrinks it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from vinea._program.support.steps import COMPOSITIONAL, PRIMARY
from vinea.testing._calls import Call
from vinea.testing._comparison import Difference
from vinea.testing._duel import Duel
from vinea.testing._examples import Plan, calls_from, explore

# How many more calls shrinking may try. A crash costs a new worker, and a hang the whole timeout.
_MOST_TRIES = 300
_COSTS = {"crash": 60, "hang": _MOST_TRIES}


@dataclass(frozen=True)
class Found:
    call: Call
    way: str
    difference: Difference


class _Differs(Exception):
    """Tells Hypothesis to shrink this example."""


class _Enough(BaseException):
    """Ends the shrinking. Hypothesis would take an Exception for another failure."""


class Search:
    """The examples of one duel.

    Attributes:
        examples: How many were run, not counting those of shrinking.
        routes: How many of them took each route.
        found: The simplest failure so far.
        route: The route that is being tried.
    """

    def __init__(self, duel: Duel, ways: list[str], seed: int) -> None:
        self._duel, self._ways, self._seed = duel, ways, seed
        self._tries = 0
        self.examples = 0
        self.routes: Counter[str] = Counter()
        self.found: Found | None = None
        self.route: str | None = None

    def draw_from(self, strategy: object, count: int) -> None:
        try:
            explore(strategy, self._visit, count, self._seed)
        except _Enough:
            pass
        except Exception:
            # That includes Hypothesis's complaint about a failure that comes and goes, which is still one.
            if self.found is None:
                raise

    def follow(self, plans: Sequence[Plan], count: int, *, by_route: bool) -> None:
        """Share the examples equally between the routes that the plans take."""
        groups: dict[str | None, list[Plan]] = {None: list(plans)}
        if by_route:
            taken = self._duel.side.ask("routes", [self._duel.prepare(plan.call) for plan in plans])
            groups = {
                route: [plan for plan, own in zip(plans, taken, strict=True) if own == route]
                for route in (PRIMARY, COMPOSITIONAL, None)
            }
            self.routes.update({PRIMARY: 0, COMPOSITIONAL: 0})
        groups = {route: group for route, group in groups.items() if group}
        shares = len(groups.keys() - {None}) or 1
        for route, group in groups.items():
            if self.found is not None:
                return
            self.route = route
            # Calls that the op refuses take no route. A few show whether the errors agree.
            share = -(-count // (shares if route or len(groups) == 1 else 5))
            if any(plan.draw for plan in group):
                self.draw_from(calls_from(group), share)
            else:
                any(self._try(plan.call) for plan in group)

    def _visit(self, call: Call) -> None:
        if self._tries >= _MOST_TRIES:
            raise _Enough
        if self._try(call):
            raise _Differs

    def _try(self, call: Call) -> bool:
        call, earlier = self._duel.prepare(call), self.found
        if earlier is None:
            self.examples += 1
            self.routes.update([self.route] if self.route else [])
        if earlier is None:
            result = self._duel.fight(call, self._ways)
        else:
            result = self._duel.uncounted().fight(call, [earlier.way])
        self._tries += earlier is not None
        if result is None:
            return False
        self._tries += _COSTS.get(result[1].kind, 0)
        self.found = Found(call, *result)
        return True
