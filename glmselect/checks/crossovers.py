"""Crossovers that a cross's map does not explain: around a marker, or in an individual."""

import numpy as np

from glmselect.arrays import Floats
from glmselect.checks.findings import Findings
from glmselect.genetics.cross import Cross
from glmselect.genetics.crossovers import STRETCH, Crossovers, too_many
from glmselect.numerics.excess import is_excessive

#: An individual has too many crossovers from this multiple of the usual number.
TOO_MANY = 1.5


def check_crossovers(findings: Findings, cross: Cross) -> None:
    crossovers = Crossovers(cross)
    order, tally, likes = crossovers.order, crossovers.of_rest, crossovers.likes()
    names, genetic_map = [cross.names[marker] for marker in order.tolist()], cross.map.subset(order)
    chromosomes, seen = genetic_map.chromosomes, crossovers.of_all.seen.sum(axis=0)
    for marker in np.flatnonzero(crossovers.is_misplaced).tolist():
        like, correlation = likes.get(marker, (marker, 0.0))
        cure = "Check its calls and its place, or drop it."
        if correlation < 0:
            cure = f"It runs opposite to {names[like]}: swap its alleles, or drop it."
        elif chromosomes[like] != chromosomes[marker]:
            cure = (
                f"It follows {names[like]} on chromosome {chromosomes[like]}: move it, or drop it."
            )
        findings.on_marker(
            "map",
            names[marker],
            f"It needs {seen[marker]:,.0f} crossovers with its neighbours on chromosome "
            f"{chromosomes[marker]}, which is too many. {cure}",
        )
    is_marked, kept = crossovers.is_misplaced.copy(), np.flatnonzero(~crossovers.is_misplaced)
    on_left, on_right = too_many(tally)
    is_break = on_right[kept[:-1]] & on_left[kept[1:]]
    for before, after in zip(kept[:-1][is_break].tolist(), kept[1:][is_break].tolist()):
        gap = genetic_map.positions[after] - genetic_map.positions[before]
        is_marked[[before, after]] = True
        findings.add(
            "map",
            f"{names[before]} and {names[after]}",
            f"They are {gap:.3g} cM apart on chromosome {chromosomes[after]}, but have "
            f"{tally.seen[0, after]:,.0f} crossovers in {tally.compared[0, after]:,.0f} "
            "individuals. Check the order of the markers there, and which allele is which.",
        )
    excess = seen / np.maximum(crossovers.of_all.allowed.sum(axis=0), 1.0)
    axes = "Marker", "Seen over allowed"
    findings.draw("Crossovers around each marker", axes, excess, is_marked)
    _check_individuals(findings, *tally.by_row)


def _check_individuals(findings: Findings, seen: Floats, allowed: Floats) -> None:
    if not (is_typed := allowed > 0).any():
        return
    rate = max(np.median(seen[is_typed] / allowed[is_typed]), 1 / STRETCH / 2)
    usual = allowed * rate
    is_high = is_excessive(seen, usual) & (seen > TOO_MANY * usual)
    for row in np.flatnonzero(is_high).tolist():
        findings.on_row(
            "crossovers",
            row,
            f"It has {seen[row]:,.0f} crossovers, where about {usual[row]:,.0f} are usual. Its "
            "sample may be poor or mixed, or from another cross: drop it, or type it again.",
        )
    findings.draw("Crossovers in each individual", ("Row", "Crossovers"), seen, is_high)
