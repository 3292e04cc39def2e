"""Numbers such as -999 that stand for a missing value."""

import numpy as np
import polars as pl

from glmselect.arrays import Floats, Ints

NINES = np.array([99, 999, 9999, 99999, 999999, 99.9, 999.9, 99.99, 999.99, 9999.9])
#: Surveys keep reasons apart, as in 77 for refused and 88 for does not know.
REASONS = np.array([77, 88, 97, 98, 777, 888, 997, 998, 7777, 8888, 9997, 9998])
POSITIVE = np.append(NINES, REASONS)
NEGATIVE = -np.append(POSITIVE, [7, 8, 9])
#: These are codes only in a column that is otherwise positive, so that 0 is passed over.
SMALL = np.array([-1, -2, -3])
#: A high code lies beyond the other values by this many times their range.
FAR_ABOVE = 3.0
#: With fewer other values than this, as in a few rows to predict, -99 may be a value like any.
LEAST_VALUES = 10
SAMPLED_CELLS = 500_000
_LOW_ENDS, _HIGH_ENDS = set(np.append(NEGATIVE, SMALL).tolist()), set(POSITIVE.tolist())


def missing_codes(column: pl.Series, certain: bool = True) -> list[float]:
    """The codes among a column's values. Unless `certain`, also those that may be real."""
    if not column.dtype.is_numeric():
        return []
    least = column.min()
    if least not in _LOW_ENDS and column.max() not in _HIGH_ENDS and (certain or least != 0):
        return []
    values = column.drop_nulls().cast(pl.Float64).to_numpy()
    values = values[np.isfinite(values)]
    rest = values[~np.isin(values, [*NEGATIVE, *POSITIVE])]
    codes = [*_negative(values, rest), *_small(rest), *_high(values, rest, certain)]
    return codes if certain else [*codes, *_zero(rest)]


def _negative(values: Floats, rest: Floats) -> list[float]:
    if _small(rest):
        rest = rest[rest > 0]
    low, high = (rest.min(), rest.max()) if len(rest) else (0.0, np.inf)
    codes = []
    for code, count in zip(*np.unique(values[np.isin(values, NEGATIVE)], return_counts=True)):
        # One -9 among positive numbers may be a real value that happens to be the least.
        is_the_only_sign = low >= 0 and (code < -9 or count > 1)
        is_apart = is_the_only_sign or low - code > high - low
        if is_apart and (len(rest) >= LEAST_VALUES or code <= -999):
            codes.append(float(code))
    return codes


def _small(rest: Floats) -> list[float]:
    """A scale such as -2, -1, 1, 2 also passes over 0, but reaches about as far on both sides."""
    others, positive = rest[rest <= 0], rest[rest > 0]
    if len(others) < 2 or len(positive) < max(3 * len(others), 3 * LEAST_VALUES):
        return []
    is_code = np.isin(others, SMALL).all() and positive.min() >= 1 and positive.max() > 3
    return np.unique(others).tolist() if is_code else []


def _high(values: Floats, rest: Floats, certain: bool) -> list[float]:
    rest = rest[rest >= 0] if _small(rest) else rest
    if not len(rest) or not (span := np.ptp(rest)) or np.mean(np.floor(rest) % 10 == 9) > 0.5:
        return []  # prices end in 9 too
    high = values[np.isin(values, POSITIVE)]
    gaps = high - rest.max()
    if not certain and np.isin(high[gaps > span], NINES).any():
        return np.unique(high[gaps > span]).tolist()
    high = high[gaps > FAR_ABOVE * span]
    # A value that most rows have is a state of its own, such as "never".
    is_code = len(high) > 1 and len(rest) > max(len(high), LEAST_VALUES)
    return np.unique(high).tolist() if is_code else []


def _zero(rest: Floats) -> list[float]:
    """Zeros that lie well below a measurement's other values, as for a blood pressure."""
    positive = rest[rest > 0]
    if (rest == 0).sum() < 2 or rest.min() < 0 or len(np.unique(positive)) < 20:
        return []
    lower, median = np.quantile(positive, [0.16, 0.5])
    spread, step = median - lower, np.median(np.diff(np.unique(positive)))
    return [0.0] if median > 2.5 * spread and positive.min() > max(spread / 2, 3 * step) else []


def may_hold_codes(array: Floats) -> Ints:
    """The columns of an array that end in a code, in a sample of the rows if it is large."""
    some = array[:: array.size // SAMPLED_CELLS + 1]
    if not some.size or (some.min() > SMALL.max() and some.max() < POSITIVE.min()):
        return np.empty(0, np.int64)
    ends = zip(np.fmin.reduce(some, axis=0).tolist(), np.fmax.reduce(some, axis=0).tolist())
    # Genotypes of -1, 0 and 1 are spared.
    may_hold = (
        most in _HIGH_ENDS or (least in _LOW_ENDS and max(-least, most) > 3) for least, most in ends
    )
    return np.flatnonzero(np.fromiter(may_hold, bool))


def is_coded(column: pl.Series, codes: list[float]) -> pl.Series:
    return column.cast(pl.Float64).is_in(codes).fill_null(False)


def without_codes(column: pl.Series) -> tuple[pl.Series, str]:
    """The column with its codes as missing values, and which they were, as in 'age (-99 in 2)'."""
    codes = missing_codes(column)
    if not codes:
        return column, ""
    counts = (f"{code:g} in {is_coded(column, [code]).sum():,}" for code in codes)
    return column.set(is_coded(column, codes), None), f"{column.name} ({', '.join(counts)})"
