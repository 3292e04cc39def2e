"""The scikit-learn estimators."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import glmselect as gs
from glmselect import estimators

NAMES = [
    verb + role for verb in ("Select", "Shrink") for role in ("Classifier", "Regressor", "Features")
]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.filterwarnings("ignore:No features were selected")
def test_scikit_learns_checks(name):
    quick = {"cv": 3} if name.startswith("Shrink") else {}
    results = check_estimator(getattr(estimators, name)(**quick), on_fail=None, on_skip=None)
    assert {r["check_name"]: str(r["exception"]) for r in results if r["status"] == "failed"} == {}
    assert len(results) > 30


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(400, 12))).add_prefix("v")
    return x, np.where(rng.logistic(size=400) < 2 * x.v1 + 3 * x.v4 * x.v7, "sick", "well")


def test_a_grid_search_in_a_pipeline_finds_that_pairs_help(problem):
    pipeline = make_pipeline(StandardScaler(), estimators.SelectClassifier())
    search = GridSearchCV(pipeline, {"selectclassifier__interactions": [False, True]}, cv=3).fit(
        *problem
    )
    assert search.best_params_ == {"selectclassifier__interactions": True}
    expected = gs.select(*problem, interactions=True).predict(problem[0])
    assert search.predict_proba(problem[0])[:, 0] == pytest.approx(expected)  # "sick" sorts first


def test_selectors_keep_named_columns(problem):
    pipeline = make_pipeline(estimators.SelectFeatures(interactions=True), LogisticRegression())
    assert pipeline.fit(*problem)[0].get_feature_names_out().tolist() == ["v1", "v4", "v7"]
    assert estimators.ShrinkFeatures(penalty="mbic").fit(*problem).get_support().sum() == 1


def test_a_shrinking_regressor_is_the_path_at_its_lambda(problem):
    x, y = problem[0].to_numpy(), np.random.default_rng(1).poisson(np.exp(problem[0].v2))
    model = estimators.ShrinkRegressor(family="poisson", rule="1se").fit(x, y)
    assert model.predict(x) == pytest.approx(gs.shrink(x, y).predict(x, at="1se"))
    assert model.predict(x) == pytest.approx(np.exp(x @ model.coef_ + model.intercept_))
