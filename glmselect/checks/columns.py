"""A table's columns, each on its own: IDs, codes, categories, outliers and piles at a limit."""

import re
from collections.abc import Sequence
from math import log, sqrt

import numpy as np
import polars as pl

from glmselect.arrays import Flags, Floats
from glmselect.checks.findings import Findings
from glmselect.data import values
from glmselect.data.codes import is_coded, missing_codes
from glmselect.errors import RowError, counted, listing

#: Quantiles and piles are judged from about so many rows, and from no fewer than so many.
SAMPLE, LEAST_ROWS = 4000, 15
#: A pile has this share of the rows, and this many times as many as any value near it.
PILE, TALLER = 0.02, 4.0
MOST_CATEGORIES = 30
CATEGORY = re.compile(
    r"(?i)(.*[ _.])?(race|ethnicity|site|cent(er|re)|region|state|country|county|district|batch"
    r"|plate|cage|clinic|hospital|school|type|code|zip|category|strain|breed|religion|occupation"
    r"|marital|colou?r|block|ward|diet|treatment|group|arm)"
)


def check_ids(findings: Findings, columns: Sequence[pl.Series]) -> None:
    for column in columns:
        known = column.drop_nulls()
        if column.name != "FID" and known.n_unique() < len(known):
            repeats = known.filter(known.is_duplicated()).unique(maintain_order=True)
            rows = column.is_in(repeats.implode()).arg_true().to_numpy()
            findings.add(
                "repeated_id",
                column.name,
                f"It repeats {counted(len(repeats), 'ID')}, in {findings.labels(rows)}. If those "
                "are repeated measures, the verbs allow for them. If not, correct the IDs.",
            )


def check_codes(findings: Findings, column: pl.Series) -> pl.Series:
    """Returns the column without them, so that they are not reported again as outliers."""
    if values.looks_numeric(column):
        try:
            values.as_numbers(column)
        except RowError as error:
            findings.add("text", column.name, str(error))
    if findings.data.literal or not (codes := missing_codes(column, certain=False)):
        return column
    is_code, listed = is_coded(column, codes).to_numpy(), listing(f"{c:g}" for c in codes)
    cure = "If that stands for a missing value, mark it as one: the verbs take it for real."
    if codes == missing_codes(column):
        cure = "The verbs take that for a missing value."
    where = findings.labels(np.flatnonzero(is_code))
    findings.add("missing_code", column.name, f"It is {listed} in {where}. {cure}")
    findings.draw(column.name, ("Row", column.name), column.to_numpy(), is_code)
    return column.set(pl.Series(is_code), None)


def check_numbers(findings: Findings, names: Sequence[str], block: Floats, tests: int) -> None:
    """`block` is columns x rows, of `tests` columns in all."""
    ordered = np.sort(block[:, :: block.shape[1] // SAMPLE + 1], axis=1)
    known = np.count_nonzero(ordered == ordered, axis=1)

    def quantile(share: float) -> Floats:
        return ordered[np.arange(len(block)), (share * np.maximum(known - 1, 0)).astype(np.int64)]

    low, high = _limits(quantile(0.1), quantile(0.5), quantile(0.9), known, tests * block.shape[1])
    least, most = np.fmin.reduce(block, axis=1), np.fmax.reduce(block, axis=1)
    # In a column of few values, such as counts that are mostly 0, a rare one is no outlier.
    distinct = 1 + np.count_nonzero(ordered[:, 1:] > ordered[:, :-1], axis=1)
    is_judged = (known >= LEAST_ROWS) & (quantile(0.1) < quantile(0.5)) & (distinct > 5)
    is_judged &= quantile(0.5) < quantile(0.9)
    for place in np.flatnonzero(is_judged & ((least < low) | (most > high))).tolist():
        is_out = (block[place] < low[place]) | (block[place] > high[place])
        _report_outliers(findings, names[place], block[place], is_out)
    has_pile = (quantile(0.0) == quantile(PILE)) | (quantile(1 - PILE) == quantile(1.0))
    for place in np.flatnonzero(has_pile & (distinct > 10)).tolist():
        _check_piles(findings, names[place], block[place], ordered[place, : known[place]])
    is_few = (distinct > 2) & (distinct <= np.minimum(MOST_CATEGORIES, known / 4))
    for place in np.flatnonzero(is_few).tolist():
        if CATEGORY.fullmatch(names[place]):
            _check_category(findings, names[place], np.unique(ordered[place, : known[place]]))


def _limits(
    lower: Floats, median: Floats, upper: Floats, known: Floats, count: int
) -> tuple[Floats, Floats]:
    """An outlier is far out for normal values and, if they are positive, for lognormal ones too."""
    errors = (sqrt(2 * log(count + 1)) + 1.5) * (1 + 30 / np.maximum(known, 1))
    reach = errors / 1.28
    low, high = median - reach * (median - lower), median + reach * (upper - median)
    half = (upper - lower) / 2
    low, high = np.minimum(low, median - reach * half), np.maximum(high, median + reach * half)
    is_positive = (lower >= 0) & (median > 0)
    with np.errstate(all="ignore"):
        if_lognormal = median * (upper / median) ** reach
    return low, np.where(is_positive, np.maximum(high, if_lognormal), high)


def _report_outliers(findings: Findings, name: str, column: Floats, is_out: Flags) -> None:
    if name in findings.figures:  # those are its codes
        return
    rows, rest = np.flatnonzero(is_out), column[~is_out]
    findings.add(
        "outlier",
        name,
        f"It is {listing(f'{value:g}' for value in column[rows[:6]])} in {findings.labels(rows)}, "
        f"and from {np.nanmin(rest):.4g} to {np.nanmax(rest):.4g} in the others. Check for a "
        "typing error or another unit, and correct it or mark it as missing.",
    )
    findings.draw(name, ("Row", name), column, is_out)


def _check_piles(findings: Findings, name: str, column: Floats, ordered: Floats) -> None:
    levels, counts = np.unique(ordered, return_counts=True)
    for end, near, side in ((0, counts[1:4], "lowest"), (-1, counts[-4:-1], "highest")):
        tallest = near.max()
        # Many amounts are often just 0, which matters only in a response.
        matters = levels[end] != 0 or name == findings.response
        if matters and counts[end] > TALLER * tallest + 3 * sqrt(TALLER * tallest):
            is_piled = column == levels[end]
            cure = "If that is a limit of detection, the true values lie beyond it."
            if end:
                cure = "If that is a cap, the true values lie beyond it. If it is the end of "
                cure += "follow-up, analyse a survival time, with the option `status`."
            message = f"{is_piled.sum():,} of its values are piled at {levels[end]:g}, its {side}."
            findings.add("limit", name, f"{message} {cure}")
            findings.draw(name, ("Row", name), column, is_piled)


def _check_category(findings: Findings, name: str, levels: Floats) -> None:
    """A column such as `school` that runs on from 0 is a count of years, and no label."""
    if not (levels % 1).any() and (levels[0] > 0 or len(levels) <= 4):
        report_category(findings, name, levels, "and is named like a label")


def report_category(findings: Findings, name: str, levels: Floats, reason: str) -> None:
    if not any(each[:2] == ("category", name) for each in findings.found):
        findings.add(
            "category",
            name,
            f"It has the values {listing(f'{level:g}' for level in levels)}, {reason}. If they are "
            "categories, list it in `categorical`.",
        )
