"""What the values in a column mean: numbers, levels, identifiers or nothing."""

import math
import re
import sys
import unicodedata
from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from glmselect.arrays import Floats
from glmselect.errors import InputError, RowError, listing

#: Text that stands for a missing value, in lower case.
MISSING = ("", "na", "n/a", "#n/a", "nan", "<na>", "null", "-", "--", ".", "?", "\u2013", "\u2014")
MAX_LEVELS = 200

_ID_WORD = re.compile(r"(?i:#?[fi]?id|(sample|subject|patient|mouse|animal|row)id|rownames?)")
_ID_ENDING = re.compile(r".*([ _.-](?i:id)|[a-z](ID|Id))|(?i:unnamed: 0)|__index_level_\d+__")
_UNIT = re.compile(
    r"(?i)(u?subj|pt?|participant|person)id|subj|subject|patient|participant|person|individual|animal"
)
_GENOTYPE = re.compile(r"(?i)(([a-z])[/|]?\2 ?)+")
_NUMBER_LIKE = r"^[<>=~(+\-\u2212$€£\s]*[.,]?\d[\d\s.,']*([eE][-+]?\d+)?\s*[-%$€£)]?$"
_DATE = r"^(\d{4}[-./]\d\d?[-./]\d\d?|\d\d?[-./]\d\d?[-./](\d{4}|\d\d))([ T]\d\d?:.*)?$"


def is_identifier(name: str) -> bool:
    """Whether a column's name says that it labels rows."""
    return bool(_ID_WORD.fullmatch(name) or _ID_ENDING.fullmatch(name))


def labels_rows(column: pl.Series) -> bool:
    """Whether a column is an ID. One named "subject" is, unless it has only a few values."""
    if _UNIT.fullmatch(column.name) and not column.dtype.is_object():
        return not column.dtype.is_float() and column.n_unique() > 10
    return is_identifier(column.name)


def as_series(values: Any, name: str) -> pl.Series:
    """A polars, pandas, numpy or plain vector as a series, with null for every missing value."""
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(values, pandas.Series):
        levels = values.cat.categories if values.dtype == "category" else None
        if levels is not None:
            names = [str(level) for level in levels]
            codes = values.cat.codes
            # pandas sorts the levels unless it is told their order, and then they have none.
            sorted_text = names == sorted(names, key=_alphabetical) and _differ_beyond_case(names)
            dtype = pl.Categorical if sorted_text and not values.cat.ordered else pl.Enum(names)
            return pl.Series(name, [names[c] if c >= 0 else None for c in codes], dtype)
        plain = isinstance(values.dtype, np.dtype) and values.dtype.kind in "biufM"
        values = values.to_numpy() if plain else values.to_numpy(object, na_value=None)
    if not isinstance(values, pl.Series):
        array = np.asarray(values, object if np.ma.isMaskedArray(values) else None)
        if np.ma.isMaskedArray(values):
            array = np.where(np.ma.getmaskarray(values), np.array(None), array)
        if array.ndim == 2 and array.shape[1] == 1:
            array = array[:, 0]
        if array.ndim != 1:
            raise InputError(
                f"{name!r} must be a column name or a vector, not shape {array.shape}."
            )
        values = pl.Series(name, array.tolist() if array.dtype == object else array, strict=False)
    return tidy(values.alias(name))


def _differ_beyond_case(names: list[str]) -> bool:
    return len({name.casefold() for name in names}) == len(names)


def _has_nan(series: pl.Series) -> bool:
    return series.dtype.is_float() and math.isnan(series.sum()) and series.is_nan().any()


def is_numeric(series: pl.Series) -> bool:
    return series.dtype.is_numeric() or series.dtype in (pl.Boolean, pl.Null)


def check_name(name: str) -> None:
    if name.startswith("^") and name.endswith("$"):  # polars takes it for a pattern
        raise InputError(f"The name {name!r} may not start with ^ and end with $. Rename it.")


def tidy(series: pl.Series) -> pl.Series:
    """A column with null for every missing value, and numeric if only those made it text."""
    check_name(series.name)
    if series.dtype != pl.String:
        return series.set(series.is_nan(), None) if _has_nan(series) else series
    text = tidy_text(series)
    if text.null_count() == series.null_count() or is_identifier(series.name):
        return text
    numbers = text.cast(pl.Float64, strict=False)
    return numbers if numbers.null_count() == text.null_count() else text


def tidy_text(series: pl.Series) -> pl.Series:
    """Text without stray spaces, with one form of each accent, and with null for missing."""
    text = series.str.strip_chars().str.normalize("NFC")
    # Beside "+", a dash is the other level.
    words = [word for word in MISSING if word != "-" or not (text == "+").any()]
    return text.set(text.str.to_lowercase().is_in(words).fill_null(False), None)


def as_numbers(series: pl.Series) -> Floats:
    """A numeric column as floats with NaN for missing. Refuses text and infinities."""
    numbers = series if series.dtype == pl.Float64 else _parsed(series)
    values = numbers.to_numpy(writable=True)
    if np.isinf(values).any():
        raise infinite(series.name, values)
    return values


def _parsed(series: pl.Series) -> pl.Series:
    if is_numeric(series):
        return series.cast(pl.Float64)
    text = series.cast(pl.String)
    numbers = text.cast(pl.Float64, strict=False)
    unread = numbers.is_null() & text.is_not_null()
    if unread.any():
        row = unread.arg_true()[0]
        raise RowError(
            f"{series.name!r} should be numeric, but",
            row,
            f" holds {text[row]!r}. Correct that value or mark it as NA.",
        )
    return numbers


def infinite(name: str, values: Floats) -> InputError:
    row = int(np.argmax(np.nan_to_num(np.abs(values))))
    return RowError(
        f"{name!r} is {values[row]:g} in", row, ". Correct that value or mark it as missing."
    )


def looks_numeric(series: pl.Series) -> bool:
    """Whether a text column is really a measurement, perhaps with a few odd entries."""
    if series.dtype != pl.String:
        return False
    text = series.drop_nulls()
    like = text.str.contains(_NUMBER_LIKE)
    # A few classes such as "<5" are levels, but one such entry among plain numbers is a slip.
    odd = text.cast(pl.Float64, strict=False).null_count()
    is_slip = 0 < odd <= max(1, len(text) / 50)
    levels = text.n_unique() <= 12 and (odd == len(text) or (like.all() and not is_slip))
    return bool(like.sum() > len(text) / 2 and not levels and not holds_dates(series))


def holds_dates(series: pl.Series) -> bool:
    if series.dtype != pl.String:
        return series.dtype.is_temporal()
    text = series.drop_nulls().head(1000)
    return bool(text.str.contains(_DATE).sum() > len(text) / 2)


def as_levels(series: pl.Series) -> tuple[pl.Series, tuple[str, ...]]:
    """A column as text, and its levels in order. Spellings that differ only in case are merged."""
    if is_numeric(series):
        values = series.drop_nulls().unique().sort().to_list()
        names = {value: spell(value) for value in values}
        text = pl.Series(series.name, [names.get(value) for value in series], pl.String)
        return text, tuple(names.values())
    text = series.cast(pl.String).str.normalize("NFC")
    counts: Counter[str] = Counter(dict(text.drop_nulls().alias("level").value_counts().rows()))
    if isinstance(series.dtype, pl.Enum):
        declared = series.dtype.categories.str.normalize("NFC").unique(maintain_order=True)
        return text, tuple(level for level in declared if level in counts)
    usual = _usual_spellings(counts)
    merged = text.replace(usual) if usual else text
    return merged, tuple(sorted(counts.keys() - usual.keys(), key=_alphabetical))


def _usual_spellings(counts: Counter[str]) -> dict[str, str]:
    """The commonest spelling of each level that has several. In AA, Aa and aa, case matters."""
    usual: dict[str, str] = {}
    for level in sorted(counts, key=lambda level: (-counts[level], level)):
        usual.setdefault(level if _GENOTYPE.fullmatch(level) else level.casefold(), level)
    if len(usual) == 1:
        return {}
    return {level: usual[level.casefold()] for level in counts.keys() - usual.values()}


def merged_spellings(series: pl.Series) -> list[str]:
    """Which levels of a text column are read as which others, in words."""
    if series.n_unique() > 2 * MAX_LEVELS:
        return []
    usual = _usual_spellings(
        Counter(dict(series.drop_nulls().alias("level").value_counts().rows()))
    )
    return [f"{level!r} is read as {usual[level]!r}" for level in sorted(usual)]


def _alphabetical(level: str) -> tuple[str, str]:
    return level.casefold(), level


def spell(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def level_numbers(series: pl.Series, levels: tuple[str, ...]) -> Floats:
    """Each row's place among `levels`, NaN if missing. Refuses any other level."""
    text, present = as_levels(series)
    composed = [unicodedata.normalize("NFC", level) for level in levels]
    places = {level.casefold(): place for place, level in enumerate(composed)}
    places |= {level: place for place, level in enumerate(composed)}
    found = {level: places.get(level, places.get(level.casefold())) for level in present}
    for level, place in found.items():
        if place is None:
            row = (text == level).arg_true()[0] + 1
            raise InputError(
                f"{series.name!r} has the level {level!r} in row {row}, "
                f"which the model has not seen. It knows: {listing(levels)}."
            )
    return text.replace_strict(found, default=None, return_dtype=pl.Float64).to_numpy()
