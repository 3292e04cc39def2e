"""The strongest terms, found greedily, beside which the noise can be seen."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from glmselect.plugin import Fits, Floats, Models, Regression

#: The pilot goes on while terms gain this much, and for at most this many terms.
PILOT_GAIN, PILOT_TERMS = 12.0, 30


class Step(NamedTuple):
    fit: Fits
    #: Its drop beyond the step before, in units of the dispersion between the two.
    gain: float
    #: The dispersion that it leaves.
    left: float


def dispersion(data: Regression, eta: Floats | None = None, columns: int = 0) -> float:
    """The variance of an unrelated column's score, relative to what the family claims for it.

    Unlike Pearson's estimate it never divides by one row's small variance.
    """
    fit = data.base_fit if eta is None else data.state_of(eta, np.empty(0))
    n = len(data.y)
    return max(fit.noise * n / max(n - len(data.base) - columns, 1), 1e-300)


def pilot(models: Models) -> Iterator[Step]:
    data = models.regression
    drop, columns, left = 0.0, 0, dispersion(data)
    least = 1e-12 * left
    for _, fit in zip(range(PILOT_TERMS), models.greedy()):
        width, columns = fit.indices.shape[1] - columns, fit.indices.shape[1]
        after = min(max(dispersion(data, fit.eta[0], columns), least), left)
        # The logarithmic mean, as if the dispersion fell in a straight line.
        mean = (left - after) / np.log(left / after) if after < left * (1 - 1e-9) else left
        gain = (fit.drop.item() - drop) / mean
        if (gain - (width - 1)) / np.sqrt(width) < PILOT_GAIN:
            return
        drop, left = fit.drop.item(), after
        yield Step(fit, gain, left)


def in_dispersions(models: Models, may_fall: bool = False) -> Callable[[Floats], Floats]:
    """The integral of d(drop) / dispersion, with the dispersion met along the greedy path.

    Dividing a model's whole drop by its own dispersion would let a useless term profit by lowering
    the dispersion of the real ones. For least squares this integral is the exact likelihood ratio.
    If it `may_fall`, terms beyond the path go on lowering a dispersion that is over 1.
    """
    data, steps = models.regression, list(pilot(models))
    left = steps[-1].left if steps else dispersion(data)
    drops = [0.0, *(step.fit.drop.item() for step in steps)]
    gains = np.cumsum([0.0, *(step.gain for step in steps)])
    n, last = len(data.y), min(left, max(left / 2, 1.0)) if may_fall else left
    lefts = np.linspace(left, last, 9)[1:] if last < left else np.array([left])
    far = 1e6 * (drops[-1] + left * n)
    knots = np.array(
        [*drops, *(drops[-1] + n * (left - lefts)), drops[-1] + n * (left - last) + far]
    )
    further = gains[-1] + n * np.log(left / lefts)
    levels = np.array([*gains, *further, further[-1] + far / last])
    return lambda drop: np.interp(drop, knots, levels)
