"""In few rows, a marker that sorts two clusters of a measurement is no rare event.

The t test takes the noise to be normal, which so few rows cannot refute. Shuffling them shows what
a gain is really worth.
"""

from collections.abc import Callable

import numpy as np

from glmselect.plugin import Floats, Models, whiten
from glmselect_builtin.robust.scales import Bent

#: With more rows than this, the t test is as good as a permutation test where findings begin.
MOST_ROWS = 60
SHUFFLES, MOST_COLUMNS = 400, 2000
#: The tail is measured from this chance down, until it rests on this many shuffled tests.
FIRST_CHANCE, FEWEST = 0.01, 8
#: A family with heavy tails gives no more say to a residual of over this many median ones.
FARTHEST = 5.0


def by_shuffling(models: Models) -> Callable[[Floats], Floats] | None:
    """From a statistic to the chi-square with its chance in shuffled rows, if that is smaller."""
    from scipy.special import chdtri

    data = models.regression
    if len(data.y) > MOST_ROWS:
        return None
    statistics = -np.sort(-_largest_shuffled(models))
    total = len(statistics) / FIRST_CHANCE
    if len(statistics) < 2 * FEWEST:
        return None
    ranks = np.unique(np.geomspace(FEWEST, len(statistics), 12).astype(int))[::-1]
    knots = np.concatenate([[0.0], statistics[ranks - 1]])
    levels = np.concatenate([[0.0], chdtri(1, ranks / total)])
    # What has been taken off stays off, so that later terms keep the whole of their own gains.
    lost = np.maximum.accumulate(np.maximum(knots - levels, 0.0))
    # Between knots some gain must be left, or models could not be told apart.
    lost = np.concatenate([[0.0], np.cumsum(np.minimum(np.diff(lost), 0.98 * np.diff(knots)))])
    if not lost.any():
        return None
    return lambda statistic: statistic - np.interp(statistic, knots, lost)


def _largest_shuffled(models: Models) -> Floats:
    """The largest hundredth of the least-squares statistics of candidates on shuffled residuals."""
    data, root = models.regression, np.sqrt(models.regression.weights)
    values = data.family.link(data.y) if isinstance(data.family, Bent) else data.y
    order = np.argsort(values, kind="stable")  # so that the order of the rows does not matter
    base = whiten((data.base * root)[:, order], intercept=False).columns

    def beyond_base(rows: Floats) -> Floats:
        rows = rows - rows @ base.T @ base / len(order)
        lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
        return rows / np.where(lengths > 1e-9 * lengths.max(), lengths, np.inf)

    residuals = beyond_base(((values - data.offset) * root)[order])
    if data.redescending:
        residuals -= np.median(residuals)
        limit = FARTHEST * np.median(np.abs(residuals)) or np.inf
        residuals = np.clip(residuals, -limit, limit)
    shuffled = np.random.default_rng(0).permuted(np.tile(residuals, (SHUFFLES, 1)), axis=1)
    columns = beyond_base((models.some_columns(MOST_COLUMNS) * root)[:, order])
    shares = np.square(
        columns.astype(np.float32) @ beyond_base(shuffled).astype(np.float32).T
    ).ravel()
    first = len(shares) - int(FIRST_CHANCE * len(shares))
    largest = np.partition(shares, first - 1)[first:].astype(float)
    return -(len(order) - len(base) - 1.5) * np.log1p(-np.minimum(largest, 1 - 1e-6))
