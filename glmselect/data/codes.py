"""Numbers such as -999 that stand for a missing value."""

import numpy as np
import polars as pl

from glmselect.arrays import Floats, Ints

NINES = np.array([99, 999, 9999, 99999, 999999, 99.9, 999.9, 99.99, 999.99, 9999.9])
#: Surveys keep reasons apart, as in -7 for refused and -8 for does not know.
REASONS = np.array([7, 8, 9, 77, 88, 97, 98, 777, 888, 997, 998, 7777, 8888, 9997, 9998])
NEGATIVE = -np.append(NINES, REASONS)
#: A high code lies beyond the other values by this many times their range.
FAR_ABOVE = 3.0
#: With fewer other values than this, as in a few rows to predict, -99 may be a value like any.
LEAST_VALUES = 10
SAMPLED_CELLS = 500_000
_ENDS = frozenset([*NEGATIVE.tolist(), *NINES.tolist()])


def missing_codes(column: pl.Series, certain: bool = True) -> list[float]:
    """The codes among a column's values. Unless `certain`, also high ones that may be real."""
    if not column.dtype.is_numeric() or not _ENDS.intersection([column.min(), column.max()]):
        return []
    values = column.drop_nulls().cast(pl.Float64).to_numpy()
    is_low, is_high = np.isin(values, NEGATIVE), np.isin(values, NINES)
    rest = values[~is_low & ~is_high & np.isfinite(values)]
    low, high = (rest.min(), rest.max()) if len(rest) else (0.0, np.inf)
    codes = []
    for code, count in zip(*np.unique(values[is_low], return_counts=True)):
        # One -9 among positive numbers may be a real value that happens to be the least.
        is_the_only_sign = low >= 0 and (code < -9 or count > 1)
        is_apart = is_the_only_sign or low - code > high - low
        if is_apart and (len(rest) >= LEAST_VALUES or code <= -999):
            codes.append(float(code))
    is_price = len(rest) and np.mean(np.floor(rest) % 10 == 9) > 0.5
    for code, count in zip(*np.unique(values[is_high], return_counts=True)):
        # A value that most rows have is a state of its own, such as "never".
        is_common = count > 1 and len(rest) > max(count, LEAST_VALUES)
        is_likely = is_common and code - high > FAR_ABOVE * (high - low)
        if not is_price and code - high > high - low > 0 and (is_likely or not certain):
            codes.append(float(code))
    return codes


def may_hold_codes(array: Floats) -> Ints:
    """The columns of an array that end in a code, in a sample of the rows if it is large."""
    some = array[:: array.size // SAMPLED_CELLS + 1]
    if not some.size or (some.min() > NEGATIVE.max() and some.max() < NINES.min()):
        return np.empty(0, np.int64)
    least, most = np.fmin.reduce(some, axis=0), np.fmax.reduce(some, axis=0)
    return np.flatnonzero(np.isin(least, NEGATIVE) | np.isin(most, NINES))


def is_coded(column: pl.Series, codes: list[float]) -> pl.Series:
    return column.cast(pl.Float64).is_in(codes).fill_null(False)


def without_codes(column: pl.Series) -> tuple[pl.Series, str]:
    """The column with its codes as missing values, and which they were, as in 'age (-99 in 2)'."""
    codes = missing_codes(column)
    if not codes:
        return column, ""
    counts = (f"{code:g} in {is_coded(column, [code]).sum():,}" for code in codes)
    return column.set(is_coded(column, codes), None), f"{column.name} ({', '.join(counts)})"
