"""Writes docs/support-table.md from the ops' and the kernels' declarations. It needs all five frameworks."""

from pathlib import Path

import jax

from vinea._cli.functions import array_functions
from vinea._cli.support_table import grouped, rows_for
from vinea._core.dtypes import ALL
from vinea._core.registry import BACKEND_NAMES, get_backend
from vinea._program.support.target import MEASURED, target_for

PAGE = Path(__file__).parents[1] / "docs" / "support-table.md"
HEAD = """\
# Support table

`make docs` generates this page. It is for the CPU, with JAX's 64-bit switch on, and for
{versions}.
`vinea support` prints it for what you have installed, and [support.md](support.md) explains the answers.

A backend's cell has the function's type there (P primary, C compositional, M mixed, PM partial mixed), and then what
it lacks of the row's dtypes, or of the gradients that other backends give. NumPy has no autodiff. For all functions:

{storage}
- With its 64-bit switch off, jax cannot store {narrowed}.
"""


def render():
    with jax.enable_x64(False):
        narrowed = grouped(ALL - target_for(get_backend("jax")).stored)
    with jax.enable_x64(True):
        targets = [target_for(get_backend(name), MEASURED[name]) for name in BACKEND_NAMES]
        rows = rows_for(array_functions(), targets)
    modules = {}
    for row in rows:
        module, _, name = f"vn.{row.name}".rpartition(".")
        modules.setdefault(module, {}).setdefault(tuple(row.cells(targets)), []).append(f"`{name}`")
    versions = ", ".join(f"{name} {version}" for name, version in MEASURED.items())
    storage = "\n".join(
        f"- {target.framework.name} cannot store {grouped(ALL - target.stored)}."
        for target in targets
        if target.stored != ALL
    )
    lines = [HEAD.format(versions=versions, storage=storage, narrowed=narrowed)]
    for module, groups in modules.items():
        lines += [f"## `{module}`\n", _line("Functions", "Dtypes", *BACKEND_NAMES), "|---" * 7 + "|"]
        lines += [_line(", ".join(names), *cells) for cells, names in groups.items()]
        lines.append("")
    return "\n".join(lines)


def _line(*cells):
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    PAGE.write_text(render())
