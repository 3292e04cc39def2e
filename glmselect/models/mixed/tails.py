"""A mixed model's tests are least squares, which overrates a rare variant in a rare outcome."""

import numpy as np

from glmselect.arrays import Floats
from glmselect.contracts.statistic import Fits
from glmselect.numerics.irls import Design, Regression

#: Below this statistic, the tail is not in question.
IN_THE_TAIL = 4.0
#: Few carriers are mostly of a few families, whose cases cluster more than a linear model allows.
#: They get a t test on their number, which fades as that passes this.
FEW_CARRIERS = 25


def within_likelihood(data: Regression, fits: Fits, statistics: Floats) -> Floats:
    """Each statistic, cut by as much as its score test exceeds its likelihood ratio in `data`."""
    large = np.flatnonzero(statistics > IN_THE_TAIL)
    if not len(large) or fits.plain_columns is None:
        return statistics
    indices, base = fits.indices[large], data.base_fit
    used, places = np.unique(indices[indices >= 0], return_inverse=True)
    plain = np.vstack([np.ones(len(data.y)), fits.plain_columns(used)])
    design = Design(plain, np.column_stack([0 * used, np.arange(1, len(plain))]))
    indices[indices >= 0] = places
    start = np.zeros((len(large), len(base.coef) + indices.shape[1]))
    start[:, : len(base.coef)] = base.coef
    ratios = 2 * (data.fit(design, indices, start, fallback=base)[1] - base.loglik)
    x = data.columns_of(design, indices)
    scores = (x @ base.score)[:, :, None]
    inverses = np.linalg.pinv((x * base.weight) @ x.mT, 1e-12, hermitian=True)
    score_tests = (scores.mT @ inverses @ scores).ravel()
    # A variant may show only once relatives are allowed for, and then neither test says much.
    shares = np.fmin((ratios + 1) / (score_tests + 1), 1.0)
    squares = np.square(fits.eta[large] - fits.regression.base_fit.eta)
    rows = np.square(squares.sum(axis=1)) / np.square(squares).sum(axis=1)  # Kish's formula
    df = rows * (1 + rows / FEW_CARRIERS)
    statistics[large] = np.maximum(df * np.log1p(statistics[large] * shares / df), IN_THE_TAIL)
    return statistics
