"""The columns that say where on a map each row of a table lies."""

import numpy as np
import polars as pl

from glmselect.arrays import Ints
from glmselect.candidates.space import Candidates


def markers_of(candidates: Candidates, terms: Ints) -> Ints:
    """Each term's first and second marker in map order, with -1 where it has none."""
    genetic_map = candidates.columns.panel.map
    assert genetic_map is not None
    effects = np.array(candidates.split(terms)).T
    markers = np.where(effects < 0, -1, np.maximum(candidates.columns.variables[effects], -1))
    ranks = np.where(markers < 0, len(genetic_map.ranks), genetic_map.ranks[markers])
    return np.where(ranks[:, :1] > ranks[:, 1:], markers[:, ::-1], markers)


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
        columns["position" + suffix] = pl.Series(genetic_map.positions[markers]).set(absent, None)
    return columns
