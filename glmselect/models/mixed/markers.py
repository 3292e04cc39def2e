"""The markers from which a kinship is made, and a quick test of whether they show any."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glmselect.arrays import Floats, Ints
from glmselect.data import values
from glmselect.data.dataset import Dataset
from glmselect.genetics.kinship import Kinship, evenly
from glmselect.job import Job
from glmselect.numerics.sizes import BATCH, spans
from glmselect.sources.base import ColumnSource
from glmselect.sources.dense import ArraySource

#: Many small effects of ordinary predictors look just like a kinship, and are far likelier. So
#: columns with no map must earn (these counts / their own)^4 of deviance to be taken for markers.
MANY_GENOTYPES, MANY_OTHERS = 50, 1000
#: Where it would cost more than this, a kinship is not tried unless it is asked for.
HIGHEST_COST = 50.0
#: Standard errors by which distant markers must agree on who is alike.
CLEAR = 3.0
#: Markers from each end of the genome, for the tests of pairs and of the response.
FOR_PAIRS, FOR_RESPONSE = 256, 1500


@dataclass(frozen=True, eq=False)
class Markers:
    source: ColumnSource
    columns: Ints
    #: The chromosome of each of the source's columns, if there is a map.
    chromosomes: NDArray[np.str_] | None
    are_genotypes: bool

    @property
    def cost(self) -> float:
        """The deviance that a kinship of these columns must explain, to be believed."""
        return 0.0 if self.chromosomes is not None else _cost(len(self.columns), self.are_genotypes)

    @cached_property
    def kinship(self) -> Kinship:
        return Kinship.of(self.source, self.columns, self.are_genotypes)

    def _ends(self) -> tuple[Kinship, Kinship]:
        """Two sets of markers that are not linked to each other."""
        kinship = self.kinship
        if self.chromosomes is not None:
            names = self.chromosomes[kinship.markers]
            changes = np.flatnonzero(names[1:] != names[:-1]) + 1
            if len(changes):
                middle = changes[np.abs(changes - len(names) / 2).argmin()]
                before = np.isin(names, np.unique(names[np.append(0, changes[changes < middle])]))
                if not before.all():
                    return kinship.part(np.flatnonzero(before)), kinship.part(
                        np.flatnonzero(~before)
                    )
        count = max(int(0.4 * len(kinship)), 1)
        return kinship.part(slice(count)), kinship.part(slice(-count, None))

    def show_relatedness(self, base: Floats, residuals: Floats, job: Job) -> bool:
        """Whether rows that are alike at one end of the genome are alike at the other.

        Only then can one marker stand in for another that is not linked to it. `base` has
        orthonormal rows, and what they explain does not count.
        """
        if np.count_nonzero(self.source.summarise(job).spread[self.columns]) < 4:
            return False
        ends, n = self._ends(), len(residuals)
        if _agreement_on_pairs([end.thinned(FOR_PAIRS).factor() for end in ends], base) > CLEAR:
            return True
        # Ancestry that is too faint for that test still matters if the response follows it.
        known = np.vstack([base, residuals / max(np.linalg.norm(residuals), 1e-300)])
        most = max(FOR_RESPONSE, n // 4)
        predictions = np.array([_from_others(end.thinned(most), residuals) for end in ends])
        products = np.prod(predictions - predictions @ known.T @ known, axis=0)
        return bool(products.sum() > CLEAR * np.linalg.norm(products))


def _cost(count: int, are_genotypes: bool) -> float:
    return ((MANY_GENOTYPES if are_genotypes else MANY_OTHERS) / count) ** 4


def _agreement_on_pairs(factors: list[Floats], base: Floats) -> float:
    """The product of two kinships off their diagonals, over its standard error by chance."""
    base = base.astype(np.float32)
    first, second = (z - z @ base.T @ base for z in factors)
    own = [np.einsum("ij,ij->j", z, z).astype(float) for z in (first, second)]
    n = first.shape[1]

    def squares(product: Floats) -> float:
        return float(np.square(product, dtype=float).sum())

    shared = squares(first @ second.T) - own[0] @ own[1] * n / (n - len(base))
    sizes = [max(squares(z @ z.T) - d @ d, 1e-12) for z, d in zip((first, second), own)]
    return float(shared * n / np.sqrt(2 * sizes[0] * sizes[1]))


def _from_others(kinship: Kinship, residuals: Floats) -> Floats:
    """Each row's sum of the other rows' residuals, weighted by its kinship with them."""
    source = kinship.source
    laid_out = source.to_layout(residuals[None] / max(np.abs(residuals).max(), 1e-300))[0]
    total = np.zeros(len(laid_out))
    for span in spans(len(kinship), len(laid_out), BATCH // 8, least=16):
        z = source.in_layout(kinship.markers[span], kinship.scales[span])
        total += z @ laid_out @ z - np.einsum("ij,ij->j", z, z) * laid_out
    return source.from_layout(total[None])[0]


def markers_of(data: Dataset, taken: frozenset[str], always: bool) -> Markers | None:
    """All of the file's markers, or else the numeric columns that have no other role."""
    panel = data.genome or data.panel
    if panel is not None and panel.map is not None:
        chromosomes = panel.map.chromosomes[panel.owner]
        return Markers(panel.source, panel.additive_columns, chromosomes, True)
    if panel is None:
        names = [
            name
            for name, column in data.traits.items()
            if name not in taken and values.is_numeric(column) and not values.is_identifier(name)
        ]
        columns = np.arange(len(names))
    else:
        special = [panel.index[name] for name in taken if name in panel.index] if taken else []
        columns = np.setdiff1d(np.arange(len(panel.names)), special, assume_unique=True)
    if not len(columns) or (_cost(len(columns), True) > HIGHEST_COST and not always):
        return None
    some = columns[evenly(len(columns), 50)]
    if panel is None:
        sample = [values.as_numbers(data[names[at]].head(500)) for at in some.tolist()]
    else:
        sample = list(panel.source.take(some)[:, :500].astype(float))
    are_genotypes = sum(map(_is_genotype, sample)) > 0.7 * len(sample)
    if _cost(len(columns), are_genotypes) > HIGHEST_COST and not always:
        return None
    if panel is not None:
        return Markers(panel.source, columns, None, are_genotypes)
    table: Any = np.array([values.as_numbers(data[name]) for name in names])
    table[np.isinf(table)] = np.nan
    return Markers(ArraySource(table.T), columns, None, are_genotypes)


def _is_genotype(numbers: Floats) -> bool:
    """Mostly three values, in any units; or doses, which run from about 0 to about 2."""
    numbers = numbers[np.isfinite(numbers)]
    counts = np.sort(np.unique(numbers, return_counts=True)[1])
    if counts[-3:].sum() >= 0.75 * len(numbers) and len(numbers):
        return True
    if len(numbers) < 4:
        return False
    low, high = np.quantile(numbers, [0.02, 0.98])
    return bool(-0.5 < low < 1.2 and 0.8 < high < 2.5 and high > 1.01)
