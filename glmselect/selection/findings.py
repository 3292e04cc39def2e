"""What a scan says of its strongest findings: which are separated, and which rest on few rows."""

from collections.abc import Callable

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.errors import listing
from glmselect.models.influence import resting_notes, wild_notes
from glmselect.models.problem import Problem
from glmselect.terms import Model

#: How many of the strongest are fitted again, by Firth's method or to find the rows that count.
MOST_REFITS = 20


def with_firths_estimates(
    problem: Problem,
    model_at: Callable[[int], Model],
    name_at: Callable[[int], str],
    statistics: Floats,
    estimates: Floats,
) -> list[str]:
    """Replace each infinite estimate, by Firth's for the strongest and by NaN for the rest."""
    separated = np.flatnonzero(np.isinf(estimates))
    separated = separated[np.argsort(-statistics[separated], kind="stable")].tolist()
    estimates[separated] = np.nan
    if not separated:
        return []
    note = f"Separation: some rows are predicted perfectly by {listing(map(name_at, separated))}"
    if problem.null.data.redescending:
        return [f"{note}, which have no finite estimates."]
    for place in separated[:MOST_REFITS]:
        columns = columns_of(problem, model_at(place))
        estimates[place] = problem.null.as_tested().estimate(columns, firth=True).coef[-1]
    whose = "Their" if len(separated) <= MOST_REFITS else f"The {MOST_REFITS} strongest ones'"
    return [f"{note}, so maximum likelihood is infinite. {whose} estimates are Firth's."]


def on_rows(problem: Problem, found: dict[str, Model]) -> list[str]:
    """Notes on wild rows, and on which of these findings rest on one or two rows."""
    outcome, data = problem.outcome, problem.null.data
    terms = {name: columns_of(problem, found[name]) for name in list(found)[:MOST_REFITS]}
    notes = resting_notes(outcome, data, terms, together=False)
    if not data.redescending:
        return notes
    for columns in terms.values():  # a row that a finding explains is not wild
        for column in columns[:3]:
            data = data.widened(column) if len(data.base) < len(data.y) / 4 else data
    family = outcome.response.family.for_data(outcome.y, outcome.weights)
    return [*wild_notes(outcome, family, data.base_fit.eta), *notes]


def columns_of(problem: Problem, model: Model | Ints) -> Floats:
    columns = problem.candidates.columns
    _, first, second = columns.layout(*problem.candidates.split(np.array(model, np.int64)))
    return columns.filled_products(first, second)
