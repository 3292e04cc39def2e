"""A kinship matrix and its IDs, from an array, a frame or a file as other programs write it."""

from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from glmselect.arrays import Floats
from glmselect.data import values
from glmselect.data.dataset import as_matrix, as_text
from glmselect.data.files import DataFile
from glmselect.errors import InputError, listing
from glmselect.sources.sparse import is_sparse

AS_A_SQUARE = "A kinship must be a whole square of text, as from PLINK's --make-rel square."


class Labelled(NamedTuple):
    matrix: Floats
    ids: list[str] | None = None


def labelled_matrix(kinship: Any) -> Labelled:
    if isinstance(kinship, str | PathLike):
        return _read(DataFile(kinship))
    if not hasattr(kinship, "columns"):
        dense = kinship.toarray() if is_sparse(kinship) else kinship
        try:
            return Labelled(as_matrix(dense))
        except InputError:
            raise InputError(
                "`kinship` takes a square array of numbers, a frame or a file."
            ) from None
    across, down = [values.spell(name) for name in kinship.columns], None
    if len(across) == len(kinship) + 1:  # the first column holds the IDs
        first, *rest = kinship.columns
        down, across = as_text(values.as_series(kinship[first], "id")).to_list(), across[1:]
        kinship = kinship[rest]
    elif not isinstance(kinship, pl.DataFrame) and list(kinship.index) != [*range(len(kinship))]:
        down = [values.spell(name) for name in kinship.index]
    return _in_one_order(labelled_matrix(kinship.to_numpy()).matrix, across, down)


def _in_one_order(matrix: Floats, across: list[str], down: list[str] | None) -> Labelled:
    count = len(across)
    if across in ([f"V{n + 1}" for n in range(count)], [f"column_{n}" for n in range(count)]):
        is_numbered = down == [str(n + 1) for n in range(count)]  # as R and polars do unasked
        return Labelled(matrix, None if is_numbered else down)
    if down and across == [str(n) for n in range(count)] and set(down) != set(across):
        return Labelled(matrix, down)  # pandas numbered the columns
    if down is None or down == across or len(down) != len(across):
        return Labelled(matrix, across)
    if [f"X{id}" if id[:1].isdigit() else id for id in down] == across:  # as R renames columns
        return Labelled(matrix, down)
    if odd := sorted(set(across).symmetric_difference(down)):
        raise InputError(f"The kinship's rows and columns have other IDs: {listing(odd, 4)}.")
    place_of = {id: place for place, id in enumerate(across)}
    return Labelled(matrix[:, [place_of[id] for id in down]], down)


def _read(file: DataFile) -> Labelled:
    """A table with IDs along its top, or bare numbers with any IDs in a file `<name>.id`."""
    if file.suffix == ".npy":
        with file.open() as stream:
            return labelled_matrix(np.load(stream, allow_pickle=False))
    try:
        grid = file.grid
    except InputError as error:
        raise InputError(f"{error} {AS_A_SQUARE}") from None
    has_header = np.isnan(grid.part(slice(1), slice(1, None)).numbers()).any()
    if grid.width == grid.height + 1 and not has_header:  # the IDs are down the side alone
        ids = grid.part(columns=slice(1)).cells.to_list()
        return Labelled(grid.part(columns=slice(1, None)).numbers(), ids)
    if grid.height == grid.width and not np.isnan(grid.part(slice(1)).numbers()).any():
        beside = file.beside(file.name + ".id")
        if not beside.path.exists():
            return Labelled(grid.numbers())
        lines = [line.split() for line in beside.lines() if line.strip() and line[0] != "#"]
        if len(lines) != grid.height:
            raise InputError(f"{beside.name} has {len(lines):,} IDs for {grid.height:,} rows.")
        return Labelled(grid.numbers(), [line[-1] for line in lines])
    if grid.height not in (grid.width, grid.width + 1):
        raise InputError(f"{file.name} is {grid.height:,} x {grid.width:,} cells. {AS_A_SQUARE}")
    top, body = grid.row(0), grid.part(slice(1, None))
    if grid.height > grid.width:
        return _in_one_order(body.numbers(), top, None)
    across = top[1:] if top[-1] else top[:-1]  # R leaves out the corner
    down = body.part(columns=slice(1)).cells.to_list()
    return _in_one_order(body.part(columns=slice(1, None)).numbers(), across, down)
