"""Cox's proportional hazards, by the partial likelihood with Efron's method for tied times."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glmselect.plugin import Expansion, Family, Flags, Floats, Ints, RowTerms, kernel, option


class RiskSets(NamedTuple):
    """The rows from the latest time to the earliest, in runs that each end with tied events.

    Those at risk at an event are the rows of its run and of all the runs before.
    """

    order: Ints
    #: For each run: where it begins, where its events do, and where it ends.
    runs: Ints
    weights: Floats

    @classmethod
    def of(cls, y: Floats, weights: Floats) -> "RiskSets":
        order = np.lexsort((y[:, 1], -y[:, 0]))
        events = np.flatnonzero(y[order, 1])
        times = y[order[events], 0]
        firsts = events[np.diff(times, prepend=np.inf) != 0]
        ends = events[np.diff(times, append=-np.inf) != 0] + 1
        runs = np.column_stack([np.append(0, ends)[:-1], firsts, ends])
        return cls(order, runs, np.array(weights, float))


@dataclass(frozen=True)
class Cox(Family):
    """A survival time that may be censored, by proportional hazards. It needs `status`."""

    name = "cox"
    support = "times that are not negative"
    columns = ("time", "status")
    rowwise = False
    has_intercept = False
    ratio = "hazard_ratio"

    censoring: float = option(
        0.3, "In simulation, the share censored where eta is 0", above=0, below=1
    )
    _risk_sets: RiskSets | None = field(default=None, init=False, repr=False, compare=False)

    def link(self, mean: Floats) -> Floats:
        return np.log(mean)

    def mean(self, eta: Floats) -> Floats:
        return np.exp(eta)

    def accepts(self, y: Floats) -> Flags:
        return y[:, 0] >= 0

    def for_data(self, y: Floats, weights: Floats) -> "Cox":
        bound = Cox(self.censoring)
        object.__setattr__(bound, "_risk_sets", RiskSets.of(y, weights))
        return bound

    def evaluate(self, y: Floats, eta: Floats) -> RowTerms:
        return self.expand(y, eta)[:3]

    def expand(self, y: Floats, eta: Floats, warm_start: Floats | None = None) -> Expansion:
        sets = self._risk_sets or RiskSets.of(y, np.ones(len(y)))
        shifted = eta - eta.max(axis=1, keepdims=True)
        risk, loglik, expected = np.exp(shifted), np.zeros(eta.shape), np.zeros(eta.shape)
        sums = np.empty((len(eta), len(sets.runs), 5))
        _partial_likelihood(*sets, shifted, risk, loglik, expected, sums)

        def information(columns: Floats) -> Floats:
            columns = np.ascontiguousarray(columns)
            out = columns * expected[:, None].astype(columns.dtype)
            _subtract_risk_set_means(*sets, risk, sums, columns, out)
            return out

        # The score is the martingale residual: the events seen, less those expected.
        return Expansion(loglik, y[:, 1] - expected, expected, information)

    def deviances(self, y: Floats, eta: Floats) -> Floats:
        from scipy.special import xlogy

        _, (residual,), (expected,) = self.evaluate(y, eta[None])
        return -2 * (residual + xlogy(y[:, 1], expected))

    def sample(self, mean: Floats, rng: np.random.Generator) -> Floats:
        """Exponential times to the event and to censoring."""
        event = rng.exponential(1 / mean)
        censoring = rng.exponential(1 / self.censoring - 1, len(mean))
        return np.column_stack([np.minimum(event, censoring), event <= censoring])


@kernel
def _partial_likelihood(
    order: Ints,
    runs: Ints,
    weights: Floats,
    eta: Floats,
    risk: Floats,
    loglik: Floats,
    expected: Floats,
    sums: Floats,
) -> None:
    """Each row's share of the log-likelihood, and its expected number of events.

    Efron lets the k-th of d tied events face a risk S, in which those d count for 1 - k / d each.
    With f = k / d, `sums` gets the weighted totals of 1 / S, f / S, 1 / S^2, f / S^2 and f^2 / S^2.
    """
    for model in range(len(eta)):
        r, at_risk = risk[model], 0.0
        for run in range(len(runs)):
            start, first, end = runs[run]
            tied = mean_weight = logs = s0 = s1 = t0 = t1 = t2 = 0.0
            for i in order[start:first]:
                at_risk += weights[i] * r[i]
            for i in order[first:end]:
                tied += weights[i] * r[i]
                mean_weight += weights[i] / (end - first)
            at_risk += tied
            for k in range(end - first):
                f = k / (end - first)
                inverse = 1 / (at_risk - f * tied)
                logs += np.log(inverse)
                share = mean_weight * inverse
                s0, s1 = s0 + share, s1 + f * share
                share *= inverse
                t0, t1, t2 = t0 + share, t1 + f * share, t2 + f * f * share
            total = sums[model, run]
            total[0], total[1], total[2], total[3], total[4] = s0, s1, t0, t1, t2
            for i in order[first:end]:
                loglik[model, i] = eta[model, i] + logs / (end - first)
        hazard = 0.0
        for run in range(len(runs) - 1, -1, -1):
            start, first, end = runs[run]
            hazard += sums[model, run, 0]
            for i in order[start:first]:
                expected[model, i] = r[i] * hazard
            for i in order[first:end]:
                expected[model, i] = r[i] * (hazard - sums[model, run, 1])


@kernel
def _subtract_risk_set_means(
    order: Ints,
    runs: Ints,
    weights: Floats,
    risk: Floats,
    sums: Floats,
    columns: NDArray[Any],
    out: NDArray[Any],
) -> None:
    """Take from each row its expected events times the column's mean in their risk sets."""
    of_all, of_tied = np.empty(len(runs)), np.empty(len(runs))
    for model in range(len(columns)):
        r, total = risk[model], sums[model]
        for column in range(columns.shape[1]):
            x, z, at_risk = columns[model, column], out[model, column], 0.0
            for run in range(len(runs)):
                tied = 0.0
                for place in range(runs[run, 0], runs[run, 1]):
                    i = order[place]
                    at_risk += weights[i] * r[i] * x[i]
                for place in range(runs[run, 1], runs[run, 2]):
                    i = order[place]
                    tied += weights[i] * r[i] * x[i]
                at_risk += tied
                of_all[run] = total[run, 2] * at_risk - total[run, 3] * tied
                of_tied[run] = total[run, 3] * at_risk - total[run, 4] * tied
            mean = 0.0
            for run in range(len(runs) - 1, -1, -1):
                mean += of_all[run]
                for place in range(runs[run, 0], runs[run, 1]):
                    z[order[place]] -= r[order[place]] * mean
                for place in range(runs[run, 1], runs[run, 2]):
                    z[order[place]] -= r[order[place]] * (mean - of_tied[run])
