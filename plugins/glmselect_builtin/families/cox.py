"""Cox's proportional hazards, by the partial likelihood with Efron's method for tied times."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glmselect.plugin import Expansion, Family, Flags, Floats, Ints, RowTerms, kernel, option


class RiskSets(NamedTuple):
    """The rows from the latest time to the earliest, with a time's events after its censored rows.

    Those at risk at an event are then all the rows up to its last tie. Arrays are in that order.
    """

    order: Ints
    weights: Floats
    #: Where the events of each time begin and end.
    ties: Ints

    @classmethod
    def of(cls, y: Floats, weights: Floats) -> "RiskSets":
        order = np.lexsort((y[:, 1], -y[:, 0]))
        events = np.flatnonzero(y[order, 1])
        times = y[order[events], 0]
        firsts = events[np.diff(times, prepend=np.inf) != 0]
        ends = events[np.diff(times, append=-np.inf) != 0] + 1
        ties = np.column_stack([firsts, ends])
        # Unsigned indices save numba a test for negative ones.
        return cls(order.astype(np.uint32), weights[order], ties.astype(np.uint32))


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
        risk, loglik, expected = np.exp(shifted), np.zeros(eta.shape), np.empty(eta.shape)
        sums = np.empty((len(eta), len(sets.ties), 3))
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
    weights: Floats,
    ties: Ints,
    eta: Floats,
    risk: Floats,
    loglik: Floats,
    expected: Floats,
    sums: Floats,
) -> None:
    """Each row's share of the log-likelihood, and its expected number of events.

    Efron lets the k-th of d tied events face a risk S, in which those d count for 1 - k / d each.
    With f = k / d, `sums` gets each time's weighted totals of 1 / S^2, f / S^2 and f^2 / S^2.
    """
    at_risk, steps, spared = np.empty(len(order)), np.empty(len(order)), np.empty(len(order))
    for model in range(len(eta)):
        r, total = risk[model], 0.0
        for place in range(len(order)):
            total += weights[place] * r[order[place]]
            at_risk[place], steps[place], spared[place] = total, 0.0, 0.0
        for time in range(len(ties)):
            first, end = ties[time, 0], ties[time, 1]
            each = 1 / (end - first)
            tied = mean_weight = logs = f = s0 = s1 = t0 = t1 = t2 = 0.0
            for place in range(first, end):
                tied += weights[place] * r[order[place]]
                mean_weight += weights[place] * each
            for _ in range(first, end):
                inverse = 1 / (at_risk[end - 1] - f * tied)
                # A step so long that a risk set underflows must not pass for a perfect fit.
                logs += np.log(inverse) if inverse < 1e150 else -np.inf
                share = mean_weight * inverse
                s0, s1 = s0 + share, s1 + f * share
                share *= inverse
                t0, t1, t2 = t0 + share, t1 + f * share, t2 + f * f * share
                f += each
            steps[end - 1] = s0
            sums[model, time, 0], sums[model, time, 1], sums[model, time, 2] = t0, t1, t2
            for place in range(first, end):
                loglik[model, order[place]] = eta[model, order[place]] + logs * each
                spared[place] = s1
        hazard = 0.0
        for place in range(len(order) - 1, -1, -1):
            hazard += steps[place]
            expected[model, order[place]] = r[order[place]] * (hazard - spared[place])


@kernel
def _subtract_risk_set_means(
    order: Ints,
    weights: Floats,
    ties: Ints,
    risk: Floats,
    sums: Floats,
    columns: NDArray[Any],
    out: NDArray[Any],
) -> None:
    """Take from each row its expected events times the column's mean in their risk sets."""
    at_risk, steps, spared = np.empty(len(order)), np.zeros(len(order)), np.zeros(len(order))
    for model in range(len(columns)):
        r, totals = risk[model][order], sums[model]
        weighted = r * weights
        for column in range(columns.shape[1]):
            x, z, total = columns[model, column], out[model, column], 0.0
            for place in range(len(order)):
                total += weighted[place] * x[order[place]]
                at_risk[place] = total
            for time in range(len(ties)):
                first, end, tied = ties[time, 0], ties[time, 1], 0.0
                for place in range(first, end):
                    tied += weighted[place] * x[order[place]]
                steps[end - 1] = totals[time, 0] * at_risk[end - 1] - totals[time, 1] * tied
                for place in range(first, end):
                    spared[place] = totals[time, 1] * at_risk[end - 1] - totals[time, 2] * tied
            mean = 0.0
            for place in range(len(order) - 1, -1, -1):
                mean += steps[place]
                z[order[place]] -= r[place] * (mean - spared[place])
