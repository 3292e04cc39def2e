"""Tables for other programs."""

import gzip
import io
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from glmselect.data.writing import replacing
from glmselect.errors import InputError, refuse_unknown
from glmselect.storage.summaries import as_gwas_ssf

SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
#: Text that a spreadsheet would run. A lone sign or a signed number is only text or a number.
FORMULA = r"^\s*([=@]|[-+][\d.\s]*[^\d.\s])"


def check_suffix(path: str | PathLike[str], format: str | None = None) -> str:
    suffix = Path(Path(path).name.lower().removesuffix(".gz")).suffix
    if format is not None:
        refuse_unknown("format", [format], ["gwas-ssf"])
        if suffix not in (".tsv", ".txt"):
            raise InputError(f"GWAS-SSF is written as .tsv or .tsv.gz, and {path} is neither.")
    if suffix not in (*SEPARATORS, ".parquet"):
        raise InputError(f"A table's file must end in .csv, .tsv or .parquet, and {path} does not.")
    return suffix


def export(table: Any, path: str | PathLike[str], format: str | None = None) -> None:
    """Write a table, or a result's `table`, as .csv, .tsv or .parquet. Text may end in .gz too.

    In text files, lists are joined by "; ", and text that a spreadsheet would take for a formula
    gets an apostrophe in front. Parquet keeps everything as it is.

    With `format="gwas-ssf"`, a scan of SNPs is written in the GWAS Catalog's standard.
    """
    frame, suffix = getattr(table, "table", table), check_suffix(path, format)
    if not isinstance(frame, pl.DataFrame):
        raise InputError(f"There is no table to export in {type(table).__name__}.")
    # polars would hide the cause of a failed write, such as a full disk, in an error of its own.
    if suffix == ".parquet":
        frame.write_parquet(buffer := io.BytesIO())
        content = buffer.getvalue()
    elif format is None:
        content = as_csv(frame, SEPARATORS[suffix]).encode()
    else:
        content = as_csv(as_gwas_ssf(frame), "\t", "#NA").encode()
    is_zipped = Path(path).suffix.lower() == ".gz"
    with replacing(path) as stream:
        stream.write(gzip.compress(content, 4) if is_zipped else content)


def as_csv(frame: pl.DataFrame, separator: str = ",", gap: str = "") -> str:
    names = _inert(pl.Series(frame.columns, dtype=pl.String))
    columns = [_inert(column).alias(name) for column, name in zip(frame.get_columns(), names)]
    return pl.DataFrame(columns).write_csv(separator=separator, null_value=gap)


def _inert(column: pl.Series) -> pl.Series:
    if column.dtype == pl.List:
        column = column.cast(pl.List(pl.String)).list.join("; ")
    if column.dtype not in (pl.String, pl.Enum, pl.Categorical):
        return column
    text = column.cast(pl.String)
    return ("'" + text).zip_with(text.str.contains(FORMULA).fill_null(False), text)
