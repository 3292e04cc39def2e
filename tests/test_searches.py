"""The searches, their shortlists and the working set."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import glmselect as gs
import problems
from glmselect.selection import working_set


def names(selection):
    return {str(term) for term in selection.terms}


def test_shortlists_choose_what_fitting_every_candidate_would():
    assert np.mean([problems.agrees(seed) for seed in range(600)]) >= 0.99


def assert_agree_but_for_borderline_terms(first, second):
    """A sampler's probabilities have an error, so a term near the threshold may go either way."""
    for one, other in ((first, second), (second, first)):
        sure = (term for term, p in zip(one.terms, one.table["probability"]) if p > 0.8)
        assert {frozenset(t.variables) for t in sure} <= {
            frozenset(t.variables) for t in other.terms
        }


@pytest.mark.parametrize("family", ["bernoulli", "poisson", "gaussian"])
@pytest.mark.parametrize("pairs", [False, True])
def test_a_working_set_gives_the_answer_of_the_whole_space(family, pairs, monkeypatch):
    scale = 1.0 if family == "bernoulli" else 0.4
    effects = {"x3": scale, "x60": -scale, "x61": 0.7 * scale} | (
        {"x10:x90": scale} if pairs else {}
    )
    scenario = gs.simulate.SNPs(
        n=400,
        p=100 if pairs else 3000,
        effects=effects,
        family=family,
        standardised=True,
        missing=0.02,
    )
    for seed in range(5):
        data = scenario.draw(seed).data
        monkeypatch.setattr(working_set, "SMALL", 10**9)
        options = {"interactions": pairs, "penalties": ["guarded_mbic", "bayes"]}
        whole, sampled = gs.compare(data, "y", **options).selections
        monkeypatch.setattr(working_set, "SMALL", 0)
        partial, sampled_in_part = gs.compare(data, "y", **options).selections
        assert_agree_but_for_borderline_terms(sampled, sampled_in_part)
        stores = [each.report.objective.working_set.store for each in (partial, whole)]
        assert len(stores[0]) < len(stores[1]) / 2
        assert partial.terms == whole.terms != ()


def test_interaction_columns_are_never_all_stored():
    data = gs.simulate.SNPs(n=500, p=2000, effects={"x5:x1500": 1.2}, standardised=True).draw().data
    gs.select(data, "y")  # so that loading compiled code is not counted
    tracemalloc.start()
    selection = gs.select(data, "y", interactions=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert selection.table.filter(selection.table["probability"] > 0.95)["term"].to_list() == [
        "x5:x1500"
    ]
    assert peak < selection.space.pairs * 500 * 8 / 50


def test_deep_search_beats_stepwise_on_the_slides_cross():
    gaps = []
    for seed in range(60):
        data = gs.simulate.slides().draw(seed).data
        deep, stepwise = gs.compare(
            data, "y", interactions=True, penalties="mbic", searches=["deep", "stepwise"]
        )
        gaps.append(stepwise.criterion - deep.criterion)
    assert min(gaps) > -1e-4
    assert np.mean(np.array(gaps) > 1e-3) > 0.25


def test_backward_finds_a_pair_of_terms_that_only_help_together():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 30))
    x[:, 1] = x[:, 0] + 0.05 * x[:, 1]
    y = 20 * (x[:, 1] - x[:, 0]) + rng.normal(size=200)
    assert names(gs.select(x, y, search="forward")) == set()
    assert names(gs.select(x, y, search="backward")) == {"x0", "x1"}


@pytest.mark.parametrize("search", ["deep", "forward", "stepwise", "backward", "exhaustive"])
def test_hierarchy_brings_the_main_effects(search):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(300, 6))
    y = x[:, 1] * x[:, 4] + rng.normal(size=300)
    options = {
        "interactions": True,
        "search": search,
        "max_terms": 4,
        "penalty": "mbic(alpha=0.001)",
    }
    assert names(gs.select(x, y, **options)) == {"x1:x4"}
    assert names(gs.select(x, y, hierarchy=True, **options)) == {"x1", "x4", "x1:x4"}


@pytest.mark.parametrize("p", [20, 8000])
def test_marker_by_covariate_terms(p):
    rng = np.random.default_rng(2)
    x = rng.integers(0, 3, (400, p))
    x[:, 0] = rng.integers(0, 2, 400)
    y = x[:, 0] + 2 * (x[:, 7] - 1) * (x[:, 0] - 0.5) + rng.normal(size=400)
    assert "x7" in names(gs.select(x, y, interact_with=["x0"]))
    selection = gs.select(x, y, interact_with=["x0"], hierarchy=False)
    assert [set(term.variables) for term in selection.terms] == [{"x7", "x0"}]
    assert selection.space[1:] == (p - 1, p - 1)


@given(seed=st.integers(0, 10**6))
def test_row_order_column_order_and_units_do_not_matter(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(120, 25))
    y = rng.poisson(np.exp(0.5 * x[:, 0] - 0.4 * x[:, 1] * x[:, 2]))
    rows, columns = rng.permutation(120), rng.permutation(25)
    units = 10.0 ** rng.integers(-6, 7, 25)
    moved = {f"x{j}": (x[rows, j] + 3) * units[j] for j in columns}
    options = {"interactions": True, "penalties": ["guarded_mbic", "bayes"]}
    first, sampled = gs.compare(x, y, **options).selections
    second, sampled_again = gs.compare(moved, y[rows], **options).selections
    assert_agree_but_for_borderline_terms(sampled, sampled_again)
    assert {frozenset(t.variables) for t in first.terms} == {
        frozenset(t.variables) for t in second.terms
    }
    assert first.criterion == pytest.approx(second.criterion, abs=1e-4)


def test_oversized_searches_are_refused_with_their_size():
    x = np.random.default_rng(0).normal(size=(100, 200))
    with pytest.raises(gs.InputError, match=r"would fit .* models.*limit"):
        gs.select(x, x[:, 0], search="exhaustive")
    with pytest.raises(gs.InputError, match="all 200 candidates"):
        gs.select(x, x[:, 0], search="backward")
    with pytest.raises(gs.InputError, match=r"20,100 pairs.*max_hours"):
        gs.select(x, x[:, 0], interactions=True, max_hours=1e-12)


def test_a_progress_function_hears_of_the_work_and_can_cancel_it():
    def cancel(stage, done, total):
        raise TimeoutError(stage)

    with pytest.raises(TimeoutError, match="Fitting"):
        gs.select(gs.simulate.slides().draw().data, "y", progress=cancel)


def test_a_bar_appears_on_long_work(capsys, monkeypatch):
    data = gs.simulate.slides().draw().data
    gs.select(data, "y", progress=False)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr("glmselect.progress.QUIET_SECONDS", -1)
    gs.select(data, "y", progress=True)
    assert "Fitting models" in capsys.readouterr().err
