"""What came closest to being in the answer."""

from typing import NamedTuple

import numpy as np

from glmselect.arrays import Ints
from glmselect.candidates.likeness import stand_ins
from glmselect.contracts.search import Sampler
from glmselect.selection.posterior import Posterior
from glmselect.selection.runs import Run
from glmselect.selection.signals import Signal, Signals
from glmselect.terms import Model, with_terms

#: How many are listed, and how many of those may be pairs that are listed for their gains.
LISTED, LISTED_PAIRS = 10, 5
#: Those pairs are sought among this many, or fewer if fits are slow.
FITTED_PAIRS = 400


class Miss(NamedTuple):
    term: int
    #: The answer with that term.
    model: Model
    probability: float
    anywhere: float


def near_misses(run: Run) -> list[Miss]:
    """The best terms to add. A sampler lists its other signals first, and the strongest pairs."""
    inclusion, objective, answer = run.posterior.by_term, run.objective, run.model
    newcomers = {
        max(set(each).difference(answer)): each for each in objective.additions(answer, LISTED)
    }
    additions = [
        Miss(term, model, inclusion.get(term, 0.0), inclusion.get(term, 0.0))
        for term, model in newcomers.items()
    ]
    if not isinstance(run.search, Sampler):
        return additions
    misses = [_miss(signal, answer) for term, signal in run.signals.items() if term not in answer]
    taken = {term for signal in run.signals.values() for term in signal.terms.tolist()}
    misses += [miss for miss in additions if miss.term not in taken]
    pairs = _strongest_pairs(run, taken | {miss.term for miss in misses})
    misses = [*misses[: LISTED - len(pairs)], *pairs]
    return [miss for miss in misses if objective.can_fit(miss.model)]


def _miss(signal: Signal, answer: Model) -> Miss:
    return Miss(signal.term, with_terms(answer, signal.term), signal.probability, signal.anywhere)


def _strongest_pairs(run: Run, taken: set[int]) -> list[Miss]:
    """Among so many pairs, even these may be too improbable to be drawn, so they are fitted."""
    objective, candidates = run.objective, run.problem.candidates
    if not run.problem.space.pairs or objective.limits.hierarchy:
        return []
    most, stored = int(FITTED_PAIRS / objective.effort**0.5), objective.working_set.store.terms
    pairs = _by_score(run, stored[stored >= candidates.count], taken)[:most]
    # A pass keeps few pairs of each signal, and perhaps not its best.
    for rough in _as_misses(run, pairs)[: 2 * LISTED_PAIRS]:
        like = stand_ins(candidates, (rough.term,), False, run.problem.job)
        pairs += _by_score(run, like, taken)[: most // 10]
    return _as_misses(run, pairs)[:LISTED_PAIRS]


def _by_score(run: Run, terms: Ints, taken: set[int]) -> list[int]:
    """Those that are not taken, the best score test beside the answer first."""
    models = run.objective.working_set
    models.store.add(terms)
    free = tuple(term for term in terms.tolist() if term not in taken)
    gains = models.screen(run.model).gains[models.store.places(free)]
    return [free[place] for place in np.argsort(-gains, kind="stable")]


def _as_misses(run: Run, pairs: list[int]) -> list[Miss]:
    """The signals among these pairs, each by its pair of most gain, and the strongest first."""
    objective, answer = run.objective, run.model
    larger = {pair: with_terms(answer, pair) for pair in pairs}
    models = [answer, *filter(objective.allows, larger.values())]
    criteria = np.array(objective.criteria(models, answer))
    beside = Posterior(dict(zip(models, np.exp((criteria.min() - criteria) / 2).tolist())))
    misses = []
    for signal in Signals(beside, run.problem.candidates, run.window, answer, least=0.0).others():
        if own := [term for term in signal.terms.tolist() if term in larger]:
            best = max(own, key=lambda term: objective.statistic(larger[term]))
            misses.append(_miss(signal._replace(term=best), answer))
    return sorted(misses, key=lambda miss: -objective.statistic(miss.model))
