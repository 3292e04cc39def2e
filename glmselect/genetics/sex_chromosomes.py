"""Which chromosomes tell the sexes apart, judged from the calls. It holds in any species."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from glmselect.arrays import Flags, Floats
from glmselect.genetics.genetic_map import GeneticMap
from glmselect.genetics.kinship import evenly
from glmselect.sources.base import ColumnSource

#: So many markers of each chromosome are looked at, or fewer if that makes more calls than this.
MARKERS, CALLS = 200, 4_000_000
#: One sex lacks a kind of call if it has less than this share of what the other's rate foretells,
#: and that is at least so many. The share leaves room for errors, and for a region shared with Y.
LACKING, LEAST_EXPECTED = 0.25, 20.0
MALE, FEMALE = ("m", "male"), ("f", "female")


def sex_column(traits: Mapping[str, pl.Series]) -> pl.Series | None:
    return next((traits[name] for name in traits if name.lower() in ("sex", "gender")), None)


def two_sexes(column: pl.Series | None) -> tuple[Flags, Flags] | None:
    """The males and the females. Of two numbers, 1 is male, as in PLINK and in R/qtl."""
    if column is None or column.dtype.is_object():
        return None
    words = column.cast(pl.String).str.to_lowercase().str.strip_suffix(".0").fill_null("")
    female = "2" if (words == "2").any() else "0"
    sexes = words.is_in([*MALE, "1"]).to_numpy(), words.is_in([*FEMALE, female]).to_numpy()
    return sexes if all(map(np.any, sexes)) else None


class CallsBySex:
    """Each chromosome's calls of 0, 1 and 2 copies, and its missing ones, in each sex."""

    def __init__(self, source: ColumnSource, genetic_map: GeneticMap, sexes: tuple[Flags, Flags]):
        groups = genetic_map.groups
        most = int(np.clip(CALLS // (len(groups) * source.n_rows), 20, MARKERS))
        markers = np.concatenate([each[evenly(len(each), most)] for each in groups.values()])
        counts, members = np.zeros((len(groups), 4, 2)), np.array(sexes, np.float32).T
        for block in np.array_split(markers, len(markers) * source.n_rows // CALLS + 1):
            calls = np.rint(source.take(block)) - source.lowest
            kinds = [calls == 0, calls == 1, calls == 2, np.isnan(calls)]
            np.add.at(counts, genetic_map.numbers[block], np.stack([k @ members for k in kinds], 1))
        self._names, self._counts = np.array(list(groups)), counts
        rates = counts / (counts.sum(axis=1, keepdims=True) + 1e-300)
        #: Chromosomes x kinds x sexes: the count that the other sex's rate foretells.
        self._expected: Floats = rates[..., ::-1] * counts.sum(axis=1, keepdims=True)
        self._lacks = (counts < LACKING * self._expected) & (self._expected >= LEAST_EXPECTED)
        # One sex's gaps may be those of a batch, unless they are most of its calls.
        self._lacks[:, 3] &= rates[:, 3, ::-1] > 0.5

    @property
    def like_x(self) -> set[str]:
        """Those on which males are not heterozygous."""
        return set(self._names[self._lacks[:, 1, 0]].tolist())

    @property
    def differing(self) -> set[str]:
        return set(self._names[self._lacks.any(axis=(1, 2))].tolist())

    @property
    def paired(self) -> set[str]:
        """Those on which males are clearly as heterozygous as females."""
        expected = self._expected[:, 1, 0]
        is_paired = (expected >= LEAST_EXPECTED) & (self._counts[:, 1, 0] > 0.75 * expected)
        return set(self._names[is_paired].tolist())


def with_sex_chromosomes(
    genetic_map: GeneticMap, source: ColumnSource, sexes: tuple[Flags, Flags]
) -> GeneticMap:
    calls = CallsBySex(source, genetic_map, sexes)
    x = genetic_map.x_names | calls.like_x
    return replace(genetic_map, x=frozenset(x), unpaired=frozenset(calls.differing - x))
