"""Keeping a difference between the sexes from passing for a locus in a SNP panel."""

from dataclasses import replace

import numpy as np
import polars as pl

from glmselect.arrays import Floats, Ints
from glmselect.candidates.columns import Columns, encode
from glmselect.data.values import as_levels
from glmselect.errors import counted
from glmselect.numerics.irls import Regression
from glmselect.problem import Problem
from glmselect.terms import Effect

SEX_CHROMOSOMES = ("X", "Y", "CHRX", "CHRY", "23", "24")


def sex_linked(columns: Columns, effects: Ints | slice = slice(None)) -> bool:
    """Whether one of these effects is a SNP on X or Y. A cross has sex in its base model."""
    genetic_map = columns.panel.map
    if genetic_map is None or columns.panel.centred:
        return False
    linked = [
        markers for name, markers in genetic_map.groups.items() if name.upper() in SEX_CHROMOSOMES
    ]
    return bool(linked and np.isin(columns.variables[effects], np.concatenate(linked)).any())


def sex_columns(sexes: pl.Series) -> tuple[Effect, Floats, Floats]:
    """Sex as a factor, its columns, and what stands in where it is unknown: that may be a level."""
    levels = ("",) * bool(sexes.null_count()) + as_levels(sexes)[1]
    effect = Effect(sexes.name, "factor", levels, (0.0,) * (len(levels) - 1))
    columns = np.nan_to_num(encode(sexes, effect))
    return effect, columns, columns.mean(axis=1) * (not sexes.null_count())


def with_sex(problem: Problem, allow: bool) -> tuple[Regression, str | None]:
    """The regression, with sex added if a SNP could stand in for it, and then its column's name."""
    data, traits = problem.regression, problem.outcome.data.traits
    if not sex_linked(problem.candidates.columns):
        return data, None
    known = [name for name in traits if name.lower() in ("sex", "gender")]
    if not known or known[0] in problem.outcome.taken:
        note = "Sex is unknown, so a difference between the sexes could pass for a locus on X or Y."
        return replace(data, notes=(*data.notes, *[note] * (not known))), None
    wider, sexes = data, traits[known[0]]
    for column in sex_columns(sexes)[1][:3]:
        wider = wider.widened(column)
    if wider is data:
        return data, None
    if not allow:
        note = "Sex is no covariate, so a sex difference could pass for a locus on X or Y."
        return replace(data, notes=(*data.notes, note)), None
    note = "The tests allow for sex, as does any model with a locus on X or Y."
    if unknown := sexes.null_count():
        note += f" It is unknown in {counted(unknown, 'row')}, where it could still pass for one."
    return replace(wider, notes=(*data.notes, note)), known[0]
