"""Plots of every result, in one style."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path as File
from typing import Any

from glmselect.data.writing import replacing
from glmselect.errors import InputError, unknown
from glmselect.plots import checks, coefficients, comparisons, genome, models, paths
from glmselect.plots.style import DRAWING, Canvas
from glmselect.results.check import Check
from glmselect.results.classifying import Assessment
from glmselect.results.fit import Fit
from glmselect.results.path import Path
from glmselect.results.selection import Selection
from glmselect.results.tables import Comparison, Scan, Tests
from glmselect.simulate.study import Study

#: The kinds of plot of each result, the usual one first.
KINDS: dict[type, dict[str, Callable[..., None]]] = {
    Selection: {
        "genome": genome.selection,
        "effects": models.effects,
        "interactions": models.interactions,
        "trace": models.trace,
        "forest": lambda canvas, selection: coefficients.forest(canvas, selection.fit),
    },
    Scan: {"genome": genome.scan, "interactions": genome.pairs, "qq": coefficients.qq},
    Fit: {"forest": coefficients.forest, "curve": models.curve, "roc": models.fit_roc},
    Assessment: {"roc": models.roc, "calibration": models.calibration},
    Path: {"path": paths.coefficients, "cv": paths.curve},
    Tests: {"forest": coefficients.forest, "qq": coefficients.qq},
    Comparison: {"agreement": comparisons.agreement},
    Check: {"findings": checks.findings},
    Study: {"comparison": comparisons.study},
}


def plot(
    result: Any, kind: str | None = None, *, ax: Any = None, path: str | PathLike[str] | None = None
) -> Any:
    """Draw a result, and return the matplotlib figure.

    Args:
        result: What any verb returned.
        kind: For a selection: "genome", "effects", "interactions", "trace" or "forest". For a scan:
            "genome", "interactions" or "qq". For a fit: "forest", "curve" or "roc". For a path:
            "path" or "cv". For tests: "forest" or "qq". For an assessment: "roc" or "calibration".
        ax: Axes to draw in, such as pyplot's. By default, a new figure that pyplot does not hold.
        path: A .png, .pdf or .svg file to write as well.
    """
    if type(result) not in KINDS:
        raise InputError(f"There is no plot of a {type(result).__name__}.")
    kinds = KINDS[type(result)]
    kind = kind or next(iter(kinds))
    if kind not in kinds:
        raise unknown("kind of plot", kind, kinds)
    with DRAWING:
        canvas = Canvas(ax)
        kinds[kind](canvas, result)
        if path is not None:
            form = File(path).suffix[1:].lower()
            if form not in canvas.figure.canvas.get_supported_filetypes():
                raise InputError(
                    f"A plot's file must end in .png, .pdf or .svg, and {path} does not."
                )
            with replacing(path) as stream:
                canvas.figure.savefig(stream, format=form, dpi=300)
    return canvas.figure
