"""Penalised paths, against their optimality conditions, scikit-learn and brute force."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import ElasticNet, LogisticRegression, PoissonRegressor
from sklearn.metrics import roc_auc_score

import glmselect as gs
from designs import binary, chain, poisson
from glmselect import testing
from glmselect.paths import store
from glmselect.plugin import Shrinkage

MEANS = {"bernoulli": expit, "poisson": np.exp, "gaussian": lambda eta: eta}
DRAWS = {"bernoulli": binary, "poisson": poisson, "gaussian": lambda rng, eta: rng.normal(eta)}
ALPHAS = {"lasso": 1.0, "ridge": 0.0, "elastic_net": 0.5}


def problem(family="bernoulli", n=120, p=30, seed=0):
    rng = np.random.default_rng(seed)
    x = chain(rng, n, p)
    y = DRAWS[family](rng, 0.8 * x[:, 0] - 0.6 * x[:, -1])
    return x * rng.uniform(0.1, 10, p) + rng.normal(size=p), y


def violation(path, x, y, family, alpha, weights=None, offset=0.0, factors=1.0):
    """The largest breach of the conditions for a minimum, anywhere on the path."""
    weights = np.ones(len(y)) / len(y) if weights is None else weights / weights.sum()
    centred = x - weights @ x
    scales, lambdas = np.sqrt(weights @ centred**2), path.lambdas[:, None] * factors
    scores = (y - MEANS[family](path.intercepts[:, None] + path.coefs @ x.T + offset)) * weights
    coefs = path.coefs * scales
    pull = scores @ centred / scales - lambdas * (1 - alpha) * coefs
    slope = lambdas * alpha
    excess = np.where(coefs == 0, np.abs(pull) - slope, np.abs(pull - slope * np.sign(coefs)))
    return max(excess.max(), np.abs(scores.sum(axis=1)).max())


@pytest.mark.parametrize("method", ALPHAS)
@pytest.mark.parametrize("family", MEANS)
@given(
    seed=st.integers(0, 10**6), n=st.integers(20, 120), p=st.integers(2, 150), extra=st.booleans()
)
def test_every_point_is_a_minimum(family, method, seed, n, p, extra):
    (x, y), rng = problem(family, n, p, seed), np.random.default_rng(seed)
    options, factors = {}, np.ones(p)
    if extra:
        options = {"weights": rng.uniform(0.2, 3, n), "offset": rng.normal(0, 0.3, n)}
        factors = rng.uniform(0.3, 2, p) * (np.arange(p) != 1)
    path = gs.shrink(
        x,
        y,
        family=family,
        method=method,
        cv=None,
        n_lambdas=12,
        penalty_factors=factors,
        **options,
    )
    shares = factors / factors.mean()
    assert violation(path, x, y, family, ALPHAS[method], factors=shares, **options) < 2e-5
    assert not any("converge" in note for note in path.notes)


@pytest.mark.parametrize("method", ALPHAS)
@pytest.mark.parametrize("family", MEANS)
@pytest.mark.parametrize("shape", [(300, 4000), (20_000, 60)])
def test_large_problems_in_single_precision(family, method, shape):
    x, y = problem(family, *shape)
    path = gs.shrink(x, y, method=method, cv=None, n_lambdas=30)
    assert violation(path, x, y, family, ALPHAS[method]) < 1e-3


def test_agreement_with_scikit_learn():
    for family, method, peer in [
        ("gaussian", "elastic_net", ElasticNet(0.05, l1_ratio=0.5, tol=1e-12)),
        ("bernoulli", "ridge", LogisticRegression(C=1 / (120 * 0.05), tol=1e-12)),
        ("poisson", "ridge", PoissonRegressor(alpha=0.05, tol=1e-12)),
    ]:
        x, y = problem(family)
        peer.fit((x - x.mean(0)) / x.std(0), y)
        path = gs.shrink(x, y, method=method, lambdas=[0.05], cv=None)
        assert path.coefs[0] * x.std(0) == pytest.approx(peer.coef_.ravel(), abs=1e-5)


def test_the_path_starts_where_the_first_variable_enters():
    path = gs.shrink(*problem(), cv=None)
    assert path.coefs.shape == (100, 30)
    assert path.curve["size"][0] == 0 < path.curve["size"][1]
    assert path.lambdas[-1] / path.lambdas[0] == pytest.approx(1e-4)


@pytest.mark.parametrize("measure", ["deviance", "misclassification", "auc"])
@pytest.mark.parametrize("method", ["lasso", "ridge"])
def test_cross_validation_equals_separate_fits(method, measure):
    (x, y), folds = problem(p=150), np.arange(120) % 4
    path = gs.shrink(x, y, method=method, cv=folds, measure=measure, n_lambdas=8, min_ratio=0.03)
    scores = []
    for fold in range(4):
        train, test = folds != fold, folds == fold
        factors = (x.std(0) / x[train].std(0)) ** (1 + (method == "ridge"))  # one scale for all
        options = {"penalty_factors": factors, "lambdas": path.lambdas * factors.mean(), "cv": None}
        alone = gs.shrink(x[train], y[train], method=method, **options)
        means = expit(alone.intercepts[:, None] + alone.coefs @ x[test].T)
        scores.append({
            "deviance": -2 * np.log(np.where(y[test], means, 1 - means)).mean(axis=1),
            "misclassification": ((means > 0.5) != y[test]).mean(axis=1),
            "auc": [roc_auc_score(y[test], row) for row in means],
        }[measure])  # fmt: skip
    mean, error = np.mean(scores, axis=0), np.std(scores, axis=0, ddof=1) / 2
    assert path.curve[measure].to_numpy() == pytest.approx(mean, abs=1e-5)
    assert path.curve["std_error"].to_numpy() == pytest.approx(error, abs=1e-5)
    loss = -mean if measure == "auc" else mean
    assert path.lambda_min == path.lambdas[loss.argmin()]
    assert path.lambda_1se == path.lambdas[loss <= loss.min() + error[loss.argmin()]].max()


@pytest.mark.parametrize("family", MEANS)
@pytest.mark.parametrize("shape", [(4000, 300), (12_000, 100)])
def test_interpolated_ridge_folds_equal_solved_ones(family, shape, monkeypatch):
    x, y = problem(family, *shape)
    interpolated = gs.shrink(x, y, method="ridge", cv=3).curve["deviance"].to_numpy()
    monkeypatch.setattr(store, "MOST_IN_DOUBLE", 10**9)
    solved = gs.shrink(x, y, method="ridge", cv=3).curve["deviance"].to_numpy()
    assert interpolated == pytest.approx(solved, rel=3e-4)


def test_ridge_folds_of_wide_data_survive_tiny_lambdas():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 5100)) + 0.5 * rng.normal(size=(200, 1))
    y, lambdas = 0.3 * x[:, :10].sum(axis=1) + rng.normal(size=200), np.logspace(3, -6, 100)
    whole, few = (gs.shrink(x, y, method="ridge", cv=3, lambdas=lambdas[::k]) for k in (1, 9))
    assert whole.curve["deviance"].to_numpy()[::9] == pytest.approx(few.curve["deviance"], 0.01)


def test_folds_are_seeded_stratified_and_independent_of_threads():
    x, y = problem(n=400, p=3000)
    one, two = (gs.shrink(x, y, n_jobs=jobs, n_lambdas=30) for jobs in (1, 2))
    assert one.curve["deviance"].to_numpy() == pytest.approx(two.curve["deviance"].to_numpy())
    assert not one.curve.equals(gs.shrink(x, y, seed=1, n_lambdas=30).curve)
    rare = np.arange(400) < 10  # auc needs an event in each of ten folds
    assert gs.shrink(x[:, :5], rare, measure="auc").lambda_min


def test_sparse_and_partly_held_columns_give_the_dense_path(monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.poisson(0.1, (150, 900)).astype(float)
    y = binary(rng, 2 * x[:, 0] - 2 * x[:, 5])
    x[3, 0] = np.nan
    dense = gs.shrink(x, y, cv=3, n_lambdas=20, min_ratio=0.1)
    monkeypatch.setattr(store, "MOST_STORED", 0)
    for data in (x, sparse.csr_array(x), sparse.coo_matrix(x)):
        path = gs.shrink(data, y, cv=3, n_lambdas=20, min_ratio=0.1)
        assert path.coefs == pytest.approx(dense.coefs, abs=1e-4)
        assert path.predict(data) == pytest.approx(dense.predict(x), abs=1e-4)
    assert gs.select(sparse.csr_array(x), y).terms == gs.select(x, y).terms


def test_a_huge_lambda_leaves_the_covariates_fit():
    x, y = problem()
    table = pl.DataFrame({"a": x[:, 5], "age": x[:, 0], "g": list("uvw") * 40, "y": y})
    path = gs.shrink(table, "y", covariates=["age"], lambdas=[1e6], cv=None)
    expected = sm.Logit(y, sm.add_constant(x[:, 0])).fit(disp=0)
    assert path.names == ["a", "age", "g[v]", "g[w]"]
    assert [path.intercepts[0], *path.coefs[0]] == pytest.approx(
        [expected.params[0], 0, expected.params[1], 0, 0]
    )
    assert path.predict(table) == pytest.approx(expected.predict())
    assert "the model is empty" in str(path)


def test_the_notes_empty_model_predicts_the_share_of_events():
    x, y = np.random.default_rng(0).normal(size=(70, 50)), np.arange(70) < 40
    path = gs.shrink(x, y, lambdas=[1.0], cv=None)
    assert path.intercepts[0] == pytest.approx(0.2876821)
    assert path.predict(x[:30]) == pytest.approx(np.full(30, 0.5714286))
    assert path.confusion(x[:30], np.arange(30) < 16).rows() == [("False", 0, 0), ("True", 14, 16)]


def test_prediction_at_any_lambda_with_factors():
    x, y = problem("poisson")
    levels = np.array(list("uvw"))[np.minimum(y, 2)]
    table = pl.DataFrame({"a": x[:, 0], "g": levels, "b": x[:, -1], "y": y})
    path, matrix = gs.shrink(table, "y"), np.c_[x[:, 0], levels == "v", levels == "w", x[:, -1]]
    etas = path.intercepts[:, None] + path.coefs @ matrix.T
    for place in (0, 5, 99):
        assert path.predict(table, at=path.lambdas[place]) == pytest.approx(np.exp(etas[place]))
    assert path.predict(table, at=path.lambdas[7:9].mean()) == pytest.approx(
        np.exp(etas[7:9].mean(0))
    )
    assert path.at("1se").chosen == path.lambda_1se >= path.lambda_min == path.chosen


def test_a_criterion_chooses_among_the_supports():
    x, y = problem(n=400, p=200)
    path = gs.shrink(x, y, penalty="mbic")
    assert list(map(str, path.terms)) == ["x0", "x199"]
    gain = sm.Logit(y, sm.add_constant(x[:, [0, 199]])).fit(disp=0).llr
    perfect = -2 * sm.Logit(y, np.ones(400)).fit(disp=0).llf
    gain = (gain - 2.5 * np.log((perfect + 2.5) / (perfect - gain + 2.5))) * (1 - 1.5 / 400)
    cost = 2 * (np.log(400) + 2 * np.log(200 / 2.2 - 1))
    assert path.curve["criterion"].min() == pytest.approx(cost - gain)


def test_copies_constants_and_separation():
    x, y = problem()
    wider = np.c_[x, x[:, 0], np.ones(120), y]
    for method, alpha in ALPHAS.items():
        path = gs.shrink(wider, y, method=method, cv=None)
        assert not path.coefs[:, 31].any()
        path.coefs = np.delete(path.coefs, 31, axis=1)
        assert violation(path, np.delete(wider, 31, axis=1), y, "bernoulli", alpha) < 1e-5


@pytest.mark.parametrize(
    "family", ["negative_binomial", "statsmodels(distribution=gamma, via=log)"]
)
def test_other_families_end_at_their_own_fit(family):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 4))
    y = 1 + rng.poisson(rng.gamma(2, np.exp(1 + 0.5 * x[:, 0])))
    path, fit = gs.shrink(x, y, family=family, min_ratio=1e-6, cv=3), gs.fit(x, y, family=family)
    assert path.coefs[-1] == pytest.approx(fit.coef[1:], abs=1e-4)
    assert "x0" in map(str, path.at("1se").terms)


@dataclass(frozen=True)
class MCP(Shrinkage):
    """The minimax concave penalty, which leaves large effects unshrunk."""

    name = "mcp"

    def slope(self, sizes, strength):
        return np.maximum(strength - sizes / 3, 0)


def test_a_concave_plugin_gets_the_same_solver():
    testing.check_shrinkage(MCP())
    x, y = problem("gaussian", n=2000)
    path = gs.shrink(x, y, method=MCP(), lambdas=[0.15], cv=None)
    expected = sm.OLS(y, sm.add_constant(x[:, [0, 29]])).fit().params
    assert [path.intercepts[0], *path.coefs[0, [0, 29]]] == pytest.approx(expected, abs=1e-5)


def test_a_study_runs_the_lasso_on_the_same_replicates():
    scenario = gs.simulate.SNPs(n=300, p=40, effects={"x5": 1.5})
    table = gs.study(scenario, replicates=3, shrinkages=["lasso"]).table
    assert table["search"].to_list() == ["posterior", "lasso"]
    assert table["power"].to_list() == [1, 1]
    assert table["size"][1] > table["size"][0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 1}, "cv must be from 2"),
        ({"cv": [0] * 120}, "two or more labels"),
        ({"lambdas": [0.1, -1]}, "positive"),
        ({"lambdas": "many"}, "must be numbers"),
        ({"method": "laso"}, "Did you mean 'lasso'"),
        ({"method": "ridge", "penalty": "bic"}, "keeps every variable"),
        ({"measure": "auc", "family": "gaussian"}, "binary"),
        ({"penalty_factors": [1, 2]}, "each of 30"),
        ({"penalty_factors": {"x3": -1}}, "negative"),
        ({"penalty_factors": np.zeros(30)}, "penalised"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(gs.InputError, match=message):
        gs.shrink(*problem(), **options)


@pytest.mark.parametrize("method", ALPHAS)
@pytest.mark.parametrize("unit", [1e-5, 1e5])
def test_the_default_path_suits_a_response_in_any_units(method, unit):
    x, y = problem("gaussian", p=8)
    best = sm.OLS(y, sm.add_constant(x)).fit().predict()
    assert (
        np.corrcoef(predicted := gs.shrink(x, y * unit, method=method).predict(x), best)[0, 1] > 0.9
    )
    assert predicted.std() / unit > 0.7 * best.std()


def test_a_wide_frame_of_genotypes_keeps_its_order():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 3, (60, 1100)).astype(float)
    x[:, 500] = y = rng.normal(size=60)
    frame, array = (
        gs.shrink(data, y + x[:, 3], cv=None, n_lambdas=5, min_ratio=0.3)
        for data in (pl.DataFrame(x), x)
    )
    assert frame.coefs == pytest.approx(array.coefs, abs=1e-5)
