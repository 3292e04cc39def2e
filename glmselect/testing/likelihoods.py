"""Checks that a family's derivatives and flags agree with its log-likelihood."""

import numpy as np
from numpy.testing import assert_allclose

from glmselect.arrays import Floats
from glmselect.contracts.family import Family
from glmselect.contracts.parametric import Parameter, ParametricFamily, as_columns, limits_of
from glmselect.numerics.irls import Regression
from glmselect.numerics.likelihood import expand_numerically


def require(condition: object, problem: str) -> None:
    if not condition:
        raise AssertionError(problem)


def check(family: Family, y: Floats, rng: np.random.Generator) -> None:
    ones = np.ones(len(y))
    plain = family.for_data(y, ones)
    start = plain.start(y, ones)
    unit = max(abs(start), 0.1)
    eta = start + 0.05 * unit * rng.standard_normal((3, len(y)))
    if isinstance(plain, ParametricFamily):
        _check_arguments(plain, y, eta)
    _check_arrays(plain, y, eta)
    assert_allclose(family.link(family.mean(eta)), eta, 1e-7, 1e-9, err_msg="link must invert mean")
    _check_flags(plain, y, eta, unit)
    # Folds scale the weights, and users give uneven ones to a family that keeps them.
    weights = rng.uniform(0.5, 2, len(y)) if plain is not family or family.rowwise else ones
    weights = weights / weights.sum()
    moves = 1e-5 * unit * rng.standard_normal(eta.shape)
    _check_score(family.for_data(y, weights), y, eta, weights, moves)
    if family.coupled:
        _check_information(family.for_data(y, weights), y, eta, rng)
    if isinstance(plain, ParametricFamily) and plain.coupled:
        _check_parameters(plain, y, eta)
    if _is_glm(plain, y, eta, 1e-5 * unit):
        _check_perfect_fit(plain, y)
    else:
        _check_weight(plain, y, rng)


def _check_arguments(family: ParametricFamily, y: Floats, eta: Floats) -> None:
    own = family.own_parameters(y, eta)
    require(all(isinstance(each, Parameter) for each in own), "give a list of each `Parameter`")
    values = np.array([np.ravel(each.start)[0] for each in own]).clip(*limits_of(own))
    try:
        parts = family.evaluate_at(y, eta, as_columns(np.tile(values, (len(eta), 1))))
        family.predict(eta[0], values)
        if own:
            family.report({each.name: value for each, value in zip(own, values.tolist())})
    except LookupError as error:
        raise AssertionError(
            "`evaluate_at` and `predict` get the parameters in order, and `report` by name"
        ) from error
    require(all(np.shape(part) == eta.shape for part in parts), "results need the shape of eta")


def _check_arrays(family: Family, y: Floats, eta: Floats) -> None:
    before = eta.copy()
    parts = loglik, _, weight = family.evaluate(y, eta)
    require(np.array_equal(eta, before), "`evaluate` must not change eta")
    require(all(np.shape(part) == eta.shape for part in parts), "results need the shape of eta")
    require(np.isfinite(parts).all(), "the log-likelihood, score and weight must be finite")
    require((weight >= 0).all() and weight.any(), "weights must be positive")
    alone = family.evaluate(y, eta[1:2])[0]
    assert_allclose(alone, loglik[1:2], 1e-6, 1e-9, err_msg="models must not mix")


def _check_flags(family: Family, y: Floats, eta: Floats, unit: float) -> None:
    loglik, score, weight = family.evaluate(y, eta)
    shifted = family.evaluate(y, eta + 0.1 * unit)
    unchanged = np.allclose(shifted[0].sum(axis=1), loglik.sum(axis=1), 0, 1e-6)
    require(
        unchanged != family.has_intercept,
        "`has_intercept` must be False exactly if a constant added to eta changes nothing",
    )
    if family.quadratic:
        assert_allclose(shifted[2], weight, err_msg="a quadratic family has constant weights")
    if family.rowwise:
        moved = np.arange(len(y)) % 2 == 0
        others = family.evaluate(y, eta + 0.1 * unit * moved)[1][:, ~moved]
        require(np.allclose(others, score[:, ~moved]), "its rows interact: set `rowwise = False`")


def _check_score(family: Family, y: Floats, eta: Floats, weights: Floats, moves: Floats) -> None:
    change = (family.evaluate(y, eta + moves)[0] - family.evaluate(y, eta - moves)[0]) / 2
    expected = family.evaluate(y, eta)[1] * moves
    tolerance = 1e-4 * float(np.abs(expected).mean())
    if family.coupled:  # only the whole likelihood has a derivative
        change, expected = change @ weights, expected @ weights
    assert_allclose(expected, change, 1e-4, tolerance, err_msg="the score must be the derivative")


def _check_information(family: Family, y: Floats, eta: Floats, rng: np.random.Generator) -> None:
    columns = rng.standard_normal((len(eta), 2, len(y)))
    ours = family.expand(y, eta).information(columns)
    expected = expand_numerically(lambda eta: family.evaluate(y, eta), eta).information(columns)
    tolerance = 1e-3 * float(np.abs(expected).mean())
    assert_allclose(
        ours, expected, 1e-3, tolerance, err_msg="the information must be the score's derivative"
    )


def _check_parameters(family: ParametricFamily, y: Floats, eta: Floats) -> None:
    own, best = family.own_parameters(y, eta), family.maximise(y, eta)
    require(own, "`own_parameters` must list at least one, unless the family is `rowwise`")
    reported = family.report({each.name: x for each, x in zip(own, best.values[0].tolist())})
    require(len(reported) == len(own), "`report` must give one value for each parameter, in order")
    limits = limits_of(own)
    values = as_columns(np.clip(best.values + 0.01, limits[0] + 0.01, limits[1] - 0.01))
    ours = family.derivatives(y, eta, values, limits)
    expected = ParametricFamily.derivatives(family, y, eta, values, limits)
    for name, part, wanted in zip(ours._fields, ours, expected):
        tolerance = 1e-3 * float(np.abs(wanted).mean())
        assert_allclose(part, wanted, 1e-3, tolerance, err_msg=f"`derivatives` has a wrong {name}")


def _is_glm(family: Family, y: Floats, eta: Floats, step: float) -> bool:
    """Whether the score is weight x (y - mean) / slope of the mean, as Fisher's weight makes it."""
    if y.ndim > 1 or family.coupled:
        return False
    _, score, weight = family.evaluate(y, eta)
    rise = (family.mean(eta + step) - family.mean(eta - step)) / (2 * step)
    return np.allclose(score, weight * (y - family.mean(eta)) / rise, 1e-4, 1e-6)


def _check_perfect_fit(family: Family, y: Floats) -> None:
    with np.errstate(all="ignore"):
        perfect = family.link(y)
    inside = np.isfinite(perfect)
    if inside.any():
        left = family.deviances(y[inside], perfect[inside])
        assert_allclose(left, 0, atol=1e-6, err_msg="a perfect fit must have a log-likelihood of 0")


def _check_weight(family: Family, y: Floats, rng: np.random.Generator) -> None:
    """On average, Fisher's weight is the curvature of the log-likelihood at the fit."""
    ones = np.ones(len(y))
    eta = Regression(family, y, ones, 0 * ones, ones[None]).base_fit.eta[None]
    expansion = expand_numerically(lambda eta: family.evaluate(y, eta), eta)
    signs = rng.choice([-1.0, 1.0], (1, 20, len(y)))
    ratio = expansion.weight.mean() / (expansion.information(signs) * signs).mean()
    require(0.7 < ratio < 1.4, f"the weight must be Fisher's, not {ratio:.2f} times the curvature")
