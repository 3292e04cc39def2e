"""Errors in the data that would make any verb wrong, and that can safely be put right."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from glmselect.data.codes import may_hold_codes, without_codes
from glmselect.errors import listing
from glmselect.genetics.cross import Cross
from glmselect.genetics.crossovers import with_strays_unplaced
from glmselect.genetics.panel import Matrix
from glmselect.sources.sparse import is_sparse

if TYPE_CHECKING:
    from glmselect.data.dataset import Dataset


def suspect_columns(data: "Dataset") -> list[str]:
    """The columns of an array that may hold codes for a missing value."""
    panel = data.panel
    if not isinstance(panel, Matrix) or is_sparse(panel.array):
        return []
    return [panel.names[column] for column in may_hold_codes(panel.array).tolist()]


def with_codes_missing(data: "Dataset") -> "Dataset":
    names = [*data.traits, *suspect_columns(data)]
    results = ((name, *without_codes(data[name])) for name in names)
    changed = [(name, column, codes) for name, column, codes in results if codes]
    if not changed:
        return data
    note = (
        f"Codes are taken for missing values in {listing(codes for *_, codes in changed)}. If they "
        "are real, read the file with `literal`, or pass `gs.Dataset.as_it_stands(data)`."
    )
    columns, panel = data.traits | {name: column for name, column, _ in changed}, data.panel
    if isinstance(panel, Matrix) and (in_panel := columns.keys() - data.traits.keys()):
        array = panel.array.astype(np.result_type(panel.array, np.float32))
        for name in in_panel:
            array[:, panel.index[name]] = columns[name].to_numpy()
        panel = Matrix(array, None if panel.positional else panel.names, panel.map)
    table = pl.DataFrame([columns[name] for name in data.traits])
    return replace(data, table=table, panel=panel, notes=(*data.notes, note))


def with_strays_off_the_map(data: "Dataset") -> "Dataset":
    if not isinstance(data.panel, Cross):
        return data
    cross, strays = with_strays_unplaced(data.panel)
    if not strays:
        return data
    note = (
        f"These markers do not fit their place, so each is analysed on a chromosome of its own, "
        f"from un1 on: {listing(strays)}. `check` says where they belong."
    )
    return replace(data, panel=cross, notes=(*data.notes, note))
