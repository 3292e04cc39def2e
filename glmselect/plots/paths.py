"""A penalised path, and the curve from which its lambda was chosen."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection

from glmselect.arrays import Floats
from glmselect.plots.style import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    SMALL,
    VERMILION,
    Canvas,
    guide,
    label,
    legend,
)
from glmselect.results.path import Path

MOST_LINES = 300


def _along_lambda(canvas: Canvas, path: Path) -> Any:
    ax = canvas.axes()
    ax.set_xscale("log")
    ax.minorticks_off()
    ax.invert_xaxis()
    ax.axvline(path.chosen, color=VERMILION, linewidth=1)
    return ax


def _focus(ax: Any, path: Path, values: Floats) -> None:
    """Scale to the part around the chosen lambda, as a separated far end would flatten the rest."""
    near = values[..., path.lambdas >= min(path.chosen, path.lambdas[0]) / 8]
    low, high = np.nanmin(near), np.nanmax(near)
    if 0 < 3 * (high - low) < np.nanmax(values) - np.nanmin(values):
        ax.set_ylim(low - 0.3 * (high - low), high + 0.3 * (high - low))


def coefficients(canvas: Canvas, path: Path) -> None:
    ax, sizes = _along_lambda(canvas, path), (path.values[:, 1:] * path.scales).T
    order = np.lexsort((-np.abs(sizes).max(axis=1), -np.abs(sizes[:, path.nearest])))[:MOST_LINES]
    leaders, rest = order[: len(COLOURS)], order[len(COLOURS) :]
    faint = [np.column_stack([path.lambdas, sizes[at]]) for at in rest]
    ax.add_collection(
        LineCollection(faint, colors=GREY, linewidths=0.5, alpha=0.5, rasterized=True)
    )
    marker = "o" if len(path.lambdas) == 1 else ""
    lines = [
        ax.plot(path.lambdas, sizes[at], color=c, marker=marker)[0]
        for at, c in zip(leaders, cycle(COLOURS))
    ]
    if lines:
        names = [path.names[path.places[at]] for at in leaders]
        legend(ax, lines, names, loc="upper left", bbox_to_anchor=(1, 1))
        _focus(ax, path, sizes)
    guide(ax, y=0)
    label(
        ax,
        "\u03bb",
        "Coefficient per standard deviation",
        f"{len(path.terms):,} terms at the chosen \u03bb, {path.chosen:.3g}",
    )


def curve(canvas: Canvas, path: Path) -> None:
    if path.curve.width < 3:
        return canvas.say("This path was not cross-validated.")
    ax, values = _along_lambda(canvas, path), path.curve.to_series(2)
    if "std_error" in path.curve.columns:
        error = path.curve["std_error"]
        ax.fill_between(
            path.lambdas, values - error, values + error, color=BLUE, alpha=0.2, linewidth=0
        )
    ax.plot(path.lambdas, values.to_numpy(), color=BLUE)
    _focus(ax, path, values.to_numpy())
    for height, (rule, strength) in zip((0.95, 0.88), path.picks.items()):
        guide(ax, x=strength)
        ax.text(
            strength,
            height,
            f" {rule}",
            transform=ax.get_xaxis_transform(),
            color=INK,
            fontsize=SMALL,
        )
    held_out = "std_error" in path.curve.columns
    label(
        ax,
        "\u03bb",
        f"Held-out {values.name}" if held_out else "Criterion",
        "The chosen \u03bb is orange" + ("; the band is one standard error" if held_out else ""),
    )
