"""The criterion around one model, in a form that compiled code can ask about millions of times.

A model's fit is taken to be weighted least squares on the central model's working response. That
is then corrected, so that the criterion is exact wherever one likely term is added, removed or
swapped.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.numerics.jit import kernel, small_kernel


class Approximation(NamedTuple):
    """Here a term is known by its place in `terms`, whose first are those of the central model."""

    terms: Ints
    #: How far each term's best model, one move from the centre, is behind it.
    shortfalls: Floats
    #: Whether the approximation is the criterion itself.
    is_exact: bool
    #: Term t has the columns from starts[t] to starts[t + 1].
    starts: Ints
    #: The columns' products with each other, which are correlations, and with the response.
    gram: Floats
    scores: Floats
    #: By a model's columns, and by the sum of squares that they explain: its evidence.
    evidence: Floats
    #: The sums of squares at which that is given.
    knots: Floats
    #: By a model's main effects and pairs: its cost. It is infinite past the limits.
    size_costs: Floats
    #: By a model's main effects, and by how many of a pair's it lacks: that pair's further cost.
    pair_costs: Floats
    #: Each term's own further cost.
    costs: Floats
    #: Each term's two variables, numbered from 0. A main effect's first is -1.
    variables: Ints
    #: The main effects that a pair should have, or -1 for a covariate or a square's second.
    parents: Ints
    #: The central term for which each term can stand in, or -1, and its further cost if it does.
    stands_for: Ints
    swap_costs: Floats
    #: The further cost of lacking each central term, and all that could stand in for it.
    removal_costs: Floats


class Factor(NamedTuple):
    """The Cholesky factor of a model's columns, and room to work in."""

    columns: Ints
    #: Its upper triangle, with the solved scores as the last column.
    upper: Floats
    work: Floats
    #: Zeros, to count in: one for each variable, and two for each central term.
    variable_counts: Ints
    stand_ins: Floats

    @classmethod
    def for_models_of(cls, near: Approximation) -> "Factor":
        width = len(near.evidence)
        return cls(
            np.zeros(width, np.int64),
            np.zeros((width, width + 1)),
            np.zeros(width + 1),
            np.zeros(near.variables.max(initial=0) + 1, np.int64),
            np.zeros((len(near.removal_costs), 2)),
        )


@small_kernel
def append_term(near: Approximation, factor: Factor, width: int, term: int) -> int:
    """Put a term after the factor's first `width` columns. Returns the new width, or -1 if full."""
    upper, work, columns, gram = factor.upper, factor.work, factor.columns, near.gram
    if width + near.starts[term + 1] - near.starts[term] >= len(columns):
        return -1
    for column in range(near.starts[term], near.starts[term + 1]):
        for i in range(width):
            work[i] = gram[column, columns[i]]
        left, score = gram[column, column], near.scores[column]
        for i in range(width):
            value = upper[i, width] = work[i] / upper[i, i]
            for j in range(i + 1, width):
                work[j] -= value * upper[i, j]
            left -= value * value
            score -= value * upper[i, -1]
        pivot = np.sqrt(max(left, 1e-12))
        columns[width], upper[width, width], upper[width, -1] = column, pivot, score / pivot
        width += 1
    return width


@small_kernel
def drop_first_column(factor: Factor, width: int) -> None:
    """Givens rotations fold its row into the others, which each move up one place."""
    upper, first = factor.upper, factor.work
    for j in range(1, width):
        first[j] = upper[0, j]
    score = upper[0, -1]
    for i in range(1, width):
        size = np.sqrt(upper[i, i] ** 2 + first[i] ** 2)
        cosine, sine = upper[i, i] / size, first[i] / size
        for j in range(i, width):
            upper[i - 1, j - 1] = cosine * upper[i, j] + sine * first[j]
            first[j] = cosine * first[j] - sine * upper[i, j]
        upper[i - 1, -1] = cosine * upper[i, -1] + sine * score
        score = cosine * score - sine * upper[i, -1]
        factor.columns[i - 1] = factor.columns[i]


@small_kernel
def criterion_of_factor(near: Approximation, factor: Factor, width: int, model: Ints) -> float:
    """The criterion of the model that the factor holds. Its places of -1 are empty."""
    if width < 0:
        return np.inf
    explained = 0.0
    for i in range(width):
        explained += factor.upper[i, -1] ** 2
    knots, evidence = near.knots, near.evidence
    low = min(max(first_above(knots, explained) - 1, 0), len(knots) - 2)
    share = (explained - knots[low]) / (knots[low + 1] - knots[low])
    rise = evidence[width, low + 1] - evidence[width, low]
    return _cost(near, factor, model) - evidence[width, low] - share * rise


@small_kernel
def first_above(ascending: Floats, value: float) -> int:
    low, count = 0, len(ascending)
    while count > 1:
        half = count // 2
        low += half * (ascending[low + half - 1] <= value)
        count -= half
    return low


@small_kernel
def _cost(near: Approximation, factor: Factor, model: Ints) -> float:
    present, stand_ins = factor.variable_counts, factor.stand_ins
    mains, pairs, cost, central = 0, 0, 0.0, len(stand_ins)
    for term in model:
        if term >= 0:
            cost += near.costs[term]
            if near.variables[term, 0] < 0:
                present[near.variables[term, 1]] = 1
                mains += 1
            else:
                pairs += 1
            original = near.stands_for[term]
            if original >= 0:
                # Beside the central term itself, no other stands in for it.
                weight = 1e9 if term < central else 1.0
                stand_ins[original, 0] += weight
                stand_ins[original, 1] += weight * near.swap_costs[term]
    for original in range(central):
        count, total = stand_ins[original, 0], stand_ins[original, 1]
        cost += total / count if count else near.removal_costs[original]
        stand_ins[original, 0] = stand_ins[original, 1] = 0.0
    is_allowed = mains + pairs < len(near.size_costs)
    for term in model:
        if is_allowed and pairs and term >= 0 and near.variables[term, 0] >= 0:
            first, second = near.parents[term, 0], near.parents[term, 1]
            lacking = (first >= 0) * (1 - present[first]) + (second >= 0) * (1 - present[second])
            cost += near.pair_costs[mains, lacking]
    for term in model:
        if term >= 0:
            present[near.variables[term, 1]] = 0
    return cost + near.size_costs[mains, pairs] if is_allowed else np.inf


@partial(small_kernel, inline=False)
def criterion_of_model(near: Approximation, factor: Factor, model: Ints) -> float:
    """The criterion of any model, whose terms the factor then holds in that order."""
    width = 0
    for term in model:
        if term >= 0 and width >= 0:
            width = append_term(near, factor, width, term)
    return criterion_of_factor(near, factor, width, model)


@kernel
def criteria_of_models(near: Approximation, factor: Factor, models: Ints) -> Floats:
    criteria = np.empty(len(models))
    for place in range(len(models)):
        criteria[place] = criterion_of_model(near, factor, models[place])
    return criteria
