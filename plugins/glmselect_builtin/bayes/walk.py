"""A Markov chain over models, on the approximation of their criteria."""

import numpy as np

from glmselect.plugin import (
    Approximation,
    Factor,
    Floats,
    Ints,
    Model,
    criteria_of_models,
    criterion_of_model,
    kernel,
)
from glmselect_builtin.bayes.moves import move_together, redraw_slots, size_of, swap_two
from glmselect_builtin.bayes.offers import (
    Offers,
    cumulative_chances,
    likeness_of,
    terms_by_variables,
    uniform,
)

#: The chance that a double swap is tried between two sweeps, in place of the other moves.
DOUBLE_SWAPS = 0.3
#: Terms are offered in proportion to these powers of their odds, which are taken to be at least so.
POWER, WIDE_POWER, LEAST_ODDS = 0.6, 0.15, 1e-4
#: So many of the likeliest additions are tried two at a time.
TRIED_IN_TWOS = 300


class Walk:
    """Models are rows of slots, each with a place in the approximation's terms or with -1."""

    def __init__(self, near: Approximation, rng: np.random.Generator) -> None:
        self.near, self._factor, self.likeness = near, Factor.for_models_of(near), likeness_of(near)
        self._odds = np.maximum(np.exp(-near.shortfalls / 2), LEAST_ODDS)
        self._offers = Offers(
            cumulative_chances(self.likeness, self._odds**POWER),
            self.likeness,
            terms_by_variables(near),
        )
        # Terms that are poor one at a time may be good together, so a double swap heeds odds less.
        self._wide = self._offers._replace(
            cumulative=cumulative_chances(np.sqrt(self.likeness), self._odds**WIDE_POWER)
        )
        self._terms = np.append(near.terms, -1)
        self._state = rng.integers(1, 1 << 63, 1, np.uint64)
        self.centre = np.arange(len(near.size_costs) - 1)
        self.centre[len(near.removal_costs) :] = -1

    def steps(self, starts: Ints, count: int, sweeps: int) -> tuple[Ints, Floats]:
        """From each start, so many draws that are so many sweeps apart; and their criteria."""
        draws, criteria = np.empty((count, *starts.shape), np.int64), np.empty((count, len(starts)))
        room = starts.copy(), self.centre.copy()
        _run(
            self.near,
            self._offers,
            self._wide,
            self._factor,
            self._state,
            *room,
            sweeps,
            draws,
            criteria,
        )
        return draws, criteria

    def with_best_two(self) -> Ints:
        """The centre with the two terms that gain the most together, though neither may alone."""
        near, size = self.near, len(self.near.removal_costs)
        firsts, model = near.starts[size:-1][:TRIED_IN_TWOS], self.centre.copy()
        if len(firsts) < 2 or len(model) < size + 2:
            return model
        central = slice(near.starts[size])
        shared = near.gram[central, firsts]
        solved = np.linalg.solve(near.gram[central, central], shared)
        gram = near.gram[np.ix_(firsts, firsts)] - shared.T @ solved
        scores = near.scores[firsts] - near.scores[central] @ solved
        variances = gram.diagonal() + 1e-6
        slopes = gram / variances[:, None]
        beside = np.square(scores - slopes * scores[:, None]) / (variances - slopes * gram + 1e-3)
        gains = beside + (np.square(scores) / variances)[:, None]
        np.fill_diagonal(gains, -1.0)
        model[size : size + 2] = size + np.array(divmod(gains.argmax(), len(gains)))
        return model

    def criteria(self, models: Ints) -> Floats:
        return criteria_of_models(self.near, self._factor, models)

    def favour(self, shares: Floats) -> None:
        """Offer terms more often if they have been in this share of the draws."""
        odds = np.maximum(self._odds, shares) ** POWER
        self._offers = self._offers._replace(cumulative=cumulative_chances(self.likeness, odds))

    def add_costs(self, costs: Floats) -> None:
        """To each term, and so that the centre's criterion stays as it is."""
        self.near.costs[:] += costs
        self.near.size_costs[:] -= costs[: len(self.near.removal_costs)].sum()

    def models(self, draws: Ints) -> list[Model]:
        terms = np.sort(self._terms[draws], axis=1)
        empty = (terms < 0).sum(axis=1)
        return [tuple(row[first:]) for row, first in zip(terms.tolist(), empty.tolist())]


@kernel
def _run(
    near: Approximation,
    offers: Offers,
    wide: Offers,
    factor: Factor,
    state: Ints,
    models: Ints,
    trial: Ints,
    sweeps: int,
    draws: Ints,
    criteria: Floats,
) -> None:
    weights = np.zeros(len(near.terms))
    for step in range(len(draws)):
        for chain in range(len(models)):
            slots, criterion = models[chain], np.nan
            # The same in reverse, as the exact criterion's rule for accepting a step requires.
            for turn in range(2 * sweeps + 1):
                if turn % 2:
                    criterion = redraw_slots(near, offers, factor, state, slots)
                elif uniform(state) > DOUBLE_SWAPS:
                    criterion = move_together(near, offers, factor, state, slots, trial, criterion)
                elif size_of(slots) > 1:
                    swap_two(near, wide, factor, state, slots, weights)
                    criterion = criterion_of_model(near, factor, slots)
            criteria[step, chain] = criterion
            for slot in range(len(slots)):
                draws[step, chain, slot] = slots[slot]
