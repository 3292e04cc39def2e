"""The right kind of panel for an array, its names and its map."""

from typing import Any, Literal

import numpy as np
import polars as pl

from glmselect.data.values import is_identifier, spell
from glmselect.errors import InputError, unknown
from glmselect.genetics.cross import DESIGNS, Cross
from glmselect.genetics.genetic_map import GeneticMap
from glmselect.genetics.genotypes import MANY_SNPS, Genotypes
from glmselect.genetics.panel import Matrix, Panel
from glmselect.sources.packed import MISSING, PackedSource, pack


def panel_of(
    values: Any,
    names: Any,
    chromosomes: Any,
    positions: Any,
    unit: Literal["cM", "bp"],
    design: str | None,
) -> Panel:
    count, genetic_map = values.shape[1], None
    for role, given in {"names": names, "chromosomes": chromosomes, "positions": positions}.items():
        if given is not None and np.shape(given) != (count,):
            raise InputError(f"`{role}` needs one entry for each of the {count:,} columns.")
    if unit not in ("cM", "bp"):
        raise unknown("unit", unit, ["cM", "bp"])
    if chromosomes is not None or positions is not None or design:
        along = np.asarray(np.nan if positions is None else positions, float)
        if chromosomes is None or not np.isfinite(along).all():
            raise InputError("A map needs a chromosome and a finite position for every marker.")
        labels = np.array([spell(name) for name in np.asarray(chromosomes).tolist()])
        genetic_map = GeneticMap(labels, along, unit)
    matrix = Matrix(values, None if names is None else list(map(str, names)), genetic_map)
    if design is None or genetic_map is None:
        return matrix
    if design not in DESIGNS:
        raise unknown("cross type", design, DESIGNS)
    if unit != "cM" or (genetic_map.on_x.any() and design in ("bc", "f2")):
        raise InputError(
            "A cross from arrays needs positions in cM, and no X chromosome unless it is of inbred "
            "lines. For X, write an R/qtl file with the column sex."
        )
    calls = np.asarray(values, float).T
    codes: tuple[int, ...] = (0, 1)
    if design == "f2":
        codes = (0, 1, 2)
    elif design != "bc" and (calls == 2).any():
        codes = (0, 2)
    masks = sum((calls == code) << state for state, code in enumerate(codes))
    faults = np.argwhere((masks == 0) & ~np.isnan(calls))
    if len(faults):
        marker, row = faults[0].tolist()
        raise InputError(
            f"{matrix.names[marker]!r} is {calls[marker, row]:g} in row {row + 1}, but a call in "
            f"this cross is one of {codes}, or NaN."
        )
    genotypes = {"f2": ("AA", "AB", "BB"), "bc": ("AA", "AB")}.get(design, ("AA", "BB"))
    return Cross(np.asarray(masks, np.uint8), matrix.names, genetic_map, design, genotypes)


def genotypes_among(columns: list[pl.Series]) -> Genotypes | None:
    """The columns of 0, 1 and 2, packed, if there are very many and they are most of the table."""
    if len(columns) < MANY_SNPS:
        return None
    packed = {}
    for column in columns:
        if column.dtype.is_numeric() and not is_identifier(column.name):
            values = column.to_numpy()
            if ((values == 0) | (values == 1) | (values == 2) | (values != values)).all():
                packed[column.name] = pack(np.nan_to_num(values, nan=MISSING)[None])
    if len(packed) < max(MANY_SNPS, len(columns) // 2):
        return None
    rows = np.arange(len(columns[0]))
    source = PackedSource(np.concatenate(list(packed.values())), np.arange(len(packed)), rows)
    return Genotypes(source, list(packed), tabular=True)
