"""The weights and frequencies of the rows. A weight is relative, and a frequency is a count."""

import re
from typing import Any

import numpy as np
import polars as pl

from glmselect.arrays import Floats, Ints, first_true
from glmselect.data.dataset import Dataset
from glmselect.data.values import as_numbers, labels_rows
from glmselect.errors import InputError

#: The most rows, and the most values, that frequencies may stand for.
MOST_ROWS, MOST_VALUES = 20_000_000, 500_000_000
#: An array of fewer columns than this is never taken for markers.
FEW_COLUMNS = 20
FREQUENCY_NAME = re.compile(r"freq\w*", re.IGNORECASE)
COUNT_NAME = re.compile(r"freq\w*|counts?|n|num(ber)?|cases", re.IGNORECASE)


def read_weights(series: pl.Series) -> Floats:
    weights = as_numbers(series)
    _refuse(series, weights, weights < 0, "Weights cannot be negative.")
    return weights


def read_frequencies(series: pl.Series) -> Floats:
    counts = as_numbers(series)
    advice = "Frequencies are whole numbers, none negative. For other numbers, use `weights`."
    _refuse(series, counts, (counts < 0) | (counts % 1 > 0), advice)
    return counts


def _refuse(series: pl.Series, values: Floats, wrong: np.ndarray, advice: str) -> None:
    if (row := first_true(wrong)) is not None:
        raise InputError(f"{series.name!r} is {values[row]:g} in row {row + 1}. {advice}")


def may_stay_counted(data: Dataset, groups: Any, kinship: Any) -> bool:
    """Whether nothing needs the observations one by one, as random effects and filling do."""
    if groups is not None or kinship is not None or data.ids is not None:
        return False
    if any(column.null_count() or labels_rows(column) for column in data.traits.values()):
        return False
    panel = data.panel
    return panel is None or (len(panel.names) < FEW_COLUMNS and not panel.missing_rates.any())


def repeated(data: Dataset, rows: Ints, counts: Floats) -> Ints:
    """Each row's number, as many times as it was seen."""
    total = counts[rows].sum()
    if total > min(MOST_ROWS, MOST_VALUES / len(data.names)):
        raise InputError(
            f"The frequencies add up to {total:,.0f} rows. This analysis needs them one by one, "
            f"and takes up to {MOST_ROWS:,} rows or {MOST_VALUES:,} values."
        )
    return np.repeat(rows, counts[rows].astype(np.int64))


def refuse_counts_as_weights(
    data: Dataset, series: pl.Series, weights: Floats, has_scale: bool
) -> None:
    """As weights, the counts of a contingency table would shrink it to its number of cells.

    A measurement may be the mean of n others, and n is then rightly its weight.
    """
    if (weights % 1).any() or not np.ptp(weights):
        return
    named = (FREQUENCY_NAME if has_scale else COUNT_NAME).fullmatch(series.name)
    if named or (not has_scale and _is_contingency_table(data, series.name)):
        raise InputError(
            f"{series.name!r} seems to count the rows. If so, pass it as `frequencies`: `weights` "
            "are only relative, and add no rows. If they are sampling weights after all, divide "
            "them by their mean."
        )


def _is_contingency_table(data: Dataset, counts: str) -> bool:
    """Whether the rows are distinct, and are most of the combinations of the columns' values."""
    others = [column for name, column in data.traits.items() if name != counts]
    if data.panel is not None or len(others) < 2 or any(c.dtype.is_object() for c in others):
        return False
    cells = np.prod([float(column.n_unique()) for column in others])
    return bool(cells <= 2 * data.n_rows) and pl.DataFrame(others).n_unique() == data.n_rows
