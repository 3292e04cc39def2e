"""Building the approximation of the criterion around a model, for a sampler to walk on."""

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.contracts.approximation import Approximation, Factor, criteria_of_models
from glmselect.numerics.linear import inverse_root
from glmselect.selection.costs import TermCosts
from glmselect.selection.criteria import Criteria
from glmselect.selection.limits import Limits
from glmselect.selection.moves import Moves
from glmselect.selection.shortlist import Wanted
from glmselect.selection.working_set import WorkingSet
from glmselect.terms import Model, without

#: Moves that fall this far short of the centre have odds of 1 in 150, and the best are fitted.
MARGIN = 10.0
#: The rows that those fits may take together, and the fewest and the most fits of each kind.
FITTED_ROWS, FITS = 30_000, (10, 100)
#: The likeliest terms take part, with up to so many columns, and so many more for each central one.
COLUMNS, COLUMNS_PER_TERM = 300, 20
#: Any term that falls less short than this takes part, up to so many columns in all.
LIKELY, MOST_COLUMNS = 12.0, 2500
#: A model may have this many terms beyond twice the centre's.
SPARE_TERMS = 12
#: In units of a correlation. It keeps a model of aliased columns solvable.
RIDGE = 1e-9
#: A row that the centre fits very well has little weight, but gets it back in a smaller model. It
#: is given this share of what it has lost, or large effects would seem cheap to drop together.
REGAINED = 0.2


class Approximator:
    def __init__(
        self, models: WorkingSet, criteria: Criteria, moves: Moves, limits: Limits
    ) -> None:
        self._models, self._criteria, self._moves, self._limits = models, criteria, moves, limits
        self._store, self._fitter, self._costs = models.store, models.fitter, criteria.costs
        self._measure, self._candidates = criteria.gains.measure, models.store.candidates
        is_least_squares = models.regression.family.quadratic and not self._measure.from_fits
        self._is_exact = is_least_squares and not isinstance(self._costs, TermCosts)

    def around(self, model: Model) -> Approximation:
        self._models.add_stand_ins(model)
        neighbours = [] if self._is_exact else self._neighbours(model)
        slope = self._slope(model)
        places, shortfalls = self._taking_part(model, neighbours, slope)
        terms, widths = self._store.terms[places], self._store.widths[places]
        gram, scores = self._least_squares(model, tuple(terms.tolist()))
        most = min(2 * len(model) + SPARE_TERMS, self._limits.max_terms, len(terms))
        most_columns = min(int(np.sort(widths)[::-1][:most].sum()), self._limits.max_columns)
        central = terms[: len(model)].tolist()
        explained, bend = self._bend(model, central, gram, scores)
        knots, evidence = self._evidence(model, explained, slope, bend, most_columns)
        near = Approximation(
            terms,
            shortfalls,
            self._is_exact,
            np.append(0, np.cumsum(widths)),
            gram,
            scores,
            evidence,
            knots,
            *self._costs.tables(terms, widths, most),
            *self._variables(terms),
            stands_for=np.where(np.arange(len(terms)) < len(model), np.arange(len(terms)), -1),
            swap_costs=np.zeros(len(terms)),
            removal_costs=np.zeros(len(model)),
        )
        if not self._is_exact:
            self._correct(near, model, neighbours)
        if self._limits.hierarchy:
            near.pair_costs[:, 1:] = np.inf
        return near

    def _neighbours(self, model: Model) -> list[Model]:
        """The likely models with one term added or swapped."""
        regression = self._models.regression
        rows = len(regression.y) * (5 if regression.redescending else 1)
        wanted = Wanted(
            int(np.clip(FITTED_ROWS / rows, *FITS)), below=self._criteria.of(model) + MARGIN
        )
        found = [*self._moves.additions(model, wanted), *self._moves.swaps(model, wanted)]
        return [other for other in found if len(set(other).difference(model)) == 1]

    def _slope(self, model: Model) -> float:
        """The statistic for each unit of the drop, over a step that is worth about 1."""
        drop, noise = self._fitter.drop(model), self._models.regression.noise(self._fitter.base)
        steps = (
            min(drop, noise) * np.logspace(-12, 0, 13) if drop else noise * np.logspace(-3, 0, 4)
        )
        ends = np.append(drop, drop - steps if drop else steps)
        statistics = self._measure.from_drop(ends)
        changes = np.abs(statistics[1:] - statistics[0])
        best = np.abs(np.log(changes + 1e-300)).argmin()
        slope = changes[best] / steps[best] if steps[best] else 1.0
        return float(slope) if 0 < slope < np.inf else 1.0

    def _taking_part(
        self, model: Model, neighbours: list[Model], slope: float
    ) -> tuple[Ints, Floats]:
        """The likeliest stored terms, the model's own first, and how far each falls short."""
        store, criteria = self._store, self._criteria
        partners = self._models.add_tandems(model)
        shortfalls = self._moves.shortfalls(model, slope)
        for leader, partner in map(store.places, partners.items()):
            shortfalls[partner] = min(shortfalls[partner], shortfalls[leader])
        for other, value in zip(neighbours, criteria.of_all(neighbours)):
            place = store.places(tuple(set(other).difference(model)))
            shortfalls[place] = np.minimum(shortfalls[place], value - criteria.of(model))
        rests = [without(model, term) for term in model]
        # Sorted by what the data say, the terms are in one order whatever that of the columns.
        own = np.array(store.places(model), np.int64)[np.argsort(criteria.of_all(rests, model))]
        shortfalls[own] = -np.inf
        others = np.argsort(shortfalls, kind="stable")[len(own) :]
        columns = np.cumsum(store.widths[others])
        is_likely = (shortfalls[others] < LIKELY) & (columns <= MOST_COLUMNS)
        has_room = columns <= COLUMNS + COLUMNS_PER_TERM * store.width(model)
        places = np.concatenate([own, others[is_likely | has_room]])
        if self._limits.hierarchy:
            lacking = self._candidates.missing_parents(store.terms[places], store.terms[places])
            parents = tuple(np.unique(lacking[lacking >= 0]).tolist())
            store.include([parents])
            places = np.append(places, store.places(parents)).astype(np.int64)
            shortfalls = np.append(shortfalls, np.full(len(store) - len(shortfalls), LIKELY))
        return places, shortfalls[places].clip(0.0, None)

    def _least_squares(self, model: Model, terms: Model) -> tuple[Floats, Floats]:
        """The terms' products with each other and the working response, beyond the base."""
        design, state = self._fitter.state(model)
        local = state.with_observed_weights().weight
        weight = local + REGAINED * np.maximum(self._fitter.base.weight - local, 0.0)
        weight *= max(local.sum() / weight.sum(), REGAINED)
        root, base = np.sqrt(weight), self._models.regression.base
        z = self._store.design.columns(np.array(self._store.columns(terms), np.int64))
        response = state.score + weight * (state.coef @ design)
        scores = z @ response
        basis = inverse_root((base * weight) @ base.T) @ base
        z *= root
        explained = z @ (basis * root).T
        scores -= explained @ (basis @ response)
        gram = z @ z.T
        squares = gram.diagonal().copy()
        gram -= explained @ explained.T
        sizes = np.sqrt(np.where(gram.diagonal() > 1e-9 * squares, gram.diagonal(), np.inf))
        gram /= sizes
        gram /= sizes[:, None]
        np.fill_diagonal(gram, 1 + RIDGE)
        return gram, scores / sizes

    def _bend(
        self, model: Model, terms: list[int], gram: Floats, scores: Floats
    ) -> tuple[float, float]:
        """What the model explains, and the b with which a loss of x in that is x + b x^2 of drop.

        A likelihood is not quadratic over the whole of a large effect.
        """
        owners = np.repeat(terms, self._store.widths_of(tuple(terms)))
        root = inverse_root(gram[: len(owners), : len(owners)])
        solved = root @ scores[: len(owners)]
        if self._is_exact or not model:
            return float(solved @ solved), 0.0
        losses, lacking = np.zeros((2, len(terms)))
        for place, term in enumerate(terms):
            own = root[:, owners == term]
            losses[place] = np.square(inverse_root(own.T @ own) @ own.T @ solved).sum()
            lost = self._fitter.drop(model) - self._fitter.drop(without(model, term))
            lacking[place] = lost - losses[place]
        bend = losses**2 @ lacking / ((losses**4).sum() + 1e-300)
        return float(solved @ solved), float(bend)

    def _evidence(
        self, model: Model, explained: float, slope: float, bend: float, most_columns: int
    ) -> tuple[Floats, Floats]:
        """Sums of squares, which lie closest together around the model's, and their evidence."""
        steps = np.sinh(np.linspace(-4, 4, 257)) * 20 / slope
        # The slope may fall by half at most, so that losing more is always worse.
        changes = steps * np.maximum(1 + bend * np.maximum(-steps, 0.0), 0.75)
        with np.errstate(all="ignore"):
            statistics = self._measure.from_drop(np.maximum(self._fitter.drop(model) + changes, 0))
        statistics = np.fmax.accumulate(np.where(np.isfinite(statistics), statistics, 0.0))
        columns = np.arange(most_columns + 1)[:, None]
        evidence = self._costs.evidence(statistics, columns)
        return explained + steps, evidence + np.zeros(columns.shape)

    def _variables(self, terms: Ints) -> tuple[Ints, Ints]:
        effects = np.array(self._candidates.split(terms))
        known = np.unique(effects[effects >= 0])
        both = effects, self._candidates.missing_parents(terms, ())
        first, second = (np.where(x < 0, -1, np.searchsorted(known, x)).T.copy() for x in both)
        return first, second

    def _correct(self, near: Approximation, model: Model, neighbours: list[Model]) -> None:
        """Set the further costs so that the centre and each of its neighbours is exact."""
        place_of = {term: place for place, term in enumerate(near.terms.tolist())}
        neighbours = [other for other in neighbours if place_of.keys() >= set(other)]
        rests = [without(model, term) for term in near.terms[: len(model)].tolist()]
        models = [model, *rests, *neighbours]
        places = np.full((len(models), len(model) + 1), -1)
        for row, each in zip(places, models):
            row[: len(each)] = [place_of[term] for term in each]
        exact = np.array(self._criteria.of_all(models, model))
        errors = exact - criteria_of_models(near, Factor.for_models_of(near), places)
        errors = np.nan_to_num(errors, posinf=0.0, neginf=0.0)
        near.size_costs[:] += errors[0]
        errors -= errors[0]
        near.removal_costs[:] = errors[1 : len(model) + 1]
        moves = list(zip(exact[len(model) + 1 :], errors[len(model) + 1 :], neighbours))
        added = np.zeros(len(near.terms))
        # Additions come first, and of a term's swaps the likeliest comes last and stays.
        for _, error, other in sorted(moves, key=lambda move: (-len(move[2]), -move[0])):
            (newcomer,) = (place_of[term] for term in set(other).difference(model))
            if leavers := set(model).difference(other):
                near.stands_for[newcomer] = place_of[leavers.pop()]
                near.swap_costs[newcomer] = error - added[newcomer]
            else:
                added[newcomer] = error
        near.costs[:] += added
