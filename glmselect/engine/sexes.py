"""Keeping a difference between the sexes from passing for a locus in a SNP panel."""

from dataclasses import replace

import numpy as np

from glmselect.arrays import Ints
from glmselect.data.columns import Columns
from glmselect.data.values import as_levels
from glmselect.engine.problem import Problem
from glmselect.numerics.irls import Regression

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


def with_sex(problem: Problem, allow: bool) -> tuple[Regression, str | None]:
    """The regression, with sex added if a SNP could stand in for it, and then its column's name."""
    data, traits = problem.regression, problem.outcome.data.traits
    if not sex_linked(problem.candidates.columns):
        return data, None
    known = [name for name in traits if name.lower() in ("sex", "gender")]
    if not known or known[0] in problem.outcome.taken:
        note = "Sex is unknown, so a difference between the sexes could pass for a locus on X or Y."
        return replace(data, notes=(*data.notes, *[note] * (not known))), None
    wider, (sexes, levels) = data, as_levels(traits[known[0]])
    for level in levels[:3]:
        wider = wider.widened((sexes == level).fill_null(False).to_numpy().astype(float))
    if wider is data:
        return data, None
    if not allow:
        note = "Sex is no covariate, so a sex difference could pass for a locus on X or Y."
        return replace(data, notes=(*data.notes, note)), None
    note = "The tests allow for sex, as does any model with a locus on X or Y."
    return replace(wider, notes=(*data.notes, note)), known[0]
