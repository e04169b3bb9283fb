import pytest

from vinea._shapes import Dim, ShapeEnv, current_env, evaluate, example_value, proved, require, same_size
from vinea.errors import ConstraintError, IndexingError, ShapeError

n, m, z = Dim("n", max=64), Dim("m"), Dim("z", min=0)


def never():
    raise AssertionError("called though nothing is recorded")


def texts(guards):
    return [str(guard.condition) for guard in guards]


def test_proved_conditions_cost_no_message_and_no_location():
    with ShapeEnv({"m": 4}, never) as env:
        require(True, never)
        require(m // 2 <= m, never)
        assert m // 2 + (m + 1) // 2 == m
        assert not proved(m == 4)
        assert same_size(m % 2 + m // 2 * 2, m) and same_size(3, 3) and not same_size(m, 4)
    assert env.violations == env.checks == []


def test_a_violation_is_recorded_once_and_becomes_a_fact():
    with ShapeEnv({"n": 4}, lambda: "model.py:7") as env:
        require(n % 4 == 0, lambda: "needs fours")
        require(n % 4 == 0, never)
        assert proved(n % 2 == 0)
    (guard,) = env.violations
    assert (guard.reason, guard.location, guard.counterexample) == ("needs fours", "model.py:7", {"n": 1})
    assert not proved(n % 2 == 0)


@pytest.mark.parametrize("condition", [False, n == 5, m // 2 > m], ids=str)
def test_require_raises_what_is_false(condition):
    with ShapeEnv({"n": 4}), pytest.raises(IndexingError, match="no good"):
        require(condition, lambda: "no good", IndexingError)


def test_require_without_an_environment():
    with pytest.raises(ConstraintError, match="false at n = 17") as caught:
        require(n <= 16, lambda: "Too long.")
    assert caught.value.counterexample == {"n": 17}
    with pytest.raises(ShapeError):
        require(m // 2 > m, lambda: "never")


def test_unknown_becomes_a_check():
    b, c = Dim("b"), Dim("c")
    with ShapeEnv({"m": 2, "b": 3, "c": 4}) as env:
        assert m**3 + b**3 != c**3
    assert (len(env.checks), env.violations) == (1, [])


def test_branches_and_ints_follow_the_example():
    with ShapeEnv({"n": 4, "m": 3, "z": 2}) as env:
        assert not n == 1  # noqa: SIM201
        assert list(range(m)) == [0, 1, 2]
        assert str(n // z) == "n // z"
        assert (example_value(n + m), example_value(n > m), example_value(n / 8)) == (7, True, 0.5)
        assert example_value(Dim("other")) is None
    assert texts(env.violations) == ["n != 1", "m == 3", "z != 0"]
    assert "Python needed a concrete value" in env.violations[1].reason


def test_without_an_example_a_branch_shows_both_sides():
    with ShapeEnv({}, lambda: "model.py:9"), pytest.raises(ConstraintError) as caught:
        bool(n > 8)
    assert "true at n = 9 and false at n = 1" in str(caught.value)
    assert caught.value.location == "model.py:9"


def test_facts_can_fix_a_value():
    with ShapeEnv(facts=[2 * n == m, m == 10]):
        assert int(n) == 5
        with pytest.raises(ConstraintError, match="concrete value"):
            int(z)


def test_data_dependent_sizes():
    with ShapeEnv({"n": 4, "u0": 1}) as env:
        count = env.new_size(max=n)
        assert (count.name, count.min, count.max) == ("u1", 0, 64)
        assert proved(count <= n)
        with pytest.raises(ConstraintError, match=r"vn\.check.*vn\.cond"):
            bool(count > 0)
        env.assume(count > 0, "vn.check")
        assert count > 0
        require(count % 2 == 0, lambda: "pairs")
    assert texts(env.checks) == ["u1 >= 1", "u1 % 2 == 0"]
    assert env.violations == [] and env.data_dependent[0] is count


def test_a_new_size_does_not_narrow_its_limit_unseen():
    with ShapeEnv({"z": 4}) as env:
        env.new_size(min=1, max=z)
    assert texts(env.violations) == ["z >= 1"]


def test_assume_is_never_a_violation():
    with ShapeEnv({"n": 4}) as env:
        env.assume(n % 2 == 0, "vn.check")
        for false in (n > 4, False):
            with pytest.raises(ConstraintError, match=r"vn\.check"):
                env.assume(false, "vn.check")
    assert (texts(env.checks), env.violations) == (["n % 2 == 0"], [])


def test_assuming_holds_inside_the_branch_only():
    with ShapeEnv({"n": 4}) as env:
        with env.assuming(n > 8):
            require(n >= 5, never)
            require(n >= 12, lambda: "false at the example, which does not come here")
            assert proved(n >= 12)
        assert not proved(n >= 5)
        with env.assuming(n <= 8), pytest.raises(ShapeError):
            require(n >= 5, lambda: "the example comes here")
    (guard,) = env.violations
    assert guard.counterexample == {"n": 9}
    assert [size for size in range(1, 65) if not evaluate(guard.condition, {"n": size})] == [9, 10, 11]


def test_trusting():
    with ShapeEnv({"n": 4}, trusting=True) as env:
        require(n == 7, never)
        with pytest.raises(ShapeError):
            require(False, lambda: "plainly")
        assert n < 9
    assert texts(env.violations) == ["n <= 8"]


def test_nesting():
    with ShapeEnv({"n": 4}) as outer:
        first = outer.new_size()
        with ShapeEnv({"n": 9}) as inner:
            assert current_env() is inner and n > 8
            second = inner.new_size()
        assert current_env() is outer and outer.violations == []
        assert len({first.name, second.name, outer.new_size().name}) == 3
    assert current_env() is None
