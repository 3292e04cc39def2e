"""Kaplan and Meier's curves for the groups that a model of a survival time tells apart."""

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.data.values import as_levels, is_numeric
from glmselect.plots.style import COLOURS, Canvas, label, legend
from glmselect.results.fit import Fit


def survival_curves(canvas: Canvas, fit: Fit) -> None:
    ax, outcome = canvas.axes(3.2, 5.0), fit.training.outcome
    times, events = fit.response.observed(outcome.y), fit.response.events(outcome.y)
    groups, names = _groups(fit)
    lines, titles = [], []
    for group, colour in zip(np.unique(groups).tolist(), COLOURS):
        rows = groups == group
        steps = kaplan_meier(times[rows], events[rows], outcome.weights[rows])
        lines += ax.step(*steps, where="post", color=colour)
        titles.append(f"{names[group]} (n = {rows.sum():,})")
    ax.set_ylim(0, 1.02)
    legend(ax, lines, titles)
    label(ax, fit.response.name, "Share without the event")


def kaplan_meier(times: Floats, events: Floats, weights: Floats) -> tuple[Floats, Floats]:
    distinct, places = np.unique(times, return_inverse=True)
    at_risk = np.cumsum(np.bincount(places, weights)[::-1])[::-1]
    survival = np.cumprod(1 - np.bincount(places, weights * events) / at_risk)
    return np.append(0, distinct), np.append(1, survival)


def _groups(fit: Fit) -> tuple[Ints, list[str]]:
    """The few levels of the model's one variable, or its thirds, or else thirds of eta."""
    variables, eta = fit.predictor.design.variables, fit.training.eta
    if not variables:
        return np.zeros(len(eta), np.int64), ["All"]
    column = fit.training.outcome.data[variables[0]]
    text, levels = as_levels(column)
    if len(variables) == 1 and len(levels) <= 5 and not text.null_count():
        places = np.array([levels.index(level) for level in text])
        return places, [f"{variables[0]} = {level}" for level in levels]
    name, values = "Linear predictor", eta
    if len(variables) == 1 and is_numeric(column) and not column.null_count():
        name, values = variables[0], column.to_numpy().astype(float)
    low, high = np.quantile(values, [1 / 3, 2 / 3])
    ranges = f"\u2264 {low:.3g}", f"{low:.3g} to {high:.3g}", f"> {high:.3g}"
    return np.searchsorted([low, high], values), [f"{name} {each}" for each in ranges]
