"""The part of the robust statistic that distrusts a column carried by a few noisy rows.

A model's gain is shared among its columns by least squares at its own fit, best column first, so
that the result depends on the model alone. Each column is then tested again with the variance of
the rows that carry it, by a t test on the effective number of those rows.
"""

from statistics import NormalDist

import numpy as np

from glmselect.plugin import Fits, Floats, Models, kernel
from glmselect_builtin.statistics import family_of

#: A column whose second test has this p-value, after allowing for every candidate, is beyond doubt
#: and its discount fades. A huge effect makes its own rows look noisy, and that must not decide
#: among the markers of its locus.
BEYOND_DOUBT = 0.002
#: Rows' worth of evidence lost to estimating a variance from them (Bartlett's correction).
SPENT = 2.0


class Discount:
    """`extremes` says that rows were typed for their large residuals, so only signs count."""

    def __init__(self, models: Models, extremes: bool) -> None:
        self._data, self._extremes = models.regression, extremes
        self._certain = NormalDist().inv_cdf(BEYOND_DOUBT / 2 / max(models.count, 100)) ** 2

    def __call__(self, fits: Fits, gains: Floats) -> Floats:
        data = self._data
        with np.errstate(all="ignore"):
            _, score, weight = data.family.evaluate(data.y, fits.eta)
        _discount(
            gains,
            data.base,
            fits.columns,
            fits.eta - data.base_fit.eta,
            score * data.weights,
            np.maximum(weight * data.weights, 1e-100),
            data.base_fit.weight,
            family_of(data).has_scale,
            self._extremes,
            self._certain,
        )
        return gains


@kernel
def _discount(
    gains: Floats,
    base: Floats,
    columns: Floats,
    shifts: Floats,
    scores: Floats,
    weights: Floats,
    base_weights: Floats,
    has_scale: bool,
    extremes: bool,
    certain: float,
) -> None:
    """Lower `gains` in place. `shifts` is how far each model moves the linear predictor."""
    first, n = base.shape
    size = first + columns.shape[1]
    block, lengths, tests = np.empty((size, n)), np.empty(size), np.empty((size, 4))
    root, left, r, emphasis = np.empty(n), np.empty(n), np.empty(n), np.empty(n)
    for model in range(len(gains)):
        w = weights[model]
        for i in range(n):
            root[i] = np.sqrt(w[i])
            left[i] = scores[model, i] / root[i]
            r[i] = left[i] + root[i] * shifts[model, i]
            emphasis[i] = 1.0 if has_scale else w[i]  # as in the dispersion that scaled the gain
        for j in range(size):
            x, z = base[j] if j < first else columns[model, j - first], block[j]
            for i in range(n):
                z[i] = x[i] * root[i]
            lengths[j] = _dot(z, z)
        taken, total = 0, 0.0
        for step in range(size):
            best, best_gain = -1, 0.0
            start, stop = (step, step + 1) if step < first else (first, size)
            for j in range(start, stop):
                z, length, along = block[j], 0.0, 0.0
                for i in range(n if lengths[j] > 0 else 0):
                    length += z[i] * z[i]
                    along += z[i] * r[i]
                if length > 1e-10 * lengths[j] and along * along >= best_gain * length:
                    best, best_gain = j, along * along / length
            if best < 0:
                continue
            z, lengths[best] = block[best], 0.0
            length = _dot(z, z)
            if step >= first and best_gain > 0:
                tests[taken, 0], tests[taken, 1] = _sign_test(z, r, emphasis)
                x = columns[model, best - first]
                tests[taken, 2] = _noise(z, left, emphasis)
                tests[taken, 3] = np.sqrt(_carriers(x, base_weights) * _carriers(x, w))
                total += tests[taken, 0]
                taken += 1
            _subtract(r, z, _dot(z, r) / length)
            for j in range(size):
                if lengths[j] > 0:
                    _subtract(block[j], z, _dot(block[j], z) / length)
        whole = gains[model]
        for j in range(taken):
            pooled, by_signs, noise, carriers = tests[j, 0], tests[j, 1], tests[j, 2], tests[j, 3]
            part = whole * pooled / total
            kept = part * min(by_signs / pooled, 1.0)
            if carriers < 2 * SPENT:  # the fit has swallowed those rows, so neither test holds
                kept = min(kept, by_signs)
            elif not extremes:
                squared_t = n * np.expm1(min(part / n, 30.0)) / max(noise, 1e-12)
                kept = max(kept, (carriers - SPENT) * np.log1p(squared_t / carriers))
            if 0 < kept < part:
                gains[model] -= (part - kept) * min(max(3 - 2 * kept / certain, 0.0), 1.0)


@kernel
def _sign_test(z: Floats, r: Floats, emphasis: Floats) -> tuple[float, float]:
    """Likelihood ratios for z: by the pooled variance, and if only the signs of r were random."""
    score = _dot(z, r)
    slope = score / _dot(z, z)
    noise = noise_squared = squares = total = 0.0
    for i in range(len(z)):
        share = (z[i] * r[i]) ** 2
        noise += share
        noise_squared += share * share
        squares += emphasis[i] * (r[i] - slope * z[i]) ** 2
        total += emphasis[i]
    pooled = (len(z) - 1.5) * np.log1p(min(score * slope * total / (len(z) * squares), 1e12))
    rows, studentised = 3 * noise * noise / noise_squared, score * score / noise
    return pooled, max(studentised, -(rows - 1.5) * np.log(max(1 - studentised / rows, 1e-3)))


@kernel
def _noise(z: Floats, r: Floats, emphasis: Floats) -> float:
    """The residual variance of z's rows, relative to that of all rows."""
    own = pooled = total = 0.0
    for i in range(len(z)):
        own += (z[i] * r[i]) ** 2
        pooled += emphasis[i] * r[i] * r[i]
        total += emphasis[i]
    return own * total / (_dot(z, z) * pooled)


@kernel
def _carriers(x: Floats, weights: Floats) -> float:
    """The effective number of rows that hold a column's variance (Kish's formula)."""
    total = 0.0
    for i in range(len(x)):
        total += weights[i]
    mean, second, fourth = _dot(x, weights) / total, 0.0, 0.0
    for i in range(len(x)):
        square = (x[i] - mean) ** 2 * weights[i]
        second += square
        fourth += square * square
    return second * second / fourth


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
