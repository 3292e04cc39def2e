"""Criteria side by side."""

from itertools import cycle

import numpy as np
import polars as pl

from glmselect.plots.style import BLUE, COLOURS, GREY, MARKERS, Canvas, label, legend, literal
from glmselect.results.tables import Comparison
from glmselect.simulate.study import Study

MOST_TERMS = 30


def _names(table: pl.DataFrame) -> list[str]:
    """Each row by the components in which the rows differ."""
    kinds = [kind for kind in ("family", "statistic", "penalty", "search") if kind in table.columns]
    varying = [kind for kind in kinds if table[kind].n_unique() > 1] or ["penalty"]
    return [" ".join(row) for row in table[varying].iter_rows()]


def agreement(canvas: Canvas, result: Comparison) -> None:
    table, every = result.table, result.agreement["term"]
    terms = every.head(MOST_TERMS).to_list()
    if not terms:
        return canvas.say("No criterion selected anything.")
    ax = canvas.axes(1.4 + 0.25 * table.height)
    chosen = np.array([[term in row for term in terms] for row in table["terms"].to_list()])
    ax.scatter(*np.nonzero(~chosen)[::-1], 6, GREY)
    ax.scatter(*np.nonzero(chosen)[::-1], 50, BLUE)
    ax.set_xticks(range(len(terms)), [literal(term, 24) for term in terms], rotation=35, ha="right")
    ax.set_yticks(range(table.height), [literal(name) for name in _names(table)])
    ax.set(xlim=(-0.6, len(terms) - 0.4), ylim=(table.height - 0.5, -0.5))
    more = f" ({MOST_TERMS} of {len(every):,})" if len(every) > MOST_TERMS else ""
    label(ax, title=f"The terms that each criterion chose{more}")


def study(canvas: Canvas, result: Study) -> None:
    """Power and errors, with 95% Monte Carlo intervals: against n if there are several."""
    table = result.table.with_columns(method=pl.Series(_names(result.table)))
    measures = {"power": "Power", "fdr": "False discovery rate", "mr": "False positives + misses"}
    if not result.effects.height:
        measures = {"any": "Share that select anything", "size": "Terms selected"}
    by_size = table["n"].n_unique() > 1
    axes = canvas.panels(
        len(measures), 2.8 if by_size else 1 + 0.28 * table.height, sharey=not by_size
    )
    for ax, (measure, title) in zip(axes, measures.items()):
        if by_size:
            lines = [
                ax.errorbar(
                    part["n"],
                    part[measure],
                    1.96 * part[f"{measure}_se"].fill_null(0),
                    color=c,
                    marker=m,
                    markersize=4,
                )
                for part, c, m in zip(table.partition_by("method"), cycle(COLOURS), cycle(MARKERS))
            ]
            ax.set_ylim(0, 1.02 if measure == "power" else None)
            label(ax, "Individuals", title=title)
        else:
            errors = 1.96 * table[f"{measure}_se"].fill_null(0)
            ax.barh(range(table.height), table[measure], 0.6, xerr=errors, color=BLUE, ecolor=GREY)
            ax.set_xlim(0, 1 if measure == "power" else None)
            label(ax, title=title)
    if by_size:
        legend(axes[0], lines, table["method"].unique(maintain_order=True))
    else:
        axes[0].set_yticks(range(table.height), [literal(name) for name in table["method"]])
        axes[0].invert_yaxis()
