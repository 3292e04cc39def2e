"""PLINK's .bim, which lists the variants, and its way of cutting lines into fields."""

import re
from collections.abc import Sequence

import polars as pl

from glmselect.plugin import (
    PLINK_NAMES,
    CallsBySex,
    DataFile,
    GeneticMap,
    InputError,
    counted,
    short_name,
)


def fields(file: DataFile, counts: Sequence[int] = (6,)) -> pl.DataFrame:
    """The first six columns as text, or as many fewer as `counts` allows."""
    content = file.content.removeprefix(b"\xef\xbb\xbf").strip()
    if any(gap in content for gap in (b" ", b"\r", b"\t\t", b"\t\n", b"\n\t", b"\n\n")):
        content = re.sub(rb"[ \t]+", b"\t", re.sub(rb"[ \t]*[\r\n]\s*", b"\n", content))
    try:
        table = pl.read_csv(
            content,
            has_header=False,
            separator="\t",
            infer_schema=False,
            quote_char=None,
            truncate_ragged_lines=content.partition(b"\n")[0].count(b"\t") >= 5,
        )[:, :6]
    except (pl.exceptions.PolarsError, OSError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{file.name} needs six fields on every line ({cause}).") from None
    short = table[:, -1].is_null() | (table.width not in counts)
    if short.any():
        raise InputError(f"Line {short.arg_true()[0] + 1} of {file.name} does not have six fields.")
    return table


def read_variants(file: DataFile) -> pl.DataFrame:
    table = fields(file, (5, 6))
    table = table[:, [0, 1, -3, -2, -1]]  # the distance in cM may be left out
    table.columns = ["chromosome", "name", "bp", "counted", "other"]
    positions = table["bp"].cast(pl.Float64, strict=False)
    unread = (~(positions.abs() < 2**62)).fill_null(True)
    if unread.any():
        row = unread.arg_true()[0]
        raise InputError(f"Line {row + 1} of {file.name} has the position {table['bp'][row]!r}.")
    return table.with_columns(position=positions.cast(pl.Int64, strict=False)).drop("bp")


def with_own_names(table: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    name = pl.col("name")
    if table["name"].n_unique() < table.height or (table["name"] == ".").any():
        unclear = name.is_duplicated() | (name == ".")
        count = table.select(unclear.sum()).item()
        place = pl.concat_str(_short_names(table), "position", separator=":")
        alleles = pl.concat_str(
            pl.min_horizontal("counted", "other"),
            pl.max_horizontal("counted", "other"),
            separator=":",
        )
        table = table.with_columns(name=pl.when(unclear).then(place).otherwise(name))
        for ending in (alleles, name.cum_count().over("name").cast(pl.String)):
            table = table.with_columns(
                name=pl.when(name.is_duplicated()).then(name + ":" + ending).otherwise(name)
            )
        notes.append(
            f"Named {counted(count, 'variant')} by position, for want of a name of its own."
        )
    return table


def _short_names(table: pl.DataFrame) -> pl.Series:
    spellings = table["chromosome"].unique()
    return table["chromosome"].replace(spellings, [short_name(name) for name in spellings])


def map_of(table: pl.DataFrame) -> GeneticMap:
    """With one name for each chromosome, but PLINK's numbers still as they stand."""
    return GeneticMap.of(_short_names(table), table["position"].to_numpy().astype(float), "bp")


def with_human_names(genetic_map: GeneticMap, calls: CallsBySex | None) -> GeneticMap:
    """23 is X, as for PLINK, unless the species has more chromosomes or males have two of it."""
    names = genetic_map.groups.keys()
    has_more = any(name.isdecimal() and int(name) > 26 for name in names)
    if has_more or not names & PLINK_NAMES.keys():
        return genetic_map
    if calls and "23" in calls.paired and ("X" not in names or "X" in calls.like_x):
        return genetic_map
    if calls and calls.like_x - {"X", "23"}:
        return genetic_map
    renamed = pl.Series(genetic_map.chromosomes).replace(PLINK_NAMES)
    return GeneticMap.of(renamed, genetic_map.positions, "bp")
