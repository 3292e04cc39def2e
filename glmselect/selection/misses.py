"""What came closest to being in the answer."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from glmselect.contracts.search import Sampler
from glmselect.selection.posterior import Posterior
from glmselect.selection.runs import Run
from glmselect.selection.signals import Signal, Signals
from glmselect.terms import Model, with_terms

#: How many are listed, and how many of those may be pairs that are listed for their gains.
LISTED, LISTED_PAIRS = 10, 5
#: Those pairs are sought among this many, or fewer if fits are slow.
FITTED_PAIRS = 500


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
    objective, answer, candidates = run.objective, run.model, run.problem.candidates
    if not run.problem.space.pairs or objective.limits.hierarchy:
        return []
    gains, terms = objective.working_set.screen(answer).gains, objective.working_set.store.terms
    pairs = (
        t for t in terms[np.argsort(-gains)].tolist() if t >= candidates.count and t not in taken
    )
    larger = (
        with_terms(answer, pair)
        for pair in islice(pairs, int(FITTED_PAIRS / objective.effort**0.5))
    )
    models = [answer, *filter(objective.allows, larger)]
    criteria = np.array(objective.criteria(models, answer))
    beside = Posterior(dict(zip(models, np.exp((criteria.min() - criteria) / 2).tolist())))
    signals = Signals(beside, candidates, run.window, answer, least=0.0).others()
    misses = [_miss(signal, answer) for signal in signals]
    return sorted(misses, key=lambda miss: -objective.statistic(miss.model))[:LISTED_PAIRS]
