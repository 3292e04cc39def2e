"""The columns that say where on a map each row of a table lies."""

import numpy as np
import polars as pl

from glmselect.arrays import Ints
from glmselect.candidates.space import Candidates


def effects_in_map_order(candidates: Candidates, terms: Ints) -> Ints:
    """Each term's two effects, with markers first. A main effect's second is -1."""
    effects, genetic_map = np.array(candidates.split(terms)).T, candidates.columns.panel.map
    ranks = effects.astype(float)
    if genetic_map is not None:
        markers = candidates.columns.variables[effects]
        last = len(genetic_map.ranks)
        ranks = np.where(markers < 0, last + ranks, genetic_map.ranks[markers.clip(0)])
    ranks[effects < 0] = np.inf
    return np.where(ranks[:, :1] > ranks[:, 1:], effects[:, ::-1], effects)


def markers_of(candidates: Candidates, terms: Ints) -> Ints:
    """Each term's first and second place on the map, in its order, with -1 where it has none."""
    effects = effects_in_map_order(candidates, terms)
    return np.where(effects < 0, -1, np.maximum(candidates.columns.variables[effects], -1))


def map_columns(candidates: Candidates, terms: Ints, pairs: bool) -> dict[str, pl.Series]:
    """`chromosome` and `position`, and the same with a 2 for the second marker of a pair."""
    genetic_map = candidates.columns.panel.map
    if genetic_map is None:
        return {}
    names, columns = pl.Series(list(genetic_map.groups)), {}
    for suffix, markers in zip(["", "2"][: 1 + pairs], markers_of(candidates, terms).T):
        absent = pl.Series(markers < 0)
        columns["chromosome" + suffix] = names.gather(genetic_map.numbers[markers]).set(
            absent, None
        )
        positions = pl.Series(genetic_map.in_unit(genetic_map.positions[markers]))
        columns["position" + suffix] = positions.set(absent, None)
        if genetic_map.megabases is not None:
            megabases = pl.Series(genetic_map.megabases[markers], nan_to_null=True)
            columns["mb" + suffix] = megabases.set(absent, None)
    return columns
