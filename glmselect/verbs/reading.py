"""The verb `read`."""

from os import PathLike
from typing import Any

from glmselect.contracts.reader import Reader
from glmselect.data.dataset import Dataset
from glmselect.data.files import DataFile
from glmselect.engine.loading import read_file


def read(
    path: str | PathLike[str], *, format: str | Reader | None = None, **options: Any
) -> Dataset:
    """Read a table or a cross. Print the result to see what was assumed.

    Args:
        path: The file.
        format: The reader's name, if it should not be recognised from the file.
        options: The reader's options, such as `cross="risib"`, `decimal=","` or `missing="-99"`.
    """
    return read_file(DataFile(path), format, **options)
