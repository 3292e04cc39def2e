"""Whether a likelihood with heavy tails can be trusted on this response.

If the residuals fall into clusters, it fits one and gives up the rest. A column then gains hugely
by moving its carriers to another cluster, on no more evidence than a chance majority.
"""

import numpy as np

from glmselect.plugin import Design, Family, Floats, Regression
from glmselect_builtin.robust.ranks import normal_scores_of
from glmselect_builtin.statistics import family_of

#: Trial columns have about this chi-square in a test of ranks, which is where findings begin.
RANK_EVIDENCE = 16.0
#: A trustworthy likelihood gives none of them more than this many times as much.
MOST_EXCESS = 1.6
#: The shares of the rows that carry them. With fewer rows, a gain is rightly that of wild values.
SHARES, LEAST_CARRIERS = (0.5, 0.2, 0.07), 8
#: A larger share of the rows than this cannot be errors.
MOST_WILD = 0.05


def fitted_on(family: Family, data: Regression, design: Floats) -> Regression:
    bound = family.for_data(data.y, data.weights)
    return Regression(bound, data.y, data.weights, data.offset, design, tolerance=0.01)


def is_safe(family: Family, data: Regression, design: Floats) -> bool:
    """Scans test beside the base alone, and selections beside the pilot's terms too."""
    fitted = fitted_on(family, data, design)
    if not has_few_wild_rows(fitted, MOST_WILD) or not is_trustworthy(fitted):
        return False
    return len(design) == len(data.base) or is_trustworthy(fitted_on(family, data, data.base))


def has_few_wild_rows(data: Regression, share: float) -> bool:
    wild = family_of(data).wild_rows(data.y, data.base_fit.eta).sum()
    return bool(wild <= max(share * len(data.y), 2))


def is_trustworthy(data: Regression) -> bool:
    """Fit columns whose evidence is known, and see whether they gain much more than that."""
    fit, n = data.base_fit, len(data.y)
    if not fit.converged:
        return False
    family = family_of(data)
    residuals = family.plain_residuals(data.y, fit.eta[None])[0]
    order = np.argsort(residuals, kind="stable")
    scores = normal_scores_of(residuals)[order]
    counts = sorted({max(round(share * n), min(LEAST_CARRIERS, n // 2)) for share in SHARES})
    columns = np.empty((2 * len(counts), n))
    columns[:, order] = [_tilted(sign * scores, count) for count in counts for sign in (-1, 1)]
    columns -= columns.mean(axis=1, keepdims=True)
    own = np.arange(len(columns))
    design = Design(np.vstack([np.ones(n), columns]), np.column_stack([0 * own, own + 1]))
    starts = np.tile(np.append(fit.coef, 0.0), (len(own), 1))
    gains = 2 * (data.fit(design, own[:, None], starts, 0.01, fit)[1] - fit.loglik)
    shares = (
        np.square(columns[:, order] @ scores) / np.square(columns).sum(axis=1) / (scores @ scores)
    )
    by_ranks = -n * np.log1p(-np.minimum(shares, 0.99))
    return bool((gains < MOST_EXCESS * np.maximum(by_ranks, RANK_EVIDENCE / 2)).all())


def _tilted(scores: Floats, count: int) -> Floats:
    """So many carriers, spread evenly but for a lean toward high scores."""
    n = len(scores)
    shift = np.sqrt(min(RANK_EVIDENCE, n / 2) * (1 - count / n) / count)
    chances = np.exp(shift * scores)
    for _ in range(5):
        chances = np.minimum(chances * count / chances.sum(), 1.0)
    return np.diff(np.floor(np.cumsum(chances) + 0.5), prepend=0.0)
