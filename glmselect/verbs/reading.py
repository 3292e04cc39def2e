"""The verb `read`."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from glmselect.contracts.reader import Reader
from glmselect.data.dataset import Dataset
from glmselect.host.loading import EXAMPLE, read_file


def read(
    path: str | PathLike[str] | Sequence[str | PathLike[str]],
    *,
    traits: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
    id: str | None = None,
    sheet: str | None = None,
    format: str | Reader | None = None,
    literal: bool = False,
    **options: Any,
) -> Dataset:
    """Read a table, a cross or a SNP panel. Print the result to see what was assumed.

    Args:
        path: A table, an R/qtl file, an R/qtl2 control file or zip, or a file of variants: .bed,
            PGEN, VCF, BCF, BGEN or HapMap. For a study in several, a list or a pattern with *.
        traits: A file or files of traits and covariates, whose rows are matched by ID.
        id: The column of IDs, if its name does not show it and it is not the first.
        sheet: Which sheet of a workbook to read.
        format: The reader's name, if it should not be recognised from the file.
        literal: Analyse it as it stands, with -999 as a number and every marker in its place.
        options: The reader's options, such as `cross="risib"`, `region="2"` or `missing="-99"`.
    """
    data = read_file(path, format, traits, id, sheet, **options)
    data = Dataset.as_it_stands(data) if literal else data
    where = _absolute(path) if isinstance(path, str | PathLike) else list(map(_absolute, path))
    files = [traits] if isinstance(traits, str | PathLike) else traits or []
    given = {
        "traits": list(map(_absolute, files)),
        "id": id,
        "sheet": sheet,
        "literal": literal,
        "format": format and str(format),
    }
    object.__setattr__(data, "origin", (where, {k: v for k, v in given.items() if v} | options))
    return data


def _absolute(path: str | PathLike[str]) -> str:
    return str(Path(path).expanduser().absolute())


def example() -> Dataset:
    """A simulated backcross whose traits depend on c1m4, c3m6 and the pair c1m4:c4m3."""
    return read(EXAMPLE)
