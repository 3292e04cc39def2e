"""Whatever the user passed as data, as a Dataset."""

from os import PathLike
from typing import Any

from glmselect.contracts.reader import Reader
from glmselect.data.dataset import Dataset, in_memory
from glmselect.data.files import DataFile
from glmselect.engine.registry import create, registry
from glmselect.errors import InputError, listing


def as_dataset(data: Any) -> Dataset:
    return read_file(DataFile(data)) if isinstance(data, str | PathLike) else in_memory(data)


def read_file(file: DataFile, format: str | Reader | None = None, **options: Any) -> Dataset:
    if format is None:
        reader = create(_recognise(file), options)
    elif isinstance(format, str) and options:
        reader = create(registry().find(Reader.kind, format), options)
    else:
        reader = registry().resolve(Reader, format)
    return reader.read(file)


def _recognise(file: DataFile) -> type[Reader]:
    """The one reader that claims the file. General readers are asked last."""
    readers = {name: entry.component for name, entry in registry().names(Reader.kind).items()}
    for general in (False, True):
        claims = [name for name, r in readers.items() if r.general == general and _claims(r, file)]
        if len(claims) > 1:
            raise InputError(
                f"{file.name} could be read as {listing(claims)}. Choose with the option `format`."
            )
        if claims:
            return readers[claims[0]]
    raise InputError(f"No reader recognises {file.name}.")


def _claims(reader: type[Reader], file: DataFile) -> bool:
    try:
        return reader.recognises(file)
    except InputError:
        return False
