"""A kinship that the user gives: an array, a frame or a file, matched to the data's rows."""

from typing import Any

import numpy as np
import polars as pl

from glmselect.arrays import Floats, Ints
from glmselect.data import values
from glmselect.data.dataset import Dataset, as_text
from glmselect.data.matrices import labelled_matrix
from glmselect.errors import InputError, listing, refuse_repeats

MOST_ROWS = 15_000
#: A file rounds its numbers, so this share of the largest is no asymmetry.
ROUNDING = 1e-4
#: Rounding and missing calls leave eigenvalues below zero by up to this share of the mean diagonal.
NEGATIVE = 0.05


def given_kinship(kinship: Any, data: Dataset, rows: Ints) -> Floats:
    """The kinship among the `rows` that are used, with a mean diagonal of 1."""
    if len(rows) > MOST_ROWS:
        raise InputError(
            f"`kinship` takes up to {MOST_ROWS:,} rows, and there are {len(rows):,}. Leave it "
            "out to have it made from the markers, or give the families as `groups`."
        )
    matrix, ids = labelled_matrix(kinship)
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"A kinship must be square, and this is {' x '.join(map(str, matrix.shape))}."
        )
    if ids == [str(number) for number in range(len(matrix))]:
        ids = _unless_row_numbers(ids, data)
    if ids is None and len(matrix) != data.n_rows:
        raise InputError(
            f"The kinship has {len(matrix):,} rows and no IDs, but the data has {data.n_rows:,}. "
            "Give one row for each of the data's, in its order, or label them with the IDs."
        )
    places = rows if ids is None else _places(ids, data, rows)
    matrix = matrix[np.ix_(places, places)].astype(np.float64)
    return _checked(matrix, [ids[at] if ids else f"row {at + 1}" for at in places.tolist()])


def _id_columns(data: Dataset) -> list[pl.Series]:
    if data.ids is not None:
        return [data.ids]
    return [column for column in data.traits.values() if values.labels_rows(column)]


def _unless_row_numbers(ids: list[str], data: Dataset) -> list[str] | None:
    """pandas labels a frame 0, 1, 2, ... unasked. They are IDs only if the data has them too."""
    for column in map(as_text, _id_columns(data)):
        if set(column) <= set(ids) and len(column) != len(ids):
            return ids
        if set(column) == set(ids) and column.to_list() != ids:
            raise InputError(
                "The kinship is labelled 0, 1, 2, ..., which could be its rows' numbers or the "
                f"data's {column.name}. Give it as a plain array, in the order of the data's rows."
            )
    return None


def _places(ids: list[str], data: Dataset, rows: Ints) -> Ints:
    """Rows with the same ID take the same place."""
    refuse_repeats(ids, "IDs in the kinship")
    if not (columns := _id_columns(data)):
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
    if np.ptp(matrix[~np.eye(len(matrix), dtype=bool)]) <= ROUNDING * size:
        raise InputError(
            "The kinship is the same for every pair of rows, so it can explain nothing."
        )
    matrix = (matrix + matrix.T) / (2 * size or 1.0)
    try:
        np.linalg.cholesky(matrix + 1e-7 * np.eye(len(matrix)))
    except np.linalg.LinAlgError:
        sizes, turn = np.linalg.eigh(matrix)
        if sizes[0] < -NEGATIVE:
            raise InputError(
                "The kinship is not positive semi-definite: its least eigenvalue is "
                f"{sizes[0] * (size or 1):.3g}. It must be a covariance, and not a distance."
            ) from None
        matrix = (turn * np.maximum(sizes, 0)) @ turn.T
    return matrix
