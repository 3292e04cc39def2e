"""Tests along the genome, or along the variables if there is no map."""

from itertools import cycle
from typing import Any

import numpy as np
import polars as pl

from glmselect.arrays import Floats
from glmselect.plots.style import BLUE, INK, SKY, SMALL, VERMILION, Canvas, guide, label, literal
from glmselect.results.overviews import thinned
from glmselect.results.report import PER_LOD
from glmselect.results.selection import Selection
from glmselect.results.tables import Scan

MOST_NAMES = 10


class Layout:
    """Where each row of a table stands on an axis: chromosomes end to end, or rows in order."""

    def __init__(self, table: pl.DataFrame) -> None:
        self.mapped = "chromosome" in table.columns and table["chromosome"].is_not_null().any()
        self._terms = table["term"]
        if self.mapped:
            spans = table.drop_nulls("chromosome").group_by("chromosome", maintain_order=True)
            spans_of = spans.agg(low=pl.min("position"), high=pl.max("position"))
            self.names, low, high = spans_of["chromosome"].to_list(), *spans_of[:, 1:].to_numpy().T
            gap = max((high - low).sum() * min(0.03, 0.15 / len(low)), 1e-9)
            starts = np.cumsum(high - low + gap) - (high - low + gap)
            self._shift, self.middles = (
                dict(zip(self.names, starts - low)),
                starts + (high - low) / 2,
            )

    def along(self, chromosomes: pl.Series, positions: pl.Series) -> Floats:
        shifts = chromosomes.replace_strict(self._shift, default=None, return_dtype=pl.Float64)
        return (shifts + positions).to_numpy()

    def mark(self, axis: Any) -> None:
        if self.mapped:
            step = -(-len(self.names) // 25)
            axis.set_ticks(self.middles[::step], [literal(name, 8) for name in self.names[::step]])
        elif len(self._terms) <= 30:
            names = [literal(name, 16) for name in self._terms]
            axis.set_ticks(range(len(names)), names, rotation=45, ha="right")


def _heights(ax: Any, table: pl.DataFrame, heights: Floats) -> Layout:
    layout = Layout(table)
    if not layout.mapped:
        kept = thinned(heights)
        ax.vlines(
            kept,
            0,
            heights[kept],
            BLUE,
            linewidth=min(8, max(200 / len(kept), 0.5)),
            rasterized=len(kept) > 500,
        )
    else:
        x = layout.along(table["chromosome"], table["position"])
        numbers = (
            table["chromosome"]
            .replace_strict(layout.names, range(len(layout.names)), default=-1)
            .to_numpy()
        )
        kept = thinned(heights)
        kept = kept[np.argsort(x[kept], kind="stable")]
        for parity, colour in enumerate((BLUE, SKY)):
            own = kept[numbers[kept] % 2 == parity]
            if len(kept) > 1000:
                ax.plot(x[own], heights[own], ".", color=colour, markersize=2.5, rasterized=True)
            else:  # a gap in the line wherever the chromosome changes
                breaks = np.flatnonzero(np.diff(numbers[own])) + 1
                points = (np.insert(values[own], breaks, np.nan) for values in (x, heights))
                ax.plot(*points, ".-", color=colour, markersize=3, linewidth=1.2)
    layout.mark(ax.xaxis)
    ax.margins(x=0.02)
    return layout


def selection(canvas: Canvas, result: Selection) -> None:
    """Each candidate on its own, what one needs to enter, and the terms that were chosen."""
    profile = result.profile
    if not profile.height:
        return canvas.say("No candidate varies.")
    ax, unit = canvas.axes(3.2), PER_LOD if result.loci is not None else 1.0
    heights, needed = (
        profile["statistic"].to_numpy() / unit,
        float(profile["needed"].to_numpy().min()) / unit,
    )
    layout, top = (
        _heights(ax, profile, heights),
        max(heights.max(), needed if needed < np.inf else 0, 1e-9),
    )
    guide(ax, y=needed)
    if result.loci is not None and layout.mapped:
        chosen = result.loci
        ends = [
            layout.along(chosen[f"chromosome{n}"], chosen[f"position{n}"])
            for n in ("", "2")
            if f"position{n}" in chosen.columns
        ]
        spots = [[x for x in row if not np.isnan(x)] for row in zip(*ends)]
        for end in range(len(ends)):
            suffix = ("", "2")[end]
            bounds = [
                layout.along(chosen[f"chromosome{suffix}"], chosen[f"interval{suffix}"].list.get(n))
                for n in (0, 1)
            ]
            ax.hlines(
                np.full(chosen.height, -0.04 * top), *bounds, VERMILION, linewidth=3, alpha=0.6
            )
        names = chosen["term"].to_list()
    else:
        place = {name: at for at, name in enumerate(profile["term"])}
        spots = [[place[str(e)] for e in term.effects if str(e) in place] for term in result.terms]
        names = list(map(str, result.terms))
    _point_out(ax, spots, names, top)
    what = "LOD" if unit > 1 else "Statistic"
    label(
        ax,
        "Chromosome" if layout.mapped else "",
        f"{what} on its own",
        f"{result.response.name}: findings in orange; one term alone needs the dashed line",
    )


def _point_out(ax: Any, spots: list[list[Any]], names: list[str], top: float) -> None:
    """A pointer at each locus, and a bracket over each pair."""
    levels, pairs = cycle((1.07, 1.15)), 0
    for places, name in sorted(zip(spots, names), key=lambda each: (len(each[0]), each[0])):
        if len(places) == 2:
            level, pairs = 1.3 + 0.14 * (pairs % 5), pairs + 1
            ax.plot(
                np.repeat(places, 2),
                top * (level - np.array([0.04, 0, 0, 0.04])),
                color=VERMILION,
                linewidth=1.2,
            )
        elif places:
            level = next(levels)
            ax.plot(places, [top * 1.04], "v", color=VERMILION, markersize=5)
        if places and len(names) <= MOST_NAMES:
            ax.text(
                np.mean(places),
                top * (level + 0.025),
                literal(name),
                color=INK,
                fontsize=SMALL - 1,
                ha="center",
            )
    ax.set_ylim(-0.07 * top, top * (1.25 + (0.05 + 0.14 * min(pairs, 5)) * bool(pairs)))


def significance(table: pl.DataFrame) -> Floats:
    """Minus log10 p, from the statistic where p is too small to hold."""
    if "neg_log10_p" in table.columns:
        return table["neg_log10_p"].fill_null(0).to_numpy()
    p, statistic = (table[name].fill_null(1).to_numpy() for name in ("p_value", "statistic"))
    return np.where(
        p > 0, -np.log10(np.maximum(p, 1e-323)), np.maximum(np.abs(statistic) / PER_LOD, 323)
    )


def scan(canvas: Canvas, result: Scan) -> None:
    if "chromosome2" in result.table.columns and result.settings.get("pairs"):
        return pairs(canvas, result)
    if not result.table.height:
        return canvas.say("Nothing was tested.")
    ax, heights, bar = (
        canvas.axes(),
        significance(result.table),
        -np.log10(0.05 / max(result.tests, 1)),
    )
    layout = _heights(ax, result.table, heights)
    guide(ax, y=bar)
    if heights.max() > bar:
        best = result.table[int(heights.argmax())]
        x = (
            layout.along(best["chromosome"], best["position"])[0]
            if layout.mapped
            else heights.argmax()
        )
        ax.annotate(
            literal(best["term"][0]),
            (x, heights.max()),
            (4, 2),
            textcoords="offset points",
            color=INK,
            fontsize=SMALL - 1,
        )
    ax.set_ylim(0, 1.1 * max(heights.max(), bar))
    title = f"{result.title.splitlines()[0]}; Bonferroni's 0.05 is dashed"
    label(ax, "Chromosome" if layout.mapped else "", "\u2212log\u2081\u2080 p", title)


def pairs(canvas: Canvas, result: Scan) -> None:
    """Each pair at its two places."""
    if "chromosome2" not in result.table.columns:
        return canvas.say("This plot needs a scan of pairs on a map.")
    table = result.table.drop_nulls(["chromosome", "chromosome2"]).head(2000).reverse()
    if not table.height:
        return canvas.say("No pair has two places on the map.")
    ends = [
        table.select("term", chromosome=f"chromosome{n}", position=f"position{n}")
        for n in ("", "2")
    ]
    places = pl.concat(ends).sort(
        pl.col("chromosome").cast(pl.Float64, strict=False), "chromosome", nulls_last=True
    )
    ax, layout, heights = canvas.axes(4.4, 5.4), Layout(places), significance(table)
    x, y = (layout.along(end["chromosome"], end["position"]) for end in ends)
    dots = ax.scatter(
        x,
        y,
        4 + 60 * (heights / max(heights.max(), 1e-9)) ** 3,
        heights,
        cmap="cividis_r",
        linewidths=0,
    )
    bar = ax.figure.colorbar(dots, ax=ax, shrink=0.7)
    bar.ax.tick_params(colors=INK, labelsize=SMALL)
    label(bar.ax, y="\u2212log\u2081\u2080 p")
    layout.mark(ax.xaxis)
    layout.mark(ax.yaxis)
    label(
        ax,
        "Chromosome of the first marker",
        "Chromosome of the second",
        f"The best pairs; first, {table['term'][-1]}",
    )
