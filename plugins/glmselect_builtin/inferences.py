"""Tests of each variable given all the others: two for tall data, and two for any shape."""

from dataclasses import dataclass
from math import log

import numpy as np

from glmselect.plugin import Estimates, Evidence, Floats, Inference, Ints, Pilot, descend, option

BLOCK = 256


@dataclass(frozen=True)
class Wald(Inference):
    """Maximum likelihood with Wald's tests. It needs many more rows than variables."""

    name = "wald"

    def estimate(self, evidence: Evidence) -> Estimates:
        return evidence.full_fit(profile=False)


@dataclass(frozen=True)
class Profile(Inference):
    """Maximum likelihood with likelihood-ratio tests and profile intervals."""

    name = "profile"

    def estimate(self, evidence: Evidence) -> Estimates:
        return evidence.full_fit(profile=True)


def _tests(
    evidence: Evidence, pilot: Pilot, rows: Floats, slack: Floats | float = 0.0
) -> Estimates:
    """Correct each first estimate by z . residuals / z . x, for its row z.

    `slack` bounds the bias that is left, in the units of the estimate.
    """
    from scipy.special import stdtr, stdtrit

    x = pilot.columns[evidence.tested]
    slope = np.einsum("ij,ij->i", rows, x, dtype=np.float64)
    lengths = np.linalg.norm(rows, axis=1) * np.sqrt(x.shape[1])
    slope[~(np.abs(slope) > 1e-4 * lengths)] = np.nan  # nothing of the column is its own
    errors, df = pilot.errors(rows)
    estimate, errors = (
        pilot.coef[evidence.tested] + rows @ pilot.residuals / slope,
        errors / abs(slope),
    )
    # Near separation the likelihood falls steeply toward 0, and slowly away from it.
    inner = errors / pilot.sharpness(estimate / errors)
    statistic = np.sign(estimate) * np.maximum(np.abs(estimate) - slack, 0) / inner
    quantile = stdtrit(df, 0.5 + evidence.level / 2)
    # Wald's interval covers best, so it is kept unless it would reach 0.
    inner = np.where(np.abs(estimate) - slack > quantile * errors, errors, inner)
    low = estimate - quantile * np.where(estimate > 0, inner, errors) - slack
    high = estimate + quantile * np.where(estimate > 0, errors, inner) + slack
    p_value = 2 * stdtr(df, -np.abs(statistic))
    return Estimates(estimate, errors, statistic, p_value, low, high, rows)


@dataclass(frozen=True)
class DebiasedLasso(Inference):
    """The debiased lasso: each variable is tested by the part of it that others do not explain."""

    name = "lasso"

    strictness: float = option(
        0.65, "The neighbours' lambda over sqrt(2 log p / n); larger is bolder", above=0
    )

    def estimate(self, evidence: Evidence) -> Estimates:
        pilot = evidence.pilot()
        (p, n), lengths = pilot.columns.shape, np.linalg.norm(pilot.columns, axis=1)
        x = pilot.columns / np.maximum(lengths, 1e-6 * np.sqrt(n))[:, None].astype(lengths.dtype)
        gram, strong = x @ x.T, np.flatnonzero(pilot.coef)
        n = round(pilot.rows)
        if p < n / 10:  # there is room to allow for every other variable exactly
            inverse = np.linalg.inv(gram + 100 * np.finfo(x.dtype).eps * np.eye(p))[evidence.tested]
            own = inverse[np.arange(len(inverse)), evidence.tested]
            return _tests(evidence, pilot, (inverse / own[:, None]).astype(x.dtype) @ x)
        penalty = self.strictness * np.sqrt(2 * log(p) / n)

        def residuals(start: int) -> Floats:
            targets = evidence.tested[start : start + BLOCK].tolist()
            fits = (_neighbours(gram, target, strong, penalty, n // 3) for target in targets)
            return np.array(
                [x[j] - coef @ x[used] for j, (used, coef) in zip(targets, fits)], x.dtype
            )

        blocks = evidence.in_threads(residuals, range(0, len(evidence.tested), BLOCK))
        return _tests(evidence, pilot, np.concatenate(list(blocks)))


def _neighbours(
    gram: Floats, target: int, strong: Ints, penalty: float, most: int
) -> tuple[Ints, Floats]:
    """The scaled lasso of one column on the others, with the strong ones unpenalised.

    The residual is then orthogonal to those, so their effects cannot leak into the test.
    """
    used = strong[strong != target]
    free, coef, noise = len(used), np.zeros(len(used)), 1.0
    gradient = gram[target].astype(np.float64)
    for _ in range(12):
        sizes = np.abs(gradient)
        sizes[used] = sizes[target] = 0.0
        new = np.flatnonzero(sizes > 1.001 * penalty * noise)
        new = new[np.argsort(-sizes[new])[: max(min(20, most - np.count_nonzero(coef)), 0)]]
        if not len(new) and (coef.any() or not free):
            break
        used, coef = np.concatenate([used, new]), np.concatenate([coef, np.zeros(len(new))])
        rows = gram[used]
        slopes = penalty * noise * (np.arange(len(used)) >= free)
        descend(rows[:, used].copy(), gradient[used], coef, slopes, 0 * slopes, 1e-7, 200)
        gradient = (gram[target] - coef.astype(gram.dtype) @ rows).astype(np.float64)
        noise = np.sqrt(max(gradient[target] - coef @ gradient[used], 0.01))
    return used, coef


@dataclass(frozen=True)
class RidgeProjection(Inference):
    """Ridge projection (Buhlmann, 2013): no search for neighbours, and more cautious."""

    name = "ridge"

    strength: float = option(0.15, "The ridge's lambda; near 0 it is Buhlmann's own", above=0)

    def estimate(self, evidence: Evidence) -> Estimates:
        pilot, tested = evidence.pilot(), evidence.tested
        x = pilot.columns.astype(np.float64)
        p, n = x.shape
        sizes, directions = np.linalg.eigh(x.T @ x if p > n else x @ x.T)
        kept = sizes > 100 * np.finfo(pilot.columns.dtype).eps * sizes[-1]
        sizes, directions = sizes[kept], directions[:, kept]
        # The singular vectors, on the side of the variables and on the side of the rows.
        across = x @ directions / np.sqrt(sizes) if p > n else directions
        down = directions.T if p > n else (directions / np.sqrt(sizes)).T @ x
        rows = (across[tested] * (np.sqrt(sizes) / (sizes + n * self.strength))) @ down

        def leak(start: int) -> Floats:
            some = tested[start : start + BLOCK]
            projection, diagonal = np.abs(across[some] @ across.T), (np.arange(len(some)), some)
            own, projection[diagonal] = projection[diagonal], 0.0
            return projection.max(axis=1) / np.maximum(own, 1e-300)

        leaks = np.concatenate(list(evidence.in_threads(leak, range(0, len(tested), BLOCK))))
        noise = pilot.errors(np.full((1, n), n**-0.5))[0]
        return _tests(evidence, pilot, rows, leaks * noise * (log(p) / n) ** 0.45)
