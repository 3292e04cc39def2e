"""Tables of estimates and of p-values."""

import numpy as np
import polars as pl

from glmselect.plots.genome import significance
from glmselect.plots.style import BLUE, VERMILION, Canvas, guide, label, literal
from glmselect.results.fit import Fit
from glmselect.results.tables import Scan, Tests

MOST_ROWS = 20


def forest(canvas: Canvas, result: Fit | Tests) -> None:
    table = result.table
    if isinstance(result, Fit):  # the intercept and a family's own parameters are no effects
        table = table.head(len(result.coef))
        if result.predictor.intercept and table.height > 1:
            table = table[1:]
    table = table.drop_nulls("estimate")
    if not table.height:
        return canvas.say("The model has no coefficients.")
    title = ""
    if table.height > MOST_ROWS:
        title = f"The {MOST_ROWS} strongest of {table.height:,}. "
        table = table.sort(-pl.col("statistic").abs(), nulls_last=True).head(MOST_ROWS)
    colours = np.full(table.height, BLUE)
    if isinstance(result, Tests):
        colours[table["p_adjusted"].to_numpy() < 0.05] = VERMILION
        title += "Orange: adjusted p below 0.05"
    level = result.level if isinstance(result, Fit) else result.settings["level"]
    ax, rows = canvas.axes(0.9 + 0.2 * max(table.height, 3), 5.4), np.arange(table.height)
    ax.hlines(rows, table["conf_low"].to_numpy(), table["conf_high"].to_numpy(), colours)
    ax.scatter(table["estimate"], rows, 16, colours)
    guide(ax, x=0)
    ax.set_yticks(rows, [literal(name) for name in table["term"]])
    ax.set_ylim(table.height - 0.4, -0.6)
    label(ax, f"Estimate, with its {100 * level:g}% interval", title=title)


def qq(canvas: Canvas, result: Scan | Tests) -> None:
    table = result.table.drop_nulls("p_value")
    count = result.tests if isinstance(result, Scan) else table.height
    observed = np.sort(significance(table))[::-1][:count]
    if not len(observed):
        return canvas.say("Nothing was tested.")
    ranks = np.unique(np.geomspace(1, len(observed), 3000).round().astype(int))
    ax = canvas.square()
    ax.plot(
        -np.log10((ranks - 0.5) / count),
        observed[ranks - 1],
        ".",
        color=BLUE,
        markersize=4,
        rasterized=True,
    )
    label(ax, "Expected \u2212log\u2081\u2080 p", "Observed \u2212log\u2081\u2080 p")
