"""Conformance checks for plugin authors. Each raises an AssertionError that says what is wrong.

def test_my_penalty():
    glmselect.testing.check_penalty(MyPenalty())
"""

import dataclasses
import pickle
from collections.abc import Iterator
from itertools import combinations, permutations
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.testing import assert_allclose

from glmselect.contracts.component import Component
from glmselect.data.dataset import Dataset
from glmselect.data.files import DataFile
from glmselect.errors import InputError
from glmselect.host.registry import checked
from glmselect.plugin import (
    Candidate,
    Family,
    Floats,
    Inference,
    Model,
    Objective,
    Penalty,
    Place,
    Reader,
    Search,
    Shrinkage,
    Size,
    Space,
    Statistic,
    TermPenalty,
    Weighted,
)
from glmselect.testing import likelihoods
from glmselect.testing.likelihoods import require
from glmselect.verbs.fitting import fit
from glmselect.verbs.inferring import infer
from glmselect.verbs.selecting import select
from glmselect.verbs.shrinking import shrink


def _check_component(component: Component, base: Any) -> None:
    require(not isinstance(component, type | str), "pass an instance, as in MyComponent()")
    try:
        checked(type(component), [base])
    except TypeError as error:
        raise AssertionError(str(error)) from None
    require(vars(type(component)).get("__doc__"), "it needs a docstring, which users will see")
    require(dataclasses.replace(component) == component, "its fields must hold all its state")
    if "<locals>" not in type(component).__qualname__:
        require(pickle.loads(pickle.dumps(component)) == component, "it must survive pickling")


def _planted() -> tuple[Floats, Floats]:
    """Six candidates, of which x1 and x4 have large effects on a count."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((300, 6))
    return x, rng.poisson(np.exp(1 + 0.5 * x[:, 1] - 0.5 * x[:, 4])).astype(float)


def _finds_planted(**options: Any) -> None:
    found = {str(term) for term in select(*_planted(), **options).terms}
    require(found >= {"x1", "x4"}, f"it must find two large effects, but chose {sorted(found)}")


def check_family(family: Family, y: Any = None) -> None:
    """Check the derivatives against the log-likelihood, and that the verbs work with the family.

    Give a valid `y`, of some hundreds of rows that follow the family, if it has no `sample`.
    """
    _check_component(family, Family)
    rng = np.random.default_rng(0)
    can_sample = y is None
    y = family.sample(np.full(400, 0.4), rng) if y is None else np.asarray(y, float)
    shape = (len(y), len(family.columns)) if len(family.columns) > 1 else (len(y),)
    require(y.shape == shape, f"with the `columns` {family.columns}, y needs the shape {shape}")
    require(family.accepts(y).shape == (len(y),), "`accepts` must give one answer for each row")
    require(family.accepts(y).all(), "`accepts` must accept valid responses")
    likelihoods.check(family, y, rng)
    if can_sample:
        _check_recovery(family)
    start = np.full((1, len(y)), family.start(y, np.ones(len(y))))
    ranks = family.for_data(y, np.ones(len(y))).evaluate(y, start)[1][0].argsort().argsort()
    x = rng.normal(size=(len(y), 2))
    x[:, 1] += (ranks - ranks.mean()) / ranks.std()
    found = select(x, y, family=family).terms
    require("x1" in map(str, found), "a selection with it must find a large effect")
    fitted = fit(x, y, family=family)
    require(fitted.converged, "a fit with it must converge")
    require(np.isfinite(fitted.predict(x)).all(), "its predictions must be finite")
    path = shrink(x, y, family=family, cv=3, n_lambdas=20, min_ratio=1e-6)
    assert_allclose(
        path.coefs[-1], fitted.coef[-2:], 1e-3, 1e-4, err_msg="its path must end at its fit"
    )


def _check_recovery(family: Family) -> None:
    x = np.random.default_rng(0).uniform(-1, 1, (5000, 1))
    level = family.link(np.array([0.4])).item()
    slope = 0.5 * abs(level)
    y, again = (
        family.sample(family.mean(level + slope * x[:, 0]), np.random.default_rng(1)) for _ in "12"
    )
    require(np.array_equal(y, again), "`sample` must draw from the generator that it is given")
    fitted = fit(x, y, family=family)
    expected = np.array([level, slope])[-len(fitted.coef) :]
    require(
        (np.abs(fitted.coef - expected) < 4.5 * np.sqrt(np.diag(fitted.covariance))).all(),
        f"a fit to its own `sample` gives {fitted.coef.round(3)} for {expected.round(3)}: "
        "does the log-likelihood lack a term?",
    )


@dataclasses.dataclass(frozen=True)
class _Everything(Search):
    """Every model of the few candidates."""

    def explore(self, objective: Objective) -> Iterator[Model]:
        terms = objective.candidates()
        for size in range(1, len(terms) + 1):
            yield from combinations(terms, size)


@dataclasses.dataclass(frozen=True)
class _Greedy(Search):
    """The best term, again and again."""

    def explore(self, objective: Objective) -> Iterator[Model]:
        model: Model | None = ()
        while model := objective.best_addition(model or ()):
            yield model


def check_statistic(statistic: Statistic) -> None:
    """Check that the statistic depends on the model alone, and that its shortlists are sound."""
    _check_component(statistic, Statistic)
    _finds_planted(statistic=statistic)
    x, y = _planted()
    best = select(x, y, statistic=statistic, search=_Everything())
    assert best.report is not None
    objective = best.report.objective
    base = objective.measure.of(objective.fits([()]))
    assert_allclose(base, 0, atol=1e-9, err_msg="the base model must get 0")
    rising = np.diff(objective.measure.from_drop(np.linspace(0, 5, 20).reshape(2, 10)).ravel())
    require((rising > 0).all(), "`from_drop` must increase")
    changed = select(1e3 * x[::-1, ::-1] + 5, y[::-1], statistic=statistic, search=_Everything())
    assert_allclose(
        changed.criterion, best.criterion, 1e-6, err_msg="order and units must not matter"
    )
    greedy = select(x, y, statistic=statistic, search=_Greedy())
    named = best.with_terms(greedy.terms)
    assert_allclose(greedy.criterion, named.criterion, 1e-6, err_msg="the route must not matter")


def check_penalty(penalty: Penalty) -> None:
    """Check that the penalty is 0 for the empty model, finite, and larger for larger models."""
    _check_component(penalty, Penalty)
    rng = np.random.default_rng(0)
    for space in (
        Space(20, 1, 0),
        Space(50, 2, 1),
        Space(200, 33, 528),
        Space(5000, 10**6, 10**11),
    ):
        ready = penalty.calibrated(space, lambda count: 8 + rng.chisquare(2, (count, 2)))
        require(ready.cost(Size(0, 0, 0), space) == 0, f"the empty model must cost 0 in {space}")
        sizes = [Size(1, 0, 1), Size(1, 0, 3)]
        if space.pairs:
            sizes += [Size(0, 1, 1), Size(2, 1, 3)]
        costs = [ready.cost(size, space) for size in sizes]
        require(
            np.isfinite(costs).all() and min(costs) >= 0,
            f"costs must be finite and not negative: {costs}",
        )
        require(costs[1] >= costs[0], f"more columns must not cost less in {space}")
    if isinstance(ready, TermPenalty):
        _check_terms(ready)
    _finds_planted(penalty=penalty)
    _finds_planted(penalty=penalty, interactions=True, priors={"x1": 2, "x2": 0.5})


def _check_terms(penalty: TermPenalty) -> None:
    space, places = Space(200, 33, 528), (Place("1", 20.0), Place("2", 35.0))
    terms = [
        Candidate(("a",), 1, places[:1], 2.0),
        Candidate(("b",), 1, places[1:], 0.5),
        Candidate(("a", "b"), 1, places),
        Candidate(("c",), 3, (None,)),
        Candidate(("b", "c"), 3, (places[1], None), 0.5),
    ]
    costs = [penalty.cost_of(order, space) for order in permutations(terms)]
    require(np.isfinite(costs).all(), "costs must be finite, with a place or without one")
    assert_allclose(costs, costs[0], err_msg="the order of the terms must not matter")
    favoured = penalty.cost_of([terms[0]._replace(prior=5.0)], space)
    require(favoured <= penalty.cost_of(terms[:1], space), "a higher prior must not cost more")
    for size in range(len(terms)):
        model, others = terms[:size], terms[size:]
        assert_allclose(
            penalty.addition_costs(model, others, space),
            [penalty.cost_of([*model, other], space) for other in others],
            err_msg="`addition_costs` must agree with `cost_of`",
        )


def check_search(search: Search, posterior: bool = False) -> None:
    """Check that the search yields valid models, repeats itself, and finds plain effects.

    With `posterior`, its weights must also agree with exp(-criterion / 2) over all models.
    """
    _check_component(search, Search)
    _finds_planted(search=search)
    x, y = _planted()
    for options in (
        {},
        {"max_terms": 0},
        {"interactions": True, "hierarchy": True, "max_terms": 3},
    ):
        selection = select(x, y, search=search, **options)  # type: ignore[arg-type]
        assert selection.report is not None
        objective = selection.report.objective
        path, terms = list(search.explore(objective)), set(objective.candidates())
        for step in path:
            model = step.model if isinstance(step, Weighted) else step
            valid = isinstance(model, tuple) and list(model) == sorted(terms.intersection(model))
            require(valid, f"{model!r} is not a sorted tuple of distinct candidates")
        repeats = list(search.explore(objective)) == path
        require(repeats, "the same problem must give the same path: use `objective.random()`")
    inclusion = dict(select(x, y, search=search).inclusion.iter_rows())
    require(min(inclusion.get(x, 0) for x in ("x1", "x4")) > 0.5, "large effects must be likely")
    if posterior:
        weak = 0.13 * x[:, :3].sum(axis=1) + np.random.default_rng(1).normal(size=len(y))
        ours, exact = (
            dict(select(x, weak, search=s).inclusion.rows()) for s in (search, _Everything())
        )
        error = max(abs(ours.get(term, 0.0) - exact[term]) for term in exact)
        require(error < 0.07, f"its inclusion probabilities are out by up to {error:.2f}")


def check_shrinkage(shrinkage: Shrinkage) -> None:
    """Check the penalty's shape, and that its path meets the conditions for a minimum."""
    _check_component(shrinkage, Shrinkage)
    sizes = np.linspace(0, 5, 50)
    for strength in (0.01, 1.0):
        slopes = shrinkage.slope(sizes, strength)
        require(np.shape(slopes) == sizes.shape, "`slope` needs the shape of `sizes`")
        require((slopes >= 0).all() and (np.diff(slopes) <= 0).all(), "`slope` must not rise")
        require(slopes[0] > 0 or shrinkage.ridge(strength) > 0, "it must penalise something")
    x, y = _planted()
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    path = shrink(x, y, method=shrinkage, cv=None, n_lambdas=20)
    for strength, intercept, coef in zip(path.lambdas.tolist(), path.intercepts, path.coefs):
        pull = (y - np.exp(intercept + x @ coef)) @ x / len(y) - shrinkage.ridge(strength) * coef
        slopes = shrinkage.slope(np.abs(coef), strength)
        excess = np.where(coef == 0, np.abs(pull) - slopes, np.abs(pull - slopes * np.sign(coef)))
        require(excess.max() < 1e-4, f"the fit at lambda {strength:.3g} is not a minimum")
    require(path.coefs[-1, 1] > 0 > path.coefs[-1, 4], "its path must reach two large effects")


def check_inference(inference: Inference) -> None:
    """Check that the method finds plain effects, and rejects noise about as often as it claims."""
    _check_component(inference, Inference)
    table = infer(*_planted(), method=inference).table
    require((table["p_adjusted"][[1, 4]] < 0.01).all(), "it must find two large effects")
    inside = table["estimate"].is_between(table["conf_low"], table["conf_high"])
    require(inside.all(), "each interval must hold its estimate")
    alone = infer(*_planted(), method=inference, test="x4").table
    assert_allclose(alone["p_value"], table["p_value"][4], 1e-4, err_msg="`tested` must not matter")
    rng, rejected = np.random.default_rng(0), []
    for _ in range(20):
        noise = infer(rng.normal(size=(150, 15)), rng.normal(size=150), method=inference)
        rejected += (noise.table["p_value"] < 0.05).to_list()
    require(np.mean(rejected) < 0.1, f"it rejects {np.mean(rejected):.0%} of noise at 0.05")


def check_reader(reader: Reader, sample: str | PathLike[str]) -> None:
    """Check that the reader reads this file, and raises only InputError for damaged copies."""
    _check_component(reader, Reader)
    file = DataFile(sample)
    require(reader.recognises(file), "it must recognise its sample")
    data = reader.read(file)
    require(isinstance(data, Dataset) and data.n_rows, "it must return a Dataset with rows")
    content, rng = Path(sample).read_bytes(), np.random.default_rng(0)
    for cut in [0, 1, *rng.integers(len(content), size=20).tolist()]:
        for damaged in (content[:cut], content[:cut] + rng.bytes(3) + content[cut + 1 :]):
            try:
                reader.read(DataFile(sample, damaged))
            except InputError:
                continue
            except Exception as error:
                raise AssertionError(
                    f"a damaged file must raise InputError, not {error!r}"
                ) from error
