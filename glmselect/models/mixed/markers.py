"""The markers from which a kinship is made, and how readily it is believed."""

from dataclasses import dataclass
from functools import cached_property
from statistics import median_low
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glmselect.arrays import Flags, Floats, Ints
from glmselect.candidates.columns import Columns
from glmselect.data import values
from glmselect.data.dataset import Dataset
from glmselect.genetics.kinship import Kinship, evenly
from glmselect.genetics.linkage import own_shares
from glmselect.genetics.panel import Matrix, Panel
from glmselect.numerics.sizes import BATCH, spans
from glmselect.sources.base import ColumnSource

#: Many small effects of ordinary predictors look just like a kinship, and are far likelier. So
#: unless they span chromosomes, columns must earn (these counts / their own)^4 of deviance.
MANY_GENOTYPES, MANY_INDICATORS, MANY_OTHERS = 50, 200, 1000
#: Where it would cost more than this, a kinship is not tried unless it is asked for.
HIGHEST_COST = 50.0
#: One chromosome that is longer than this has markers that are not linked, however dense they are.
LONGEST_REGION = {"bp": 2e7, "cM": 30.0}
#: The markers that are sampled, to judge their linkage and what a direction is made of.
SAMPLED = 1000
#: Short chromosomes and contigs are taken together, to make no more segments than this.
MOST_SEGMENTS = 32
#: The least median of markers' squared loadings, over their mean. Normal ones have 0.45.
SPREAD = 0.15


@dataclass(frozen=True, eq=False)
class Markers:
    panel: Panel
    columns: Ints
    #: How many such columns are as likely to be markers as not.
    many: int

    @property
    def are_genotypes(self) -> bool:
        return self.many < MANY_OTHERS

    @property
    def source(self) -> ColumnSource:
        return self.panel.source

    @cached_property
    def chromosomes(self) -> NDArray[np.str_] | None:
        """That of each of the source's columns, if a map has two or more."""
        genetic_map = self.panel.map
        if genetic_map is None or not genetic_map.numbers.any():
            return None
        return genetic_map.chromosomes[self.panel.owner]

    def chromosome_of(self, places: Ints) -> NDArray[np.str_]:
        assert self.chromosomes is not None
        return self.chromosomes[self.columns[places]]

    @cached_property
    def as_candidates(self) -> Columns:
        return Columns(Dataset(panel=self.panel), self.columns, [])

    @cached_property
    def cost(self) -> float:
        """The deviance that a kinship of these columns must explain, to be believed."""
        if self.chromosomes is not None:
            return 0.0
        genetic_map, count = self.panel.map, float(len(self.columns))
        if genetic_map is None or np.ptp(genetic_map.positions) < LONGEST_REGION[genetic_map.unit]:
            # Relatives make unlinked markers agree a little. Columns that agree closely are one
            # region, or measure one thing, so they count once, and the more so if most are such.
            z = self.kinship.thinned(SAMPLED).factor()
            distinct = len(np.unique(np.round(np.arange(1.0, len(z) + 1) @ z, 4)))
            count = len(z) * own_shares(z, distinct).mean() ** 1.5
        return _cost(count, self.many)

    @cached_property
    def kinship(self) -> Kinship:
        return Kinship.of(self.source, self.columns, self.are_genotypes)

    @cached_property
    def segments(self) -> list[Ints]:
        """Sets of the kinship's markers that are not linked: chromosomes, or else its two ends."""
        places = np.arange(len(self.kinship))
        if self.chromosomes is not None:
            names = self.chromosomes[self.kinship.markers]
            _, numbers, counts = np.unique(names, return_inverse=True, return_counts=True)
            if len(counts) > MOST_SEGMENTS:
                numbers = ((np.cumsum(counts) - counts) * MOST_SEGMENTS // len(names))[numbers]
            if numbers.any():
                return [places[numbers == number] for number in np.unique(numbers)]
        count = max(int(0.4 * len(places)), 1)
        return [places[:count], places[-count:]]

    def samples(self, count: int) -> list[Kinship]:
        """About so many markers in all, as a kinship for each segment."""
        each = count // len(self.segments)
        return [self.kinship.part(places).thinned(each) for places in self.segments]

    def are_genome_wide(self, directions: Floats) -> Flags:
        """Whether most markers follow each direction, rather than a few that are linked."""
        sample, directions = self.kinship.thinned(SAMPLED), directions.astype(np.float32)
        parts = (sample.part(span) for span in spans(len(sample), self.source.n_rows, BATCH))
        squares = np.square(np.vstack([part.factor() @ directions.T for part in parts]))
        return np.asarray(np.median(squares, axis=0) > SPREAD * squares.mean(axis=0))


def _cost(count: float, many: int) -> float:
    return (many / count) ** 4


def markers_of(data: Dataset, taken: frozenset[str], always: bool) -> Markers | None:
    """All of the file's markers, or else the numeric columns that have no other role."""
    panel = data.genome or data.panel
    if panel is not None and panel.map is not None:
        markers = Markers(panel, panel.additive_columns, MANY_GENOTYPES)
        is_few = _cost(len(markers.columns), MANY_GENOTYPES) > HIGHEST_COST
        return None if is_few and markers.chromosomes is None and not always else markers
    if panel is None:
        names = [
            name
            for name, column in data.traits.items()
            if name not in taken and values.is_numeric(column) and not values.labels_rows(column)
        ]
        columns = np.arange(len(names))
    else:
        special = [panel.index[name] for name in taken if name in panel.index] if taken else []
        columns = np.setdiff1d(np.arange(len(panel.names)), special, assume_unique=True)
    if not len(columns) or (_cost(len(columns), MANY_GENOTYPES) > HIGHEST_COST and not always):
        return None
    some = columns[evenly(len(columns), 15)]
    if panel is None:
        sample = [values.as_numbers(data[names[at]].head(500)) for at in some.tolist()]
    else:
        sample = list(panel.source.take(some)[:, :500].astype(float))
    many = median_low(_many(np.sort(numbers[np.isfinite(numbers)])) for numbers in sample)
    if _cost(len(columns), many) > HIGHEST_COST and not always:
        return None
    if panel is not None:
        return Markers(panel, columns, many)
    table: Any = np.array([values.as_numbers(data[name]) for name in names])
    table[np.isinf(table)] = np.nan
    return Markers(Matrix(table.T), columns, many)


def _many(ordered: Floats) -> int:
    """Genotypes are mostly three values, in any units; or doses, from about 0 to about 2."""
    if ((ordered == 0) | (ordered == 1)).all():
        return MANY_INDICATORS
    if -0.5 < ordered[len(ordered) // 50] < 1.2 and 1.01 < ordered[-1 - len(ordered) // 50] < 2.5:
        return MANY_GENOTYPES
    counts = np.sort(np.unique(ordered, return_counts=True)[1])
    return MANY_GENOTYPES if counts[-3:].sum() >= 0.75 * len(ordered) else MANY_OTHERS
