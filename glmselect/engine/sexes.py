"""Keeping a difference between the sexes from passing for a locus in a SNP panel."""

from dataclasses import replace

import numpy as np

from glmselect.data.values import as_levels
from glmselect.engine.problem import Problem
from glmselect.numerics.irls import Regression

SEX_CHROMOSOMES = ("X", "Y", "CHRX", "CHRY", "23", "24")


def with_sex(problem: Problem, allow: bool) -> Regression:
    """SNPs on a sex chromosome can stand in for sex. A cross has that in its base model already."""
    data, columns = problem.regression, problem.candidates.columns
    genetic_map, traits = columns.panel.map, problem.outcome.data.traits
    if genetic_map is None or columns.panel.centred:
        return data
    linked = [
        markers for name, markers in genetic_map.groups.items() if name.upper() in SEX_CHROMOSOMES
    ]
    if not linked or not np.isin(np.concatenate(linked), columns.panel_columns).any():
        return data
    known = [name for name in traits if name.lower() in ("sex", "gender")]
    if not known or known[0] in problem.outcome.taken:
        note = "Sex is unknown, so a difference between the sexes could pass for a locus on X or Y."
        return replace(data, notes=(*data.notes, *[note] * (not known)))
    wider, (sexes, levels) = data, as_levels(traits[known[0]])
    for level in levels[:3]:
        wider = wider.widened((sexes == level).fill_null(False).to_numpy().astype(float))
    if wider is data:
        return data
    note = "The tests allow for sex, which could pass for a locus on X or Y. Estimates do not."
    if not allow:
        note = "Sex is no covariate, so a sex difference could pass for a locus on X or Y."
    return replace(wider if allow else data, notes=(*data.notes, note))
