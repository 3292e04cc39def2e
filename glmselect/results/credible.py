"""The columns that give each signal's credible set: its members, and their span of the map."""

import numpy as np
import polars as pl

from glmselect.arrays import Floats, Ints
from glmselect.candidates.space import Candidates
from glmselect.genetics.genetic_map import GeneticMap
from glmselect.selection.signals import Signal

NAMES, SPANS = pl.List(pl.String), pl.List(pl.Float64)


def _members(candidates: Candidates, signal: Signal, side: int) -> Ints | None:
    """The set's effects for one variable of the term, each followed by its exact copies."""
    if side >= len(signal.members):
        return None
    effects = signal.members[side].tolist()
    return np.array([each for e in effects for each in (e, *candidates.ties.get(e, ()))])


def member_columns(
    candidates: Candidates, signals: list[Signal], pairs: bool
) -> dict[str, pl.Series]:
    columns = {}
    for side, suffix in enumerate(["", "2"][: 1 + pairs]):
        sets = (_members(candidates, signal, side) for signal in signals)
        names = (None if x is None else candidates.columns.variable_names(x) for x in sets)
        distinct = [each and list(dict.fromkeys(each)) for each in names]
        columns["members" + suffix] = pl.Series(distinct, dtype=NAMES)
    return columns


def interval_columns(
    candidates: Candidates, signals: list[Signal], pairs: bool
) -> dict[str, pl.Series]:
    """`interval` and, with a physical map, `interval_mb`. A pair's second locus adds a 2."""
    genetic_map, columns = candidates.columns.panel.map, {}
    assert genetic_map is not None
    scales = {"interval": genetic_map.positions, "interval_mb": genetic_map.megabases}
    for side, suffix in enumerate(["", "2"][: 1 + pairs]):
        sets = (_members(candidates, signal, side) for signal in signals)
        spanned = [
            None if each is None else _spanned(candidates, genetic_map, each) for each in sets
        ]
        for name, along in scales.items():
            if along is not None:
                spans = [None if each is None else _span(along[each]) for each in spanned]
                columns[name + suffix] = pl.Series(spans, dtype=SPANS)
        if genetic_map.unit == "bp":
            columns["interval" + suffix] = columns["interval" + suffix].cast(pl.List(pl.Int64))
    return columns


def _spanned(candidates: Candidates, genetic_map: GeneticMap, effects: Ints) -> Ints | None:
    """The members on the first one's chromosome. In a cross, a gene may be as far as the next."""
    markers = candidates.columns.variables[effects]
    if markers[0] < 0:
        return None
    along = genetic_map.groups[genetic_map.chromosomes[markers[0]]]
    inside, beyond = np.flatnonzero(np.isin(along, markers)), int(candidates.columns.panel.centred)
    return along[max(inside[0] - beyond, 0) : inside[-1] + beyond + 1]


def _span(positions: Floats) -> list[float] | None:
    known = positions[np.isfinite(positions)]
    return [float(known.min()), float(known.max())] if len(known) else None
