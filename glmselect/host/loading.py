"""Whatever the user passed as data, as a Dataset."""

import re
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from glmselect.contracts.reader import Reader
from glmselect.data.dataset import Dataset, in_memory
from glmselect.data.files import DataFile
from glmselect.errors import InputError, listing, refuse_repeats
from glmselect.host.registry import create, registry

EXAMPLE = Path(__file__).parent.parent / "examples" / "backcross.csv"
#: What a zip archive of several files is opened by.
LEADING_SUFFIXES = (".yaml", ".yml", ".json", ".bed", ".pgen")


def as_dataset(data: Any) -> Dataset:
    return as_given(data).as_analysed


def as_given(data: Any) -> Dataset:
    listed = data if isinstance(data, list | tuple) and data else [data]
    is_of_files = all(isinstance(each, str | PathLike) for each in listed)
    return read_file(data) if is_of_files else in_memory(data)


def read_file(
    path: str | PathLike[str] | Sequence[str | PathLike[str]],
    format: str | Reader | None = None,
    traits: Any = None,
    id: str | None = None,
    sheet: str | None = None,
    **options: Any,
) -> Dataset:
    file, *parts = _files(path)
    if file.suffix == ".zip":
        file = file.unzipped(*LEADING_SUFFIXES)
    paths = [traits] if isinstance(traits, str | PathLike) else traits
    if paths is None:
        paths = []
    if not isinstance(paths, list | tuple) or not all(isinstance(p, str | PathLike) for p in paths):
        raise InputError("`traits` takes a file or a list of files. For a frame, use `data.join`.")
    file.traits, file.id = tuple(map(DataFile, paths)), id
    for each in (file, *file.traits):
        each.sheet = sheet
    if format is None:
        reader = create(_recognise(file), options)
    elif isinstance(format, str) and options:
        reader = create(registry().find(Reader.kind, format), options)
    else:
        reader = registry().resolve(Reader, format)
    file.parts = tuple(parts)
    if parts and not (reader.joins_parts and all(_claims(type(reader), part) for part in parts)):
        raise InputError(
            "Several files can be read together only if they hold variants, in one format. Name "
            "files of traits in the option `traits`."
        )
    data: Dataset = reader.read(file).with_sex_chromosomes()
    for each in () if reader.joins_traits else file.traits:
        data = data.join(read_file(each.path, id=id, sheet=sheet), id)
    sources = tuple(source for each in (file, *parts, *file.traits) for source in each.sources)
    return replace(data, sources=sources)


def _files(paths: Any) -> list[DataFile]:
    """Those that are listed, or that match a pattern such as chr*.vcf.gz."""
    files: list[DataFile] = []
    for path in paths if isinstance(paths, list | tuple) else [paths]:
        file = DataFile(path)
        if not file.path.exists() and file.name:
            # PLINK names its files by their common prefix.
            named = [Path(f"{file.path}{suffix}") for suffix in (".bed", ".pgen")]
            found = [each for each in named if each.exists()][:1]
            found = found or sorted(file.path.parent.glob(file.name), key=_with_numbers)
            files += map(DataFile, found or [path])
        else:
            files.append(file)
    if not files:
        raise InputError("Name a file to read.")
    refuse_repeats((str(file.path.resolve()) for file in files), "files")
    return files


def _with_numbers(path: Path) -> list[str]:
    """A key by which chr2 comes before chr10."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name)]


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
