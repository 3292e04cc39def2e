"""Noise whose variance follows a candidate or a covariate, log-linearly."""

from typing import NamedTuple

import numpy as np

from glmselect.plugin import Floats, Models, whiten
from glmselect_builtin.penalties import bonferroni
from glmselect_builtin.robust.ranks import mid_ranks, normal_scores_of

#: How often even noise may be taken for uneven, and how many columns its variance may follow.
ALPHA, MOST_COLUMNS = 0.01, 3
#: A squared residual counts for at most this many variances, so that wild rows have no say.
LARGEST_SQUARE = 9.0
#: No row is taken to be more than this many times as precise as the typical one, or as noisy.
MOST_UNEVEN = 100.0
#: A residual that is this many times what a twentieth of them reach is a gross error.
GROSS = 6.0
ROUNDS = 8


class Uneven(NamedTuple):
    precisions: Floats
    #: What the variance follows.
    names: list[str]
    #: The mean's design, with those columns too.
    design: Floats
    #: The evidence that was asked of them, in all.
    cost: float = 0.0


def uneven_noise(models: Models, y: Floats, design: Floats) -> Uneven | None:
    """The rows' precisions, if the sizes of the residuals of y clearly follow some column."""
    data, n = models.regression, len(y)
    found, columns = Uneven(np.ones(n), [], design), np.empty((0, n))
    needed = bonferroni(ALPHA, models.count + len(data.base)) * n / models.observations
    for _ in range(MOST_COLUMNS):
        weights = data.weights * found.precisions
        name, column = _likeliest(models, _ranked_sizes(y, found.design, weights), y, design)
        # The carriers of a rare variant may be far out because it shifts them.
        wider = whiten(np.vstack([found.design[1:], column])).columns
        # A trend in a skewed column cannot be trusted out to its extremes, unlike one in ranks.
        column = _standardised(column if len(np.unique(column)) <= 3 else normal_scores_of(column))
        if len(wider) > n / 2 or (column @ _ranked_sizes(y, wider, weights)) ** 2 < needed * n:
            break
        columns = np.vstack([columns, column])
        names = list(dict.fromkeys([*found.names, name]))
        found = Uneven(
            _precisions(y, wider, data.weights, columns), names, wider, needed * len(columns)
        )
    return found if found.names else None


def without_gross_errors(models: Models, y: Floats, design: Floats) -> Floats | None:
    """Precisions that silence the rows which are far beyond every cluster, or their own group."""
    residuals = _residuals(y, design, models.regression.weights)
    if (groups := models.groups) is not None:
        order, sizes = np.lexsort((residuals, groups)), np.bincount(groups)
        medians = residuals[order[np.cumsum(sizes) - sizes // 2 - 1]]
        residuals = np.where(sizes[groups] > 2, residuals - medians[groups], residuals)
    sizes_of_rows = np.abs(residuals) / (np.quantile(np.abs(residuals), 0.95) or np.inf)
    is_gross = sizes_of_rows > GROSS
    return np.where(is_gross, np.maximum(sizes_of_rows, 1) ** -4.0, 1.0) if is_gross.any() else None


def _likeliest(models: Models, sizes: Floats, y: Floats, design: Floats) -> tuple[str, Floats]:
    """The candidate, the sum of covariates, or the fitted value that the sizes follow most."""
    base, typical = models.regression.base[1:], normal_scores_of(y)
    options = [
        models.most_correlated(sizes),
        ("the covariates", base @ sizes @ base),
        ("the fitted value", design[1:] @ typical @ design[1:]),
    ]
    evidence = [abs(_standardised(normal_scores_of(column)) @ sizes) for _, column in options]
    return options[int(np.argmax(np.round(evidence, 6)))]


def _standardised(values: Floats) -> Floats:
    return (values - values.mean()) / (values.std() or 1.0)


def _residuals(y: Floats, design: Floats, weights: Floats) -> Floats:
    """Standardised residuals of Huber's regression, allowing for each row's leverage."""
    root, tempered = np.sqrt(weights), weights
    for _ in range(ROUNDS):
        solving = np.linalg.pinv((design * tempered) @ design.T, hermitian=True) @ design
        residuals = (y - solving @ (tempered * y) @ design) * root
        leverages = np.minimum((solving * design).sum(axis=0) * tempered, 0.9)
        limit = 3 * np.median(np.abs(residuals)) + 1e-300
        tempered = weights * limit / np.maximum(np.abs(residuals), limit)
    return residuals / np.sqrt(1 - leverages)


def _ranked_sizes(y: Floats, design: Floats, weights: Floats) -> Floats:
    """Standardised scores of the residuals' sizes, which for normal noise are those sizes."""
    from scipy.special import ndtri

    return _standardised(ndtri(0.5 + mid_ranks(np.abs(_residuals(y, design, weights))) / 2))


def _precisions(y: Floats, design: Floats, weights: Floats, columns: Floats) -> Floats:
    """The mean and the variance in turn. The second is a gamma regression of the squares."""
    basis, log_variance = whiten(columns).columns, np.zeros(len(y))
    precisions = np.ones(len(y))
    for _ in range(ROUNDS):
        squares = np.square(_residuals(y, design, weights * precisions))
        squares = np.minimum(squares / (np.quantile(squares, 0.68) + 1e-300), LARGEST_SQUARE)
        log_variance += basis @ (squares / squares.mean() - 1) @ basis / len(y)
        precisions = np.exp(np.median(log_variance) - log_variance)
        precisions = np.clip(precisions, 1 / MOST_UNEVEN, MOST_UNEVEN)
    return precisions / precisions.mean()
