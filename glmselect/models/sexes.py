"""Keeping a difference between the sexes from passing for a locus in a SNP panel."""

from dataclasses import replace

import numpy as np
import polars as pl

from glmselect.arrays import Ints
from glmselect.candidates.columns import Columns, encode
from glmselect.data.values import as_levels
from glmselect.errors import counted
from glmselect.genetics.sex_chromosomes import sex_column
from glmselect.models.null import NullModel, Sex
from glmselect.terms import Effect


def sex_linked(columns: Columns, effects: Ints | slice = slice(None)) -> bool:
    """Whether one of these effects could stand in for sex."""
    if columns.panel.map is None:
        return False
    markers = columns.variables[effects]
    return bool(columns.panel.sex_linked[markers[markers >= 0]].any())


def allow_for_sex(null: NullModel, columns: Columns, allow: bool) -> NullModel:
    """The null model with sex, if a SNP could stand in for it. Unless `allow`, only a note."""
    genome = null.outcome.data.genome  # some of a file's chromosomes get the tests of them all
    if not (sex_linked(columns) or (allow and genome and genome.sex_linked.any())):
        return null
    known = sex_column(null.outcome.data.traits)
    if known is None and not sex_linked(columns):
        return null
    if known is None:
        note = "Sex is unknown, so a difference between the sexes could pass for a locus on X or Y."
        return null.with_remark(note)
    if known.name in null.outcome.taken:
        return null
    wider, sex = null.data, _as_factor(known)
    for column in sex.columns[:3]:
        wider = wider.widened(column)
    if wider is null.data:
        return null
    if not allow:
        note = "Sex is no covariate, so a sex difference could pass for a locus on X or Y."
        return null.with_remark(note)
    note = "The tests allow for sex, as does any model with a locus on X or Y."
    if unknown := known.null_count():
        note += f" It is unknown in {counted(unknown, 'row')}, where it could still pass for one."
    return replace(null, data=wider, sex=sex).with_remark(note)


def _as_factor(sexes: pl.Series) -> Sex:
    """If sex is unknown in some rows, that is a level too: the first."""
    some_unknown, levels = sexes.null_count() > 0, as_levels(sexes)[1]
    if some_unknown:
        levels = ("", *levels)
    effect = Effect(sexes.name, "factor", levels, (0.0,) * (len(levels) - 1))
    columns = np.nan_to_num(encode(sexes, effect))
    return Sex(effect, columns, np.zeros(len(columns)) if some_unknown else columns.mean(axis=1))
