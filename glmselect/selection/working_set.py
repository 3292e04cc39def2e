"""Which candidates a search looks at: all of them if they are few, and otherwise the promising."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.candidates.likeness import stand_ins, tandems
from glmselect.candidates.pairs import leading_pairs
from glmselect.candidates.scores import NO_LEADERS, Leaders, ScoreVectors, block_tests, score_tests
from glmselect.candidates.store import TermStore
from glmselect.contracts.statistic import Fits
from glmselect.genetics.kinship import evenly
from glmselect.models.mixed.working import Effects
from glmselect.models.problem import Problem
from glmselect.numerics.irls import State
from glmselect.numerics.screen import Screen
from glmselect.selection.fitter import Fitter
from glmselect.selection.screener import Screener, screener_for
from glmselect.terms import Model, with_terms

#: With up to this many candidates x rows, every candidate is in the working set from the start.
SMALL = 1_500_000
#: With more than this many, a pass leaves out what the model explains, until the last.
HUGE = 100_000_000
#: How many of the best main effects, and of the best pairs, each pass adds to the working set.
KEEP = 300
#: So many of the best additions are searched for a variable that hides part of their effect.
TANDEM_LEADERS = 8


@dataclass
class Outside:
    """What is known of the main effects, or the pairs, that are not in the working set."""

    pairs: bool
    #: The models at which they have all been tested, and whether those tests were whole.
    passes: dict[Model, bool] = field(default_factory=dict)
    #: The best gain among them, in the pass where that was least.
    best_gain: float = np.inf


class WorkingSet:
    """Implements `glmselect.plugin.Models`.

    `discounts` says how much less than usual each main effect costs, so that it is ranked fairly.
    """

    def __init__(
        self, problem: Problem, screener: Screener | None = None, discounts: Floats | None = None
    ) -> None:
        self.problem, self._candidates, self._discounts = problem, problem.candidates, discounts
        self.regression, space = problem.null.regression, problem.space
        self.count = space.mains + space.pairs
        fitting = SMALL // len(self.regression.y)
        self._keep = min(KEEP, max(KEEP // 4, fitting))  # tall columns cost more
        room = max(self._keep, fitting)
        if self._candidates.columns.fills_gaps and space.mains > 2 * KEEP:
            room = self._keep  # filling every column would cost more than the passes
        self._outside = []
        if space.mains > room:
            self._outside.append(Outside(pairs=False))
        if space.pairs and self.count > room:
            self._outside.append(Outside(pairs=True))
        if screener is None:
            plain = TermStore(self._candidates) if self._outside else problem.shared_store
            store = problem.null.term_store(plain)
            screener = screener_for(Fitter(self.regression, store, problem.job))
        self._screener, self.fitter, self.store = screener, screener.fitter, screener.fitter.store
        self._filled = False
        #: Whether to make do with the passes at the base model.
        self.hurried = False

    @property
    def observations(self) -> int:
        units = Effects.of(self.problem.dependence.groupings, self.regression).units
        return self.problem.space.n if units is None else units.count

    @property
    def groups(self) -> Ints | None:
        groupings = self.problem.dependence.groupings
        return max(groupings, key=lambda each: each.count).labels if groupings else None

    @property
    def lacks_mains(self) -> bool:
        return any(not outside.pairs for outside in self._outside)

    @property
    def lacks_pairs(self) -> bool:
        return any(outside.pairs for outside in self._outside)

    def with_discounts(self, discounts: Floats) -> "WorkingSet":
        """A working set that shares these fits, but makes passes of its own."""
        return WorkingSet(self.problem, self._screener, discounts)

    def screen(self, model: Model) -> Screen:
        """The screen at a model, after a new pass if an outsider may beat every insider."""
        if not self._filled:
            self._fill()
        screen = self._screener.at(model)
        for outside in () if self.hurried and model else self._outside:
            inside = screen.gains[(self.store.terms >= self._candidates.count) == outside.pairs]
            if inside.max(initial=0.0) < outside.best_gain and model not in outside.passes:
                self._pass(outside, model, whole=False)
                screen = self._screener.at(model)
        return screen

    def confirm(self, model: Model) -> bool:
        """Test every candidate at this model. Returns whether the working set grew."""
        before = len(self.store)
        for outside in self._outside if self._filled else ():
            if not outside.passes.get(model):
                self._pass(outside, model, whole=True)
        return len(self.store) > before

    def add_stand_ins(self, model: Model) -> None:
        """Store the terms that could replace the model's, which a pass beside those cannot see."""
        if not self._outside:
            return
        # A pass beside a few more terms will do, if what could replace those is stored too.
        passed = (each for each, is_whole in self._outside[0].passes.items() if is_whole)
        wider = min((each for each in passed if {*each} >= {*model}), key=len, default=model)
        self.confirm(wider)
        if wider:
            self.store.add(stand_ins(self._candidates, wider, self.lacks_mains, self.problem.job))

    def add_tandems(self, model: Model) -> dict[int, int]:
        """Store the variables that may hide the best additions' effects, and say whose."""
        if not self.lacks_mains:
            return {}
        terms, gains = self.store.terms, self.screen(model).gains
        mains = np.flatnonzero((terms < self._candidates.count) & (gains > 0))
        leaders = terms[mains[np.argsort(-gains[mains], kind="stable")[:TANDEM_LEADERS]]]
        columns, state = self.fitter.state(model)
        scores = self.problem.null.score_vectors(state, columns).vectors[0]
        partners = tandems(self._candidates, leaders, scores, self.problem.job)
        self.store.add(np.unique(np.array([*partners.values()], np.int64)))
        return partners

    def some_columns(self, most: int) -> Floats:
        self.screen(())
        return self.store.design.columns(evenly(len(self.store.design.factors), most))

    def most_correlated(self, values: Floats) -> tuple[str, Floats]:
        columns, at = self._candidates.columns, ScoreVectors(values[None], np.ones(len(values)))
        best = np.array([score_tests(columns, at, self.problem.job).gain.argmax()])
        return columns.variable_names(columns.owners[best])[0], columns.deviations(best)[0]

    def greedy(self) -> Iterator[Fits]:
        model: Model = ()
        most = max((self.regression.size - len(self.regression.base)) // 4, 1)
        while len(model) < most:
            gains = self.screen(model).gains
            if gains.max(initial=0.0) <= 0:
                return
            # Each further column of a wide term gains about one dispersion by chance alone.
            if not self.store.narrow:
                chance = self.regression.noise(self.fitter.state(model)[1]) * (
                    self.store.widths - 1
                )
                gains = np.where(gains > 0, (gains - chance) / np.sqrt(self.store.widths), -np.inf)
            larger = with_terms(model, self.store.terms.item(gains.argmax()))
            yield self.fitter.fit([larger], model)
            model = larger

    def _fill(self) -> None:
        self._filled = True
        if not self._outside and len(self.store) < self.count:
            self.store.add(self._candidates.everything())
        elif self._outside and not self.lacks_mains:
            self.store.add(self._candidates.mains)

    def _pass(self, outside: Outside, model: Model, whole: bool) -> None:
        problem, space = self.problem, self.problem.space
        columns, state = self.fitter.state(model)
        whole = whole or outside.pairs or not model or space.mains * space.n <= HUGE
        columns = columns if whole else columns[:1]
        leaders = self._leaders(outside, state, columns, None if model else problem)
        outside.passes[model] = whole
        outside.best_gain = min(outside.best_gain, leaders.threshold)
        self.store.add(np.sort(leaders.terms))
        if self.regression.redescending:
            by_ranks = self._leaders(outside, self.regression.by_ranks(state), columns, None)
            self.store.add(np.sort(by_ranks.terms))

    def _leaders(
        self, outside: Outside, state: State, columns: Floats, at_null: Problem | None
    ) -> Leaders:
        """The best outsiders at a fit. At the null model's, the problem may have their tests."""
        job, every = self.problem.job, self._candidates.columns
        at = self.problem.null.score_vectors(state, columns)
        if outside.pairs:
            return leading_pairs(self._candidates, at.vectors[0], at.weights, self._keep, job)
        scores = at_null.marginal if at_null else score_tests(every, at, job)
        return self._leading_mains(
            block_tests(every, at, scores, every.starts), self.regression.noise(state)
        )

    def _leading_mains(self, gains: Floats, noise: float) -> Leaders:
        mains = self._candidates.mains
        leaders = NO_LEADERS.merged(Leaders(mains, gains[mains]), self._keep)
        if self._discounts is None:
            return leaders
        cheap = Leaders(mains, gains[mains] + noise * self._discounts)
        return leaders._replace(
            terms=np.union1d(leaders.terms, NO_LEADERS.merged(cheap, self._keep).terms)
        )
