"""What one model says: its effects, its search, and how well it fits."""

from itertools import cycle
from typing import Any

import numpy as np
import polars as pl

from glmselect.data.values import is_numeric
from glmselect.models.response import Response
from glmselect.plots.style import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    MARKERS,
    SMALL,
    VERMILION,
    Canvas,
    guide,
    label,
    legend,
    literal,
)
from glmselect.plots.survival import survival_curves
from glmselect.results.classifying import Assessment
from glmselect.results.fit import Fit
from glmselect.results.selection import Selection

ABOVE: dict[str, Any] = {
    "loc": "lower center",
    "bbox_to_anchor": (0.5, 0.93),
    "ncols": 2,
    "handlelength": 1,
    "columnspacing": 0.6,
}


def effects(canvas: Canvas, result: Selection, only_pairs: bool = False) -> None:
    """The response's mean in each group, with 95% intervals. Unlike slopes are an interaction."""
    shown = set(result.groups["term"])
    terms = [t for t in result.terms if str(t) in shown and len(t.effects) > only_pairs]
    if not terms:
        return canvas.say("No pair was selected." if only_pairs else "Nothing was selected.")
    quantity = _quantity(result.response)
    width = 2.4 * min(len(terms), 3) + 0.6 * (len(terms) < 3)
    for place, (ax, term) in enumerate(
        zip(canvas.panels(len(terms), 2.4, width=width, sharey=True), terms)
    ):
        table = result.groups.filter(pl.col("term") == str(term))
        groups = table["group"].unique(maintain_order=True).to_list()
        lines, handles = table.partition_by("group2"), []
        for number, (line, colour, marker) in enumerate(zip(lines, cycle(COLOURS), cycle(MARKERS))):
            x = np.array([groups.index(group) for group in line["group"]]) + 0.06 * (
                number - (len(lines) - 1) / 2
            )
            style = {"color": colour, "marker": marker, "markersize": 4, "linewidth": 1.2}
            handles.append(ax.errorbar(x, line["mean"], 1.96 * line["std_error"], **style))
        if len(term.effects) == 2 and not term.is_square:
            names = [line["group2"][0] for line in lines[:6]]
            legend(ax, handles[:6], [f"{term.variables[1]} {name}" for name in names], **ABOVE)
        ax.set_xticks(
            range(len(groups)),
            [literal(group, 12) for group in groups],
            rotation=90 * (len(groups) > 5),
        )
        ax.set_xlim(-0.4, len(groups) - 0.6)
        label(ax, term.variables[0], "" if place % 3 else quantity)


def _quantity(response: Response) -> str:
    if response.status:
        return f"Events per unit of {response.name}"
    if response.is_binary:
        return f"Share with {response.name} = {response.levels[1]}"
    return f"Mean level of {response.name}" if response.levels else f"Mean {response.name}"


def interactions(canvas: Canvas, result: Selection) -> None:
    effects(canvas, result, only_pairs=True)


def trace(canvas: Canvas, result: Selection) -> None:
    ax, steps = canvas.axes(3.2), result.trace
    criteria = steps["criterion"].to_numpy()
    ax.plot(criteria, ".-", color=BLUE)
    ax.plot(
        [np.abs(criteria - result.criterion).argmin()], [result.criterion], "o", color=VERMILION
    )
    guide(ax, y=0)
    if steps.height <= 25:
        moves = [
            " ".join([*(f"+{t}" for t in added), *(f"\u2212{t}" for t in removed)]) or "start"
            for added, removed in steps["added", "removed"].iter_rows()
        ]
        ax.set_xticks(
            range(steps.height), [literal(move, 30) for move in moves], rotation=35, ha="right"
        )
    label(
        ax,
        "Step" if steps.height > 25 else "",
        "Criterion",
        "The search: lower is better, and the answer is orange",
    )


def curve(canvas: Canvas, fit: Fit) -> None:
    """The fitted mean, against the model's one variable or else against its linear predictor."""
    if fit.response.status:
        return survival_curves(canvas, fit)
    ax, training, response = canvas.axes(3.2, 5.0), fit.training, fit.response
    data, variables = training.outcome.data, fit.predictor.design.variables
    y = response.observed(training.outcome.y)
    x, name, ends = training.eta, "Linear predictor", None
    if len(variables) == 1 and is_numeric(data[variables[0]]) and fit.predictor.offset is None:
        x, name = data[variables[0]].to_numpy().astype(float), variables[0]
        ends = fit.predict_interval(data)[:, 1:].to_numpy()
    order = np.argsort(x)
    some = order[np.linspace(0, len(x) - 1, min(len(x), 3000)).astype(int)]
    ax.plot(
        x[some],
        y[some],
        "|" if fit.response.levels else ".",
        color=GREY,
        alpha=0.3,
        rasterized=True,
    )
    if ends is not None:
        ax.fill_between(x[some], *ends[some].T, color=BLUE, alpha=0.2, linewidth=0)
    (line,) = ax.plot(x[some], fit.fitted[some], color=BLUE)
    bins = np.digitize(x, np.linspace(np.nanmin(x), np.nanmax(x), 13)[1:-1])
    weights = training.outcome.weights
    in_bins = (weights * (bins == number) for number in range(12))
    full = [inside for inside in in_bins if np.count_nonzero(inside) >= 5]
    (dots,) = ax.plot(
        [np.average(x, weights=inside) for inside in full],
        [np.average(y, weights=inside) for inside in full],
        "o",
        color=VERMILION,
        markersize=4,
    )
    legend(ax, [line, dots], ["Fitted", "Observed, in bins"])
    label(
        ax,
        name,
        f"P({response.name} = {response.levels[1]})" if response.is_binary else response.name,
    )
    if response.family.ordered:
        ax.set_yticks(response.level_values, [literal(level, 12) for level in response.levels])


def fit_roc(canvas: Canvas, fit: Fit) -> None:
    fit.labels(np.empty(0))  # it refuses a response that is not binary
    roc(canvas, Assessment(fit.response.levels, fit.training.outcome.y, fit.fitted, 0.5))


def roc(canvas: Canvas, result: Assessment) -> None:
    ax, points = canvas.square(), result.roc
    ax.plot(points["false_positive_rate"], points["sensitivity"], color=BLUE)
    ax.plot([1 - result.specificity], [result.sensitivity], "o", color=VERMILION)
    ax.text(
        0.97,
        0.04,
        f"Area {result.auc:.3f}",
        transform=ax.transAxes,
        ha="right",
        color=INK,
        fontsize=SMALL,
    )
    label(
        ax,
        "1 \u2212 specificity",
        "Sensitivity",
        f"ROC curve; the dot is the threshold {result.threshold:g}",
    )


def calibration(canvas: Canvas, result: Assessment) -> None:
    ax, groups = canvas.square(), result.calibration()
    ax.plot(groups["predicted"], groups["observed"], "o-", color=BLUE, markersize=4)
    label(ax, "Predicted", "Observed", "Calibration")
