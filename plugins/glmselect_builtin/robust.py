"""The default statistic: a likelihood ratio that keeps its error rate on real data.

It makes three repairs, each of which leaves well-behaved data almost untouched.

1. Where missing calls follow the trait, each row's share of them joins the base model.
2. Gains are measured in units of the dispersion that is left at that level of fit.
3. A column's part of the gain is discounted if the rows that carry it are unusually noisy.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from glmselect.plugin import Fits, Floats, Measure, Models, Regression, Statistic, kernel
from glmselect_builtin.statistics import family_of

#: Missingness is allowed for if the test that it follows the trait is conclusive (p = 0.001), or is
#: suggestive (p = 0.1) and the typed rows are noisy enough to inflate every test.
CONCLUSIVE, SUGGESTIVE, HARMFUL = 10.8, 2.7, 1.05
#: Past this robust gain a column is beyond doubt, and the rest of its gain counts in full. A huge
#: effect makes its own rows look noisy, and that must not decide among the markers of its locus.
BEYOND_DOUBT = 50.0
#: The dispersion is followed while terms gain this much, and for at most this many terms.
PILOT_GAIN, PILOT_TERMS = 12.0, 30


@dataclass(frozen=True)
class Robust(Statistic):
    """The likelihood ratio, corrected for dispersion, uneven noise and selective genotyping."""

    name = "robust"

    def regression(self, data: Regression) -> Regression:
        if data.filled_share is None:
            return data
        wider = data.widened(data.filled_share)
        if wider is data or not wider.base_fit.converged:
            return data
        dispersion = 1.0 if family_of(data).binary else _dispersion(data)
        evidence = 2 * (wider.base_fit.loglik - data.base_fit.loglik) / dispersion
        if evidence < (SUGGESTIVE if _extremes_typed(data) else CONCLUSIVE):
            return data
        note = (
            "Missing values follow the response, so the tests allow for each row's share of them. "
            "Estimates and predictions do not."
        )
        return replace(wider, notes=(*data.notes, note))

    def measure(self, models: Models) -> Measure:
        data = models.regression
        family, n = family_of(data), len(data.y)
        # One trial's variance follows from its mean, so there is nothing to repair.
        if family.binary and (data.weights == 1).all() and not data.notes:
            return Measure(lambda drop: drop)
        free = max(n - len(data.base) - 1.5, 1.0)  # Bartlett's correction for small samples

        def least_squares(drop: Floats) -> Floats:
            return family.likelihood_ratio(drop, data.base_fit.loglik, n) * (free / n)

        from_drop = least_squares if family.has_scale else _in_dispersions(models)
        fit = data.base_fit
        root_weight = np.sqrt(np.maximum(fit.weight, 1e-300))
        base = np.ascontiguousarray(np.linalg.qr((data.base * root_weight).T)[0].T)
        residuals, extremes = fit.score / root_weight, _extremes_typed(data)
        emphasis = np.ones(n) if family.has_scale else fit.weight / fit.weight.mean()

        def from_fits(fits: Fits) -> Floats:
            gains = from_drop(fits.drop)
            _discount(gains, fits.columns * root_weight, base, residuals, emphasis, extremes)
            return gains

        return Measure(from_drop, from_fits)


def _extremes_typed(data: Regression) -> bool:
    """Whether the rows with the fewest missing values have the largest residuals."""
    if data.filled_share is None:
        return False
    fit, typed = data.base_fit, 1 - data.filled_share
    noise = np.square(fit.score)
    return bool(typed @ noise * fit.weight.sum() > HARMFUL * (typed @ fit.weight) * noise.sum())


def _dispersion(data: Regression, eta: Floats | None = None, columns: int = 0) -> float:
    """The variance of an unrelated column's score, relative to what the family claims for it.

    Unlike Pearson's estimate it never divides by one row's small variance.
    """
    _, score, weight = data.family.evaluate(
        data.y, (data.base_fit.eta if eta is None else eta)[None]
    )
    ratio = np.square(score[0] * data.weights).sum() / max(weight[0] @ data.weights, 1e-300)
    n = len(data.y)
    return max(float(ratio * n / max(n - len(data.base) - columns, 1)), 1e-12)


def _in_dispersions(models: Models) -> Callable[[Floats], Floats]:
    """The integral of d(drop) / dispersion, with the dispersion met along the greedy path.

    Dividing a model's whole drop by its own dispersion would let a useless term profit by lowering
    the dispersion of the real ones. For least squares this integral is the exact likelihood ratio.
    """
    data = models.regression
    drops, gains, left = [0.0], [0.0], _dispersion(data)
    for fit in models.greedy():
        step = fit.drop.item() - drops[-1]
        after = min(_dispersion(data, fit.eta[0], fit.indices.shape[1]), left)
        # The logarithmic mean, as if the dispersion fell in a straight line.
        mean = (left - after) / np.log(left / after) if after < left * (1 - 1e-9) else left
        if step / mean < PILOT_GAIN or len(drops) > PILOT_TERMS:
            break
        drops.append(drops[-1] + step)
        gains.append(gains[-1] + step / mean)
        left = after
    far = 1e6 * (drops[-1] + left * len(data.y))
    knots, levels = np.array([*drops, drops[-1] + far]), np.array([*gains, gains[-1] + far / left])
    return lambda drop: np.interp(drop, knots, levels)


@kernel
def _discount(
    gains: Floats,
    columns: Floats,
    base: Floats,
    residuals: Floats,
    emphasis: Floats,
    extremes: bool,
) -> None:
    """Lower each model's gain where a column owes its part to a few noisy rows.

    `columns` (overwritten), the orthonormal `base` and `residuals` are the base fit's least-squares
    problem. Its columns are taken best first, so the result depends on the model alone. Each is
    tested twice: with the pooled variance, and with that of the rows which carry the column.
    `emphasis` is each row's weight in the pooled variance.
    """
    size, n = columns.shape[1], columns.shape[2]
    r, lengths, pooled, own = np.empty(n), np.empty(size), np.empty(size), np.empty(size)
    for model in range(len(gains)):
        block = columns[model]
        for i in range(n):
            r[i] = residuals[i]
        for j in range(size):
            lengths[j] = _dot(block[j], block[j])
            for b in base:
                _subtract(block[j], b, _dot(block[j], b))
        taken, total = 0, 0.0
        for _ in range(size):
            best, best_gain = -1, 0.0
            for j in range(size):
                length = _dot(block[j], block[j]) if lengths[j] > 0 else 0.0
                if length > 1e-10 * lengths[j] and _dot(block[j], r) ** 2 > best_gain * length:
                    best, best_gain = j, _dot(block[j], r) ** 2 / length
            if best < 0:
                break
            z, lengths[best] = block[best], 0.0
            pooled[taken], own[taken] = _two_tests(z, r, emphasis, extremes)
            total += pooled[taken]
            taken += 1
            length = _dot(z, z)
            for j in range(size):
                if lengths[j] > 0:
                    _subtract(block[j], z, _dot(block[j], z) / length)
        whole = gains[model]
        for j in range(taken):
            if own[j] < pooled[j]:
                part, ratio = whole * pooled[j] / total, pooled[j] / own[j]
                gains[model] -= min(part * (1 - 1 / ratio), (ratio - 1) * BEYOND_DOUBT)


@kernel
def _two_tests(z: Floats, r: Floats, emphasis: Floats, extremes: bool) -> tuple[float, float]:
    """Take column z out of the residuals, and test it by the pooled variance and by its own.

    Both are the likelihood ratio of a t test: on all the rows, and on the effective number of rows
    that carry the column. They agree when it weighs all rows alike.
    """
    score, length = _dot(z, r), _dot(z, z)
    slope = score / length
    fourth = before = before_squared = squares = 0.0
    for i in range(len(z)):
        z2, old, new = z[i] * z[i], r[i], r[i] - slope * z[i]
        r[i] = new
        fourth += z2 * z2
        before += z2 * old * old
        before_squared += (z2 * old * old) ** 2
        squares += emphasis[i] * new * new
    pooled = (len(z) - 1.5) * np.log1p(min(score * slope / squares, 1e12))
    carriers, studentised = length * length / fourth, score * score / before
    if extremes:  # then only the residuals' signs are evidence, as their sizes were chosen
        carriers = 3 * before * before / before_squared
    unexplained = 1 - studentised / carriers
    if unexplained < 1e-3 and carriers > 10 and not extremes:
        return pooled, pooled
    return pooled, max(studentised, -(carriers - 1.5) * np.log(max(unexplained, 1e-3)))


@kernel
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def _subtract(a: Floats, b: Floats, times: float) -> None:
    for i in range(len(a)):
        a[i] -= times * b[i]
