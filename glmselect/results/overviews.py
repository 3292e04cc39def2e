"""The views of the data that a selection keeps, so that it can be plotted without the data."""

from itertools import product

import numpy as np
import polars as pl

from glmselect.arrays import Flags, Floats, Ints
from glmselect.candidates.columns import Columns
from glmselect.candidates.places import map_columns
from glmselect.genetics.cross import Cross
from glmselect.models.outcome import Outcome
from glmselect.models.problem import Problem
from glmselect.selection.objective import Objective
from glmselect.terms import Model

MOST_POINTS = 20_000
MOST_FITTED = 500_000  # candidates x rows; with more, score tests stand in for the fits
MOST_TERMS = 12


def thinned(heights: Floats, most: int = MOST_POINTS) -> Ints:
    """The places that decide how a crowded plot looks: the highest, and a spread of the rest."""
    if len(heights) <= most:
        return np.arange(len(heights))
    highest = np.argpartition(-heights, most // 2)[: most // 2]
    return np.union1d(highest, np.linspace(0, len(heights) - 1, most // 2).astype(int))


def marginal_profile(objective: Objective) -> pl.DataFrame:
    """Each main effect's statistic on its own, and the statistic that would pay its penalty."""
    candidates = objective.problem.candidates
    columns, mains = candidates.columns, candidates.mains
    if 0 < len(mains) * columns.n_rows <= MOST_FITTED:
        gains = objective.measure.of(objective.fits([(term,) for term in mains.tolist()]))
    else:
        gains = objective.measure.from_drop(objective.problem.marginal_gains()[mains])
    # An F2 marker has two effects, and the stronger stands for it.
    order = np.lexsort((-gains, columns.variables[mains]))
    best = np.sort(order[np.unique(columns.variables[mains][order], return_index=True)[1]])
    kept = best[thinned(gains[best])]
    mains = mains[kept]
    table = {
        "term": pl.Series([str(columns.bare_effect(e)) for e in mains.tolist()], dtype=pl.String),
        **map_columns(candidates, mains, pairs=False),
        "statistic": gains[kept],
        "needed": objective.costs.needed(mains),
    }
    return pl.DataFrame(table)


def group_means(problem: Problem, model: Model) -> pl.DataFrame:
    """The response in each group of a term's variable, or each pair of groups for a pair."""
    candidates, rows = problem.candidates, []
    for term in model[:MOST_TERMS]:
        effects = dict.fromkeys(candidates.effects(term))  # a square has one variable
        sides = [_groups(candidates.columns, effect) for effect in effects]
        for cell in product(*(enumerate(names) for _, names in sides)):
            inside = np.all([of_row == at for (of_row, _), (at, _) in zip(sides, cell)], axis=0)
            outcome = problem.outcome
            if count := int(outcome.weights @ inside if outcome.counted else inside.sum()):
                mean, error = _summary(outcome, inside)
                first, second, *_ = (*(name for _, name in cell), None)
                rows.append((str(candidates.term(term)), first, second, count, mean, error))
    text, number = pl.String, pl.Float64
    schema = {"term": text, "group": text, "group2": text, "n": pl.Int64, "mean": number}
    return pl.DataFrame(rows, schema | {"std_error": number}, orient="row")


def _summary(outcome: Outcome, inside: Flags) -> tuple[float, float]:
    """The mean and its error. Censored times have no plain mean, so their rate of events."""
    y, weights = outcome.response.observed(outcome.y[inside]), outcome.weights[inside]
    if outcome.response.status:
        events, time = outcome.response.events(outcome.y[inside]), float(weights @ y) or np.nan
        return float(weights @ events / time), float(np.linalg.norm(weights * events) / time)
    share = weights / weights.sum()
    mean = float(share @ y)
    if outcome.counted:
        return mean, float(np.sqrt(share @ np.square(y - mean) / max(weights.sum() - 1, 1)))
    error = np.linalg.norm(share * (y - mean)) * np.sqrt(len(y) / max(len(y) - 1, 1))
    return mean, float(error)


def _groups(columns: Columns, number: int) -> tuple[Floats, list[str]]:
    """Each row's group, NaN if unknown, and the groups' names."""
    effect, panel = columns.bare_effect(number), columns.panel
    values = columns.raw(columns.starts[number] + np.arange(effect.width))
    if effect.coding == "factor":
        return np.arange(1.0, effect.width + 1) @ values, list(effect.levels)
    if isinstance(panel, Cross) and effect.coding != "linear" and panel.map is not None:
        marker = int(panel.nearest[columns.variables[number]])
        names = (
            ["first allele", "second allele"] if panel.map.on_x[marker] else list(panel.genotypes)
        )
        calls = panel.calls[marker]  # between markers, the groups are those of the nearest
        return np.where(np.isin(calls, (1, 2, 4)), calls >> 1, np.nan), names
    if effect.coding == "additive":
        other, counted = effect.levels
        return values[0], [f"{other}/{other}", f"{other}/{counted}", f"{counted}/{counted}"]
    known, gaps = values[0][~np.isnan(values[0])], values[0] * 0
    if len(distinct := np.unique(known)) <= 5:
        return np.searchsorted(distinct, values[0]) + gaps, [f"{value:g}" for value in distinct]
    low, high = np.quantile(known, [1 / 3, 2 / 3])
    names = [f"\u2264 {low:.3g}", "between", f"> {high:.3g}"]
    return np.searchsorted([low, high], values[0]) + gaps, names
