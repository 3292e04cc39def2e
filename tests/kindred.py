"""Rows that are not independent: each design with no cause, and its twin with one.

The groups differ for reasons that no marker holds, so any finding but the cause is false.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import stats

import glmselect as gs
from glmselect.plugin import Size, Space
from glmselect_builtin.penalties import MBIC

#: The groups' number and size, and the standard deviation of their effects.
SHAPES = {
    "large families": (20, 20, 0.7),
    "small families": (100, 4, 0.7),
    "populations": (2, 200, 0.5),
    "lines": (60, 4, 1.0),
}
KINDS = ("continuous", "binary", "count")
VERBS = ("select", "scan", "infer")
#: `infer` tests up to this many markers, with the kinship of them all.
MOST_INFERRED = 500


def sibs(rng, frequencies, count, size):
    parents = rng.random((count, 1, 4, len(frequencies)), np.float32) < frequencies
    first, second = rng.integers(2, size=(2, count, size, len(frequencies)), dtype=bool)
    maternal = np.where(first, parents[:, :, 0], parents[:, :, 1])
    paternal = np.where(second, parents[:, :, 2], parents[:, :, 3])
    return (maternal.astype(np.int8) + paternal).reshape(count * size, -1)


def genotypes(rng, shape, markers, count=None):
    """Rows x markers, and each row's group. The first marker is common."""
    groups, size, _ = SHAPES[shape]
    count, frequencies = count or groups, np.append(0.5, rng.uniform(0.1, 0.5, markers - 1))
    group = np.arange(count * size) // size
    if shape == "lines":
        return 2 * (rng.random((count, markers)) < frequencies).astype(np.int8)[group], group
    if shape == "populations":  # Balding and Nichols' model, with an Fst of 0.05
        own = rng.beta(19 * frequencies, 19 * (1 - frequencies), (count, markers))[group]
        return np.sum(rng.random((2, *own.shape), np.float32) < own, axis=0, dtype=np.int8), group
    return sibs(rng, frequencies, count, size), group


def on_chromosomes(x, count=10, **options):
    chromosomes = np.arange(x.shape[1]) * count // x.shape[1] + 1
    places = {"chromosomes": chromosomes, "positions": 1e5 * np.arange(x.shape[1]), "unit": "bp"}
    return gs.Dataset.from_arrays(x, **places, **options)


@dataclass(frozen=True)
class Design:
    shape: str
    markers: int
    kind: str
    mapped: bool = False

    def _response(self, rng, group, shift):
        count, spread = group.max() + 1, SHAPES[self.shape][2]
        effects = (
            np.resize([-1, 1], count) if self.shape == "populations" else rng.normal(size=count)
        )
        eta = spread * effects[group] + shift
        if self.kind == "count":
            return rng.poisson(np.exp(1 + 0.5 * eta))
        y = eta + rng.normal(size=len(eta))
        return y if self.kind == "continuous" else (y > 0.5).astype(int)

    @cached_property
    def _true_variances(self):
        """Between and within groups, on the response's own scale."""
        y = self._response(np.random.default_rng(0), np.arange(400_000) // 40, 0).reshape(-1, 40)
        within = y.var(axis=1, ddof=1).mean()
        return y.mean(axis=1).var() - within / 40, within

    def oracle(self, x, group, y):
        """One marker's chi-square in a mixed model that is told the groups and their variances."""
        between, within = self._true_variances
        size = len(y) // (group.max() + 1)
        taken = 1 - (1 + size * between / within) ** -0.5
        x, y = (v - v.mean() for v in (x, y))
        x, y = (v - taken * (np.bincount(group, v) / size)[group] for v in (x, y))
        return (x @ y) ** 2 / (x @ x) / within

    def marker_oracle(self, x, group, y):
        """The same if it is told only the variances, and takes its kinship from the markers."""
        (between, within), z = self._true_variances, np.float32(x - x.mean(axis=0))
        kinship = np.float64(z @ z.T)
        together = (group == group[:, None]) & ~np.eye(len(y), dtype=bool)
        genetic = min(
            between * kinship.diagonal().mean() / kinship[together].mean(), between + 0.9 * within
        )
        covariance = genetic * kinship / kinship.diagonal().mean()
        covariance += (between + within - genetic) * np.eye(len(y))
        rows = np.c_[np.ones(len(y)), x[:, 0], y]
        gram = rows.T @ np.linalg.solve(covariance, rows)
        gram = gram[1:, 1:] - np.outer(gram[0, 1:], gram[0, 1:]) / gram[0, 0]
        return gram[0, 1] ** 2 / gram[0, 0]

    def _count(self, verb):
        return min(self.markers, MOST_INFERRED) if verb == "infer" else self.markers

    def _needed(self, verb, n):
        """The chi-square that the verb asks of one marker."""
        if verb == "select":
            return MBIC().cost(Size(1, 0, 1), Space(n, self.markers, 0))
        return stats.chi2.isf(0.05 / self._count(verb), 1)

    @cached_property
    def effect(self):
        """The size at which the oracle's scan finds the cause in about nine runs of ten."""
        rng, size = np.random.default_rng(0), 0.4
        wanted = (self._needed("scan", 0) ** 0.5 + 1.4) ** 2
        for _ in range(3):
            draws = (genotypes(rng, self.shape, 1) for _ in range(200))
            tests = [
                self.oracle(x[:, 0], group, self._response(rng, group, size * (x[:, 0] - 1)))
                for x, group in draws
            ]
            size *= (wanted / np.median(tests)) ** 0.5
        return size

    def findings(self, verb, x, y):
        data = on_chromosomes(x) if self.mapped else x
        if verb == "select":
            return {str(term) for term in gs.select(data, y, n_jobs=1).terms}
        tested = [f"x{j}" for j in range(self._count(verb))] if verb == "infer" else None
        table = getattr(gs, verb)(data, y, candidates=tested, n_jobs=1).table
        return set(table.filter(table["p_adjusted"] < 0.05)["term"])

    def null(self, seed, verbs=VERBS):
        """Whether each verb finds anything."""
        rng = np.random.default_rng([seed, self.markers])
        x, group = genotypes(rng, self.shape, self.markers)
        y = self._response(rng, group, 0)
        return [bool(self.findings(verb, x, y)) for verb in verbs]

    def twin(self, seed, verbs=VERBS):
        """Whether each verb finds the cause, and whether each oracle does at that verb's bar."""
        rng = np.random.default_rng([seed, self.markers, 1])
        x, group = genotypes(rng, self.shape, self.markers)
        y = self._response(rng, group, self.effect * (x[:, 0] - 1))
        tests = np.array([self.oracle(x[:, 0], group, y), self.marker_oracle(x, group, y)])
        return [("x0" in self.findings(v, x, y), *(tests > self._needed(v, len(y)))) for v in verbs]
