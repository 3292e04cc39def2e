"""A kinship that the user gives: an array, a frame or a file, matched to the data's rows."""

from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from glmselect.arrays import Floats, Ints
from glmselect.data import values
from glmselect.data.dataset import Dataset, as_matrix, as_text
from glmselect.data.files import DataFile
from glmselect.errors import InputError, listing, refuse_repeats
from glmselect.sources.sparse import is_sparse

MOST_ROWS = 15_000
#: A file rounds its numbers, so this share of the largest is no asymmetry.
ROUNDING = 1e-4
#: Rounding and missing calls leave eigenvalues below zero by up to this share of the mean diagonal.
NEGATIVE = 0.05


class Labelled(NamedTuple):
    matrix: Floats
    ids: list[str] | None = None


def given_kinship(kinship: Any, data: Dataset, rows: Ints) -> Floats:
    """The kinship among the `rows` that are used, with a mean diagonal of 1."""
    if len(rows) > MOST_ROWS:
        raise InputError(
            f"`kinship` takes up to {MOST_ROWS:,} rows, and there are {len(rows):,}. Leave it "
            "out to have it made from the markers, or give the families as `groups`."
        )
    matrix, ids = _labelled(kinship)
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"A kinship must be square, and this is {' x '.join(map(str, matrix.shape))}."
        )
    if ids is None and len(matrix) != data.n_rows:
        raise InputError(
            f"The kinship has {len(matrix):,} rows and no IDs, but the data has {data.n_rows:,}. "
            "Give one row for each of the data's, in its order, or label them with the IDs."
        )
    places = rows if ids is None else _places(ids, data, rows)
    matrix = matrix[np.ix_(places, places)].astype(np.float64)
    return _checked(matrix, [ids[at] if ids else f"row {at + 1}" for at in places.tolist()])


def _places(ids: list[str], data: Dataset, rows: Ints) -> Ints:
    """Rows with the same ID take the same place."""
    refuse_repeats(ids, "IDs in the kinship")
    columns = [column for name, column in data.traits.items() if values.is_identifier(name)]
    columns = columns if data.ids is None else [data.ids]
    if not columns:
        raise InputError(
            "The kinship has IDs, but the data has none. Name the data's column of IDs `id`, or "
            "give the kinship as a plain array in the order of the rows."
        )
    place_of = {id: place for place, id in enumerate(ids)}
    options = [as_text(column.gather(rows)).to_list() for column in columns]
    ours = max(options, key=lambda option: sum(id in place_of for id in option))
    if absent := list(dict.fromkeys(id or "(blank)" for id in ours if id not in place_of)):
        raise InputError(
            f"The kinship lacks {len(absent):,} of the data's IDs: {listing(absent, 3)}. "
            f"Its own are {listing(ids, 3)}."
        )
    return np.array([place_of[id] for id in ours])


def _checked(matrix: Floats, names: list[str]) -> Floats:
    if len(faults := np.argwhere(~np.isfinite(matrix))):
        first, second = (names[at] for at in faults[0])
        raise InputError(f"The kinship of {first} and {second} is missing, or not a number.")
    size = np.abs(matrix.diagonal()).mean()
    i, j = divmod(int(np.abs(matrix - matrix.T).argmax()), len(matrix))
    if abs(matrix[i, j] - matrix[j, i]) > ROUNDING * np.abs(matrix).max():
        raise InputError(
            f"The kinship is not symmetric: it is {matrix[i, j]:g} for {names[i]} and {names[j]}, "
            f"but {matrix[j, i]:g} the other way round. Give both triangles, in one order."
        )
    matrix = (matrix + matrix.T) / (2 * size or 1.0)
    try:
        np.linalg.cholesky(matrix + 1e-7 * size.astype(bool) * np.eye(len(matrix)))
    except np.linalg.LinAlgError:
        sizes, turn = np.linalg.eigh(matrix)
        if not size or sizes[0] < -NEGATIVE:
            raise InputError(
                "The kinship is not positive semi-definite: its least eigenvalue is "
                f"{sizes[0] * (size or 1):.3g}. It must be a covariance, and not a distance."
            ) from None
        matrix = (turn * np.maximum(sizes, 0)) @ turn.T
    return matrix


def _labelled(kinship: Any) -> Labelled:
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
    numbered = [f"{prefix}{at}" for prefix in ("", "column_") for at in range(len(across))]
    matrix = _labelled(kinship.to_numpy()).matrix
    if across in (numbered[: len(across)], numbered[len(across) :]):
        return Labelled(matrix, down)
    return _in_one_order(matrix, across, down)


def _in_one_order(matrix: Floats, across: list[str], down: list[str] | None) -> Labelled:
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
    grid = file.grid
    if grid.height == grid.width and not np.isnan(grid.part(slice(1)).numbers()).any():
        beside = file.beside(file.name + ".id")
        if not beside.path.exists():
            return Labelled(grid.numbers())
        lines = [line.split() for line in beside.lines() if line.strip() and line[0] != "#"]
        if len(lines) != grid.height:
            raise InputError(f"{beside.name} has {len(lines):,} IDs for {grid.height:,} rows.")
        return Labelled(grid.numbers(), [line[-1] for line in lines])
    if grid.height not in (grid.width, grid.width + 1):
        raise InputError(
            f"A kinship must be square, and {file.name} has {grid.height:,} rows of "
            f"{grid.width:,} cells. From PLINK, write it with --make-rel square."
        )
    top, body = grid.row(0), grid.part(slice(1, None))
    if grid.height > grid.width:
        return Labelled(body.numbers(), top)
    across = top[1:] if top[-1] else top[:-1]  # R leaves out the corner
    down = body.part(columns=slice(1)).cells.to_list()
    return _in_one_order(body.part(columns=slice(1, None)).numbers(), across, down)
