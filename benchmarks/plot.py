"""Draws the table of `models.py`."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

_PEER_COLOUR = "#8a8a8a"
_COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9"]


def draw(ratios: Mapping[str, Mapping[str, float]], peer: str, path: Path) -> None:
    """Write a panel of bars for each workload. `ratios` are by workload, and then by contender."""
    figure = Figure(figsize=(1.2 + 1.6 * len(ratios), 2.6), layout="constrained")
    panels = figure.subplots(1, len(ratios), sharex=True, sharey=True, squeeze=False)[0]
    for panel, (workload, found) in zip(panels, ratios.items(), strict=True):
        own = iter(_COLOURS)
        colours = [_PEER_COLOUR if name == peer else next(own) for name in found]
        panel.bar_label(
            panel.barh(list(found), list(found.values()), color=colours),
            fmt="%.2f",
            padding=2,
            fontsize=8,
            bbox={"color": "white", "pad": 0},
        )
        panel.axvline(1, color="black", linewidth=0.8, linestyle=":", zorder=0)
        panel.set_title(workload, fontsize=10)
        panel.margins(x=0.3)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].invert_yaxis()
    figure.supxlabel("Time over eager PyTorch's (lower is better)", fontsize=10)
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(path)
