"""Families as a third party would write them, and the faults that their check catches."""

import itertools
from dataclasses import dataclass

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import digamma, expit, gammaln, logit, polygamma
from statsmodels.othermod.betareg import BetaModel

import glmselect as gs
from glmselect import testing
from glmselect.plugin import (
    Family,
    Parameter,
    ParametricFamily,
)
from glmselect_builtin.families import Cox
from problems import names


class LogLink:
    def link(self, mean):
        return np.log(mean)

    def mean(self, eta):
        return np.exp(eta)


@dataclass(frozen=True)
class Breslow(LogLink, Family):
    """Cox's model in plain numpy."""

    name = "breslow"
    columns = ("time", "status")
    rowwise = False
    has_intercept = False

    def evaluate(self, y, eta):
        time, status = y.T
        at_risk = 1.0 * (time[:, None] >= time)
        totals = np.exp(eta) @ at_risk
        expected = np.exp(eta) * ((status / totals) @ at_risk.T)
        return status * (eta - np.log(totals)), status - expected, expected


@dataclass(frozen=True)
class Zip(LogLink, ParametricFamily):
    """A zero-inflated Poisson in plain numpy."""

    name = "zip"

    def own_parameters(self, y, eta):
        return [Parameter("zero_logit", -1.0)]

    def evaluate_at(self, y, eta, parameters):
        share, mean = expit(parameters[0]), np.exp(eta)
        extra = share / (share + (1 - share) * np.exp(-mean))
        counts = np.log1p(-share) + y * eta - mean - gammaln(y + 1)
        return (
            np.where(y == 0, np.log(share / extra), counts),
            (y - mean) * (1 - extra * (y == 0)),
            (1 - share) * mean - share * (1 - extra) * mean**2,
        )

    def predict(self, eta, parameters):
        return expit(-parameters[0]) * np.exp(eta)

    def sample(self, mean, rng):
        return 1.0 * rng.poisson(mean) * (rng.random(len(mean)) > 0.3)


@dataclass(frozen=True)
class Beta(ParametricFamily):
    """A proportion."""

    name = "beta"

    def link(self, mean):
        return logit(mean)

    def mean(self, eta):
        return expit(eta)

    def own_parameters(self, y, eta):
        return [Parameter("log_precision", 1.0)]

    def evaluate_at(self, y, eta, parameters):
        precision, mean = np.exp(parameters[0]), expit(eta)
        a, b, slope = precision * mean, precision * (1 - mean), precision * mean * (1 - mean)
        loglik = gammaln(precision) - gammaln(a) - gammaln(b)
        loglik += (a - 1) * np.log(y) + (b - 1) * np.log1p(-y)
        score = slope * (logit(y) - digamma(a) + digamma(b))
        return loglik, score, slope**2 * (polygamma(1, a) + polygamma(1, b))

    def sample(self, mean, rng):
        return rng.beta(8 * mean, 8 * (1 - mean))


def test_a_third_partys_cox_has_no_intercept_or_dispersion():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 2))
    y = np.c_[np.ceil(9 * rng.exponential(np.exp(-x[:, 0]))), rng.random(200) < 0.7]
    testing.check_family(Breslow(), y)
    fit, theirs = gs.fit(x, y, family=Breslow()), sm.PHReg(y[:, 0], x, y[:, 1]).fit()
    assert (fit.table["term"].to_list(), fit.dispersion) == (["x0", "x1"], 1)
    assert fit.table["estimate", "std_error"].to_numpy() == pytest.approx(
        np.c_[theirs.params, theirs.bse], rel=1e-5
    )
    table = {"a": x[:, 0], "b": x[:, 1], "t": y[:, 0], "d": y[:, 1]}
    assert names(gs.select(table, ["t", "d"], family=Breslow())) == ["a"]
    with pytest.raises(gs.InputError, match="cannot take weights"):
        gs.fit(x, y, family=Breslow(), weights=1 + np.arange(200) % 2)


@pytest.mark.parametrize("zeros", [0.3, 0.0])
def test_a_third_partys_zero_inflated_family_works_in_every_verb(zeros):
    testing.check_family(Zip())
    rng = np.random.default_rng(1)
    x = rng.normal(size=(300, 6))
    y = rng.binomial(12, expit(0.5 * x[:, 0] - 1.2)) * (rng.random(300) >= zeros)
    both = Zip(), "zero_inflated_poisson"
    for verb, column in ((gs.fit, "std_error"), (gs.scan, "statistic"), (gs.infer, "p_value")):
        ours, built_in = (verb(x, y, family=f).table[column][:6].to_numpy() for f in both)
        assert ours == pytest.approx(built_in, rel=2e-3, abs=1e-5)
    assert ("on its boundary" in str(gs.fit(x, y, family=Zip()).notes)) == (not zeros)
    assert names(gs.select(x, y, family=Zip())) == ["x0"]
    ours, built_in = (gs.shrink(x, y, family=f, cv=3, n_lambdas=10) for f in both)
    assert "converge" not in str(ours.notes)
    assert ours.predict(x) == pytest.approx(built_in.predict(x), rel=1e-3)


def test_errors_allow_for_a_parameter_that_is_found_by_differences():
    testing.check_family(Beta())
    rng = np.random.default_rng(2)
    x = rng.normal(size=(150, 2))
    y = Beta().sample(expit(x[:, 0] - 1), rng)
    fit, theirs = gs.fit(x, y, family=Beta()), BetaModel(y, sm.add_constant(x)).fit(disp=0)
    assert fit.table["estimate", "std_error"].to_numpy() == pytest.approx(
        np.c_[theirs.params, theirs.bse], rel=1e-3, abs=1e-4
    )
    assert fit.aic == pytest.approx(theirs.aic)


class ClaimsRowwise(Breslow):
    """Forgets that its rows interact."""

    rowwise = True


class ClaimsIntercept(Breslow):
    """Forgets that it has no intercept."""

    has_intercept = True


class WrongWeight(Zip):
    """Its weight is twice Fisher's."""

    def evaluate_at(self, y, eta, parameters):
        loglik, score, weight = super().evaluate_at(y, eta, parameters)
        return loglik, score, 2 * weight


class WrongSampler(Zip):
    """Samples at the square of the mean."""

    def sample(self, mean, rng):
        return super().sample(mean**2, rng)


class OwnGenerator(Zip):
    """Ignores the generator that it is given."""

    def sample(self, mean, rng):
        return super().sample(mean, np.random.default_rng(rng.integers(9) + next(self.calls)))

    calls = itertools.count()


class WrongInformation(Cox):
    """Leaves out the risk sets' means."""

    def for_data(self, y, weights):
        return self

    def expand(self, y, eta, warm_start=None):
        right = super().expand(y, eta)
        return right._replace(information=lambda columns: columns * right.weight[:, None])


@pytest.mark.parametrize(
    ("family", "complaint"),
    [
        (ClaimsRowwise(), "rowwise = False"),
        (ClaimsIntercept(), "has_intercept"),
        (WrongWeight(), "Fisher's"),
        (WrongInformation(), "information"),
        (WrongSampler(), "`sample`|Fisher's"),
        (OwnGenerator(), "the generator that it is given"),
    ],
)
def test_the_family_check_catches_faults(family, complaint):
    y = Cox().sample(np.ones(100), np.random.default_rng(0)) if len(family.columns) > 1 else None
    with pytest.raises(AssertionError, match=complaint):
        testing.check_family(family, y)
