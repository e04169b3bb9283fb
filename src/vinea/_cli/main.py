"""The commands' arguments, and how a command ends. Each imports its work late, so that help is quick."""

import math
import sys
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from vinea._cli.noise import quietly
from vinea._cli.output import Outcome, failure, show
from vinea._cli.progress import Progress
from vinea._core.registry import BACKEND_NAMES
from vinea._program.writing import FORMATS
from vinea._version import __version__

_USAGE_ERROR = 2
_INTERRUPTED = 130
_SOURCES = "A Hugging Face model id or folder, a .pt2 file, or file.py:function."

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

File = Annotated[str, typer.Argument(metavar="FILE", help="A .vinea file.", show_default=False)]
Inputs = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="INPUT",
        help="A .npy file by position or as name=path, or an .npz or .safetensors file of named arrays.",
        show_default=False,
    ),
]
Device = Annotated[str | None, typer.Option("--device", metavar="NAME", help="cpu or gpu:N.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object on stdout, and nothing else.")]


def _backends_option(default: str, verb: str = "Verify on") -> object:
    text = f"{verb} this backend: {', '.join(BACKEND_NAMES)} or all. Repeat it for several."
    return typer.Option("--backend", "-b", metavar="NAME", help=text, show_default=default)


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print Vinea's version.")] = False,
) -> None:
    """Convert a model once, and run it on NumPy, PyTorch, JAX, TensorFlow or Paddle."""
    if version:
        print(f"vinea {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())
        raise typer.Exit(_USAGE_ERROR)


@app.command()
def convert(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help=_SOURCES, show_default=False)],
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="FILE", help="The file to write.", show_default="NAME.vinea"),
    ] = None,
    backends: Annotated[list[str] | None, _backends_option("numpy")] = None,
    dims: Annotated[
        list[str] | None,
        typer.Option("--dim", metavar="NAME=MIN:MAX", help="Change a dim's range, or fix it with NAME=SIZE."),
    ] = None,
    cached: Annotated[
        bool, typer.Option("--cache", help="Export a step of text generation, with a key-value cache.")
    ] = False,
    capacity: Annotated[
        int | None,
        typer.Option("--capacity", metavar="N", min=1, help="As --cache, but with fixed room for N tokens."),
    ] = None,
    no_verify: Annotated[bool, typer.Option("--no-verify", help="Write the file without comparing.")] = False,
    as_json: AsJson = False,
) -> int:
    """Export a model, verify it, and write a .vinea file."""
    from vinea._cli.checkpoints import Cache
    from vinea._cli.convert import convert_model

    if no_verify and backends:
        raise typer.BadParameter("--backend names where to verify, so it cannot go with --no-verify")
    chosen = [] if no_verify else backends or ["numpy"]
    cache = Cache(capacity) if cached or capacity else None
    return _finish(
        lambda progress: convert_model(source, output, chosen, dims or [], cache, progress), as_json
    )


@app.command()
def inspect(
    file: File,
    graph: Annotated[bool, typer.Option("--graph", help="Also print every weight and node.")] = False,
    as_json: AsJson = False,
) -> int:
    """Show a file's inputs, outputs, dims, checks, ops and weights."""
    from vinea._cli.describe import inspect_file

    return _finish(lambda _progress: inspect_file(file, graph), as_json)


@app.command()
def run(
    file: File,
    inputs: Inputs = None,
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="OUT", help="The .npy, .npz or .safetensors file to write."),
    ] = None,
    backend: Annotated[
        str, typer.Option("--backend", "-b", metavar="NAME", help=f"One of {', '.join(BACKEND_NAMES)}.")
    ] = "numpy",
    device: Device = None,
    as_json: AsJson = False,
) -> int:
    """Run a file on arrays from disk."""
    from vinea._cli.run import run_file

    return _finish(lambda progress: run_file(file, inputs or [], output, backend, device, progress), as_json)


@app.command()
def verify(
    file: File,
    source: Annotated[
        str | None, typer.Option("--source", metavar="SOURCE", help=f"The model to compare with. {_SOURCES}")
    ] = None,
    backends: Annotated[list[str] | None, _backends_option("all that are installed")] = None,
    as_json: AsJson = False,
) -> int:
    """Compare a file on each backend with its source, or else with NumPy."""
    from vinea._cli.verify import verify_file

    return _finish(lambda progress: verify_file(file, source, backends or ["all"], progress), as_json)


@app.command()
def bench(
    file: File,
    inputs: Inputs = None,
    backends: Annotated[list[str] | None, _backends_option("all that are installed", "Time")] = None,
    dims: Annotated[
        list[str] | None,
        typer.Option("--dim", metavar="NAME=SIZE", help="A dim's size, if not the example's."),
    ] = None,
    device: Device = None,
    seconds: Annotated[
        float, typer.Option("--seconds", metavar="S", min=0, help="How long to time each for.")
    ] = 2,
    top: Annotated[int, typer.Option("--top", metavar="N", min=0, help="How many ops to list.")] = 5,
    no_optimize: Annotated[bool, typer.Option("--no-optimize", help="Leave the graph passes out.")] = False,
    as_json: AsJson = False,
) -> int:
    """Time a file on each backend, and list its slowest ops."""
    from vinea._cli.bench import Options, bench_file

    if inputs and dims:
        raise typer.BadParameter("--dim sizes made-up inputs, so it cannot go with inputs from files")
    if not math.isfinite(seconds):
        raise typer.BadParameter("--seconds must be finite")
    options = Options(backends or ["all"], dims or [], device, seconds, top, not no_optimize)
    return _finish(lambda progress: bench_file(file, inputs or [], options, progress), as_json)


@app.command()
def write(
    file: File,
    format: Annotated[
        str,
        typer.Option(
            "--format", "-f", metavar="NAME", help=f"One of {', '.join(FORMATS)}.", show_default=False
        ),
    ],
    output: Annotated[
        str | None,
        typer.Option(
            "--output", "-o", metavar="PATH", help="The file or folder to write.", show_default="NAME.FORMAT"
        ),
    ] = None,
    backend: Annotated[
        str | None, typer.Option("--backend", "-b", metavar="NAME", help="The framework to write source for.")
    ] = None,
    as_json: AsJson = False,
) -> int:
    """Write a file's program in a format that runs without Vinea."""
    from vinea._cli.write import write_artefact

    return _finish(lambda progress: write_artefact(file, format, output, backend, progress), as_json)


@app.command()
def support(
    subject: Annotated[
        str | None,
        typer.Argument(
            metavar="[FUNCTION | FILE]",
            help="One of Vinea's functions, file.py:function, or a .vinea file.",
            show_default="every function",
        ),
    ] = None,
    backends: Annotated[list[str] | None, _backends_option("all that are installed", "Answer for")] = None,
    version: Annotated[
        str | None,
        typer.Option(
            "--framework-version", metavar="VERSION", help="Answer for another version of one framework."
        ),
    ] = None,
    probe: Annotated[
        bool,
        typer.Option("--probe", help="Run every route and dtype, and list what disagrees with the answers."),
    ] = False,
    as_json: AsJson = False,
) -> int:
    """Show which dtypes and devices a function or a file takes on each backend."""
    from vinea._cli.support import probe_support, show_support

    if probe and version:
        raise typer.BadParameter("--probe runs what is installed, so it cannot go with --framework-version")
    chosen = backends or ["all"]
    if probe:
        return _finish(lambda progress: probe_support(subject, chosen, progress), as_json)
    return _finish(lambda progress: show_support(subject, chosen, version, progress), as_json)


@app.command()
def check(
    subject: Annotated[
        str | None,
        typer.Argument(
            metavar="[FUNCTION | FILE]",
            help="A function's dotted name, file.py:function, or a .vinea file.",
            show_default="every op",
        ),
    ] = None,
    on: Annotated[
        list[str] | None,
        typer.Option(
            "--on",
            metavar="BACKEND",
            help="A backend, requirements such as jax==0.4.38, or an interpreter's path. Repeat it for several.",
            show_default="all that are installed",
        ),
    ] = None,
    reference: Annotated[
        str, typer.Option("--reference", metavar="BACKEND", help="The ground truth, given as to --on.")
    ] = "numpy",
    ways: Annotated[
        list[str] | None,
        typer.Option("--way", metavar="WAY", help="Pass arrays in this way alone. Repeat it for several."),
    ] = None,
    examples: Annotated[int, typer.Option("--examples", metavar="N", min=1, help="How many to draw.")] = 20,
    seed: Annotated[int, typer.Option("--seed", metavar="N", help="The seed of the drawing.")] = 0,
    timeout: Annotated[
        float, typer.Option("--timeout", metavar="SECONDS", help="When a worker's call counts as hanging.")
    ] = 120,
    junit: Annotated[
        str | None, typer.Option("--junit", metavar="FILE", help="Also write JUnit XML.")
    ] = None,
    as_json: AsJson = False,
) -> int:
    """Compare a function or a file on each backend, or version of one, with a reference."""
    from vinea._cli.check import Options, check_subject

    options = Options(on or ["all"], reference, ways or None, examples, seed, timeout, junit)
    return _finish(lambda progress: check_subject(subject, options, progress), as_json)


@app.command()
def doctor(as_json: AsJson = False) -> int:
    """Show which frameworks work here, their versions and their devices."""
    from vinea._cli.doctor import examine

    return _finish(examine, as_json)


def _finish(work: Callable[[Progress], Outcome], as_json: bool) -> int:
    try:
        with quietly(), Progress() as progress:
            outcome = work(progress)
    except KeyboardInterrupt:
        show(Outcome.of_error("KeyboardInterrupt", "interrupted"), as_json)
        return _INTERRUPTED
    except Exception as error:
        outcome = failure(error)
    show(outcome, as_json)
    return 0 if outcome.ok else 1


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return the exit status."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    try:
        return int(app(arguments, prog_name="vinea", standalone_mode=False) or 0)
    except typer.TyperException as error:
        command = getattr(getattr(error, "ctx", None), "command_path", "vinea")
        message = f"{error.format_message().removesuffix('.')}. See: {command} --help"
        show(Outcome.of_error("UsageError", message), "--json" in arguments)
        return _USAGE_ERROR
