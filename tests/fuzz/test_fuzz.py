"""A quick share of what `make fuzz` runs, and proof that the fuzzers can see a fault."""

import collections
import itertools

import pytest

from tests.fuzz import file_trial, program_trial
from tests.fuzz.programs import generate
from vinea._graph.passes import simplification
from vinea._program import file, optimization

PASSES = [
    "copy_shared_outputs",
    "decompose",
    "fold_batch_norms",
    "fold_constants",
    "move_channels_last",
    "remove_dead_code",
    "resolve_routes",
    "simplify",
]


def program_failures(seeds, setting):
    tally = collections.Counter()
    return filter(None, (program_trial.failure_of(seed, setting, tally) for seed in seeds))


def test_programs_on_numpy_set_off_every_pass(monkeypatch):
    fired = set()

    def watched(name, rewrite):
        def run(graph, *args, **options):
            before = [node.op for node in graph.walk()]
            graph = rewrite(graph, *args, **options)
            fired.update([name] if before != [node.op for node in graph.walk()] else [])
            return graph

        return run

    for name in PASSES:
        monkeypatch.setattr(optimization, name, watched(name, getattr(optimization, name)))
    seeds = itertools.takewhile(lambda seed: seed < 30 or len(fired) < len(PASSES), range(200))
    failures = "\n".join(program_failures(seeds, "numpy"))
    assert not failures, failures
    assert sorted(fired) == PASSES


@pytest.mark.parametrize(("setting", "count"), [("torch", 6), ("paddle", 6), ("jax", 1), ("tensorflow", 1)])
def test_programs_on_the_other_backends(setting, count):
    failures = "\n".join(program_failures(range(100, 100 + count), setting))
    assert not failures, failures


def test_a_wrong_pass_is_reported_with_a_script_that_runs(monkeypatch, capsys):
    rule = simplification._rule
    monkeypatch.setattr(
        simplification, "_rule", lambda node, args: args[0] if node.op.name == "flip" else rule(node, args)
    )
    seeds = (seed for seed in range(200) if "vn.flip" in generate(seed).source())
    report = next(program_failures(seeds, "numpy"))
    assert report.startswith("Program ") and "is off by" in report
    exec(report[report.index("import vinea") :], {})
    assert "array(" in capsys.readouterr().out


def test_files():
    tally = collections.Counter()
    seeds = [number * file_trial.SEEDS_PER_FILE + place for number in range(10) for place in range(30)]
    failures = "\n".join(filter(None, (file_trial.failure_of(seed, tally) for seed in seeds)))
    assert not failures, failures
    assert tally["refused"] > tally["valid, and ran"] > 0


def test_a_reader_that_skips_checksums_is_reported(monkeypatch):
    monkeypatch.setattr(file, "check_tensors", lambda *_: None)
    failures = (
        file_trial.failure_of(seed, collections.Counter()) for seed in range(file_trial.SEEDS_PER_FILE)
    )
    assert "it loads as another program" in next(filter(None, failures))
