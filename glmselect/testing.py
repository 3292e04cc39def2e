"""Conformance checks for plugin authors. Each raises an AssertionError that says what is wrong.

def test_my_penalty():
    glmselect.testing.check_penalty(MyPenalty())
"""

import dataclasses
import pickle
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
    Family,
    Floats,
    Inference,
    Penalty,
    Reader,
    Search,
    Shrinkage,
    Size,
    Space,
    Statistic,
)
from glmselect.verbs.inferring import infer
from glmselect.verbs.selecting import select
from glmselect.verbs.shrinking import shrink


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise AssertionError(problem)


def _check_component(component: Component, base: Any) -> None:
    _require(not isinstance(component, type), "pass an instance, as in MyComponent()")
    try:
        checked(type(component), [base])
    except TypeError as error:
        raise AssertionError(str(error)) from None
    _require(vars(type(component)).get("__doc__"), "it needs a docstring, which users will see")
    _require(dataclasses.replace(component) == component, "its fields must hold all its state")
    if "<locals>" not in type(component).__qualname__:
        _require(pickle.loads(pickle.dumps(component)) == component, "it must survive pickling")


def _planted() -> tuple[Floats, Floats]:
    """Six candidates, of which x1 and x4 have large effects on a count."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((300, 6))
    return x, rng.poisson(np.exp(1 + 0.5 * x[:, 1] - 0.5 * x[:, 4])).astype(float)


def _finds_planted(**options: Any) -> None:
    found = {str(term) for term in select(*_planted(), **options).terms}
    _require(found >= {"x1", "x4"}, f"it must find two large effects, but chose {sorted(found)}")


def check_family(family: Family, y: Any = None) -> None:
    """Check the derivatives against the log-likelihood. Give valid `y` if it has no `sample`."""
    _check_component(family, Family)
    rng = np.random.default_rng(0)
    y = family.sample(np.full(400, 0.4), rng) if y is None else np.asarray(y, float)
    _require(family.accepts(y).all(), "`accepts` must accept valid responses")
    start = family.start(y, np.ones(len(y)))
    eta = start + 0.05 * max(abs(start), 0.1) * rng.standard_normal((3, len(y)))
    before = eta.copy()
    parts = loglik, score, weight = family.evaluate(y, eta)
    _require(np.array_equal(eta, before), "`evaluate` must not change eta")
    _require(all(np.shape(part) == eta.shape for part in parts), "results need the shape of eta")
    _require(np.isfinite(parts).all() and (weight > 0).all(), "weights must be finite and positive")
    assert_allclose(family.link(family.mean(eta)), eta, 1e-7, 1e-9, err_msg="link must invert mean")
    assert_allclose(family.evaluate(y, eta[1:2])[0], loglik[1:2], err_msg="models must not mix")
    step = 1e-5 * max(abs(start), 0.1)
    above, below = family.evaluate(y, eta + step), family.evaluate(y, eta - step)
    slope = (above[0] - below[0]) / (2 * step)
    # A parameter that the family estimates moves with eta, which only cancels in the sum.
    summed = np.ones((len(y), 1)) if family.parameters(y, eta[0]) else np.eye(len(y))
    assert_allclose(
        score @ summed, slope @ summed, 1e-4, 1e-4, err_msg="the score must be the derivative"
    )
    # The score is weight x (y - mean) / slope of the mean, whatever the link.
    rise = (family.mean(eta + step) - family.mean(eta - step)) / (2 * step)
    expected = weight * (y - family.mean(eta)) / rise
    assert_allclose(score, expected, 1e-4, 1e-6, err_msg="the weight must be Fisher's")
    with np.errstate(all="ignore"):
        perfect = family.link(y)
    inside = np.isfinite(perfect)
    if inside.any() and not family.parameters(y, eta[0]):
        left = family.deviances(y[inside], perfect[inside])
        assert_allclose(left, 0, atol=1e-6, err_msg="a perfect fit must have a log-likelihood of 0")
    if family.quadratic:
        assert_allclose(above[2], below[2], err_msg="a quadratic family has constant weights")
    signal = family.link(np.array([y.mean()])) + (y - y.mean()) / y.std() + rng.normal(size=len(y))
    x = np.column_stack([rng.normal(size=len(y)), signal])
    found = select(x, y, family=family, statistic="lrt").terms
    _require("x1" in map(str, found), "a selection with it must find a large effect")


def check_statistic(statistic: Statistic) -> None:
    """Check that the statistic depends on the model alone, and that its shortlists are sound."""
    _check_component(statistic, Statistic)
    _finds_planted(statistic=statistic)
    x, y = _planted()
    best = select(x, y, statistic=statistic, search="exhaustive")
    assert best.report is not None
    objective = best.report.objective
    base = objective.measure.of(objective.fitter.fit([()]))
    assert_allclose(base, 0, atol=1e-9, err_msg="the base model must get 0")
    rising = np.diff(objective.measure.from_drop(np.linspace(0, 5, 20).reshape(2, 10)).ravel())
    _require((rising > 0).all(), "`from_drop` must increase")
    changed = select(1e3 * x[::-1, ::-1] + 5, y[::-1], statistic=statistic, search="exhaustive")
    assert_allclose(
        changed.criterion, best.criterion, 1e-6, err_msg="order and units must not matter"
    )
    greedy = select(x, y, statistic=statistic, search="stepwise")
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
        _require(ready.cost(Size(0, 0, 0), space) == 0, f"the empty model must cost 0 in {space}")
        sizes = [Size(1, 0, 1), Size(1, 0, 3)] + [Size(0, 1, 1), Size(2, 1, 3)] * bool(space.pairs)
        costs = [ready.cost(size, space) for size in sizes]
        _require(np.isfinite(costs).all() and min(costs) >= 0, f"costs {costs} in {space}")
        _require(costs[1] >= costs[0], f"more columns must not cost less in {space}")
    _finds_planted(penalty=penalty)


def check_search(search: Search) -> None:
    """Check that the search yields valid models, repeats itself, and finds plain effects."""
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
        for model in path:
            valid = isinstance(model, tuple) and list(model) == sorted(terms.intersection(model))
            _require(valid, f"{model!r} is not a sorted tuple of distinct candidates")
        _require(
            list(search.explore(objective)) == path, "the same problem must give the same path"
        )


def check_shrinkage(shrinkage: Shrinkage) -> None:
    """Check the penalty's shape, and that its path meets the conditions for a minimum."""
    _check_component(shrinkage, Shrinkage)
    sizes = np.linspace(0, 5, 50)
    for strength in (0.01, 1.0):
        slopes = shrinkage.slope(sizes, strength)
        _require(np.shape(slopes) == sizes.shape, "`slope` needs the shape of `sizes`")
        _require((slopes >= 0).all() and (np.diff(slopes) <= 0).all(), "`slope` must not rise")
        _require(slopes[0] > 0 or shrinkage.ridge(strength) > 0, "it must penalise something")
    x, y = _planted()
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    path = shrink(x, y, method=shrinkage, cv=None, n_lambdas=20)
    for strength, intercept, coef in zip(path.lambdas.tolist(), path.intercepts, path.coefs):
        pull = (y - np.exp(intercept + x @ coef)) @ x / len(y) - shrinkage.ridge(strength) * coef
        slopes = shrinkage.slope(np.abs(coef), strength)
        excess = np.where(coef == 0, np.abs(pull) - slopes, np.abs(pull - slopes * np.sign(coef)))
        _require(excess.max() < 1e-4, f"the fit at lambda {strength:.3g} is not a minimum")
    _require(path.coefs[-1, 1] > 0 > path.coefs[-1, 4], "its path must reach two large effects")


def check_inference(inference: Inference) -> None:
    """Check that the method finds plain effects, and rejects noise about as often as it claims."""
    _check_component(inference, Inference)
    table = infer(*_planted(), method=inference).table
    _require((table["p_adjusted"][[1, 4]] < 0.01).all(), "it must find two large effects")
    inside = table["estimate"].is_between(table["conf_low"], table["conf_high"])
    _require(inside.all(), "each interval must hold its estimate")
    alone = infer(*_planted(), method=inference, test="x4").table
    assert_allclose(alone["p_value"], table["p_value"][4], 1e-4, err_msg="`tested` must not matter")
    rng, rejected = np.random.default_rng(0), []
    for _ in range(20):
        noise = infer(rng.normal(size=(150, 15)), rng.normal(size=150), method=inference)
        rejected += (noise.table["p_value"] < 0.05).to_list()
    _require(np.mean(rejected) < 0.1, f"it rejects {np.mean(rejected):.0%} of noise at 0.05")


def check_reader(reader: Reader, sample: str | PathLike[str]) -> None:
    """Check that the reader reads this file, and raises only InputError for damaged copies."""
    _check_component(reader, Reader)
    file = DataFile(sample)
    _require(reader.recognises(file), "it must recognise its sample")
    data = reader.read(file)
    _require(isinstance(data, Dataset) and data.n_rows, "it must return a Dataset with rows")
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
