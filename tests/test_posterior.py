"""The prior and its sampler, beside integrals and enumerations that are written out here."""

from itertools import combinations
from math import lgamma, log

import numpy as np
import pytest
from scipy import integrate, stats

import glmselect as gs
from glmselect import testing
from glmselect.plugin import Size, Space
from glmselect_builtin.bayes import Bayes, Posterior
from problems import names


def correlated(seed, count=16, n=150, binary=False):
    """Neighbours are correlated, and x3 is nearly the sum of the two causes on either side."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, count))
    for j in range(1, count):
        x[:, j] = 0.8 * x[:, j - 1] + 0.6 * x[:, j]
    x[:, 3] = (x[:, 1] + x[:, 5]) / 1.7 + 0.3 * rng.normal(size=n)
    eta = 0.35 * (x[:, 1] + x[:, 5]) - 0.25 * x[:, count - 2]
    return x, (rng.logistic(size=n) < 3 * eta) * 1.0 if binary else eta + rng.normal(size=n)


def inclusion(selection):
    return dict(selection.inclusion["term", "probability"].rows())


def largest_difference(selection, exact):
    ours = inclusion(selection)
    return max(abs(ours.get(term, 0.0) - exact.get(term, 0.0)) for term in {*ours, *exact})


def test_the_evidence_is_the_likelihood_ratio_of_the_statistic():
    """Given its variance, a real model's statistic is that many times a chi-square."""
    space = Space(10**9, 100, 0)
    for statistic, columns in ((12.0, 1), (40.0, 2), (300.0, 7)):

        def density(variance, z=statistic, d=columns):
            return stats.chi2.pdf(z, d, scale=variance) * stats.invgamma.pdf(variance, 2, scale=45)

        ratio = integrate.quad(density, 0, np.inf)[0] / stats.chi2.pdf(statistic, columns)
        ours = Bayes().evidence(np.array(statistic), np.array(columns), space)
        assert ours == pytest.approx(2 * log(ratio), abs=1e-5)


def test_a_lone_term_breaks_even_at_bonferronis_threshold():
    space = Space(500, 80, 0)
    evidence = Bayes().evidence(np.array(stats.chi2.isf(0.05 / 80, 1)), np.array(1), space)
    assert Bayes().cost(Size(1, 0, 1), space) == pytest.approx(evidence)
    testing.check_penalty(Bayes())


def test_the_pairs_priors_add_up_to_one_and_favour_known_loci():
    for counts in ((3, 90, 435), (0, 32, 496), (0, 0, 528)):
        costs = np.array(Bayes().pair_costs(counts))
        assert np.exp(-costs / 2) @ counts == pytest.approx(528)
    assert (np.diff(Bayes().pair_costs((3, 90, 435))) > 2).all()


@pytest.mark.parametrize("seed", range(3))
def test_inclusion_matches_all_65536_models_by_least_squares(seed):
    x, y = correlated(seed)
    z = np.column_stack([x, y])
    r, space, total = np.corrcoef(z.T), Space(150, 16, 0), np.zeros(17)
    total[16] = 1.0
    for size in range(1, 17):
        sets = np.array(list(combinations(range(16), size)))
        solved = np.linalg.solve(r[sets[:, :, None], sets[:, None]], r[sets, 16][..., None])
        statistic = -150 * np.log1p(-(solved[..., 0] * r[sets, 16]).sum(axis=1))
        evidence = Bayes().evidence(statistic, np.array(size), space)
        weights = np.exp((evidence - Bayes().cost(Size(size, 0, size), space)) / 2)
        total += np.append(np.bincount(sets.ravel(), weights.repeat(size), 16), weights.sum())
    exact = {f"x{j}": share for j, share in enumerate(total[:16] / total[16])}
    assert largest_difference(gs.select(x, y, statistic="lrt"), exact) < 0.03


@pytest.mark.parametrize(
    ("binary", "options"),
    [
        (True, {}),
        (True, {"penalty": "mbic2", "statistic": "lrt"}),
        (False, {"penalty": "bic", "priors": {"x4": 10}}),
    ],
)
def test_any_criterion_has_the_posterior_of_its_enumeration(binary, options):
    x, y = correlated(4, count=13, binary=binary)
    exact = dict(gs.select(x, y, search="exhaustive", **options).inclusion.rows())
    for search in ("posterior", "deep", "forward"):
        assert largest_difference(gs.select(x, y, search=search, **options), exact) < 0.03


@pytest.mark.parametrize("options", [{}, {"hierarchy": True}, {"penalty": "heavy_light"}])
def test_so_have_pairs_and_whole_loci(options):
    """A main effect and its pairs move together here, and terms have two or four columns."""
    effects = {"1@10": 0.4, "2@0": 0.3, "1@10:2@0": 0.5}
    scenario = gs.simulate.F2(chromosomes=[20, 10], family="gaussian", effects=effects)
    options = {"penalty": "bayes(step=0)", "interactions": True, "max_terms": 4} | options
    if options["penalty"] == "heavy_light":
        scenario = gs.simulate.Backcross(chromosomes=[20, 10], family="gaussian", effects=effects)
    data = scenario.draw(1).data
    exact = inclusion(gs.select(data, "y", search="exhaustive", **options))
    assert largest_difference(gs.select(data, "y", search="posterior", **options), exact) < 0.035


def test_under_hierarchy_a_pair_comes_and_goes_with_a_main_effect_that_only_it_needs():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 9))
    y = 0.5 * x[:, 0] + 0.23 * x[:, 0] * x[:, 1] + rng.normal(size=300)
    options = {"interactions": True, "hierarchy": True, "max_terms": 3}
    exact = inclusion(gs.select(x, y, search="exhaustive", **options))
    assert 0.1 < exact["x0:x1"] < 0.9
    assert largest_difference(gs.select(x, y, **options), exact) < 0.05


def test_the_prior_over_sizes_is_geometric():
    space = Space(10**9, 1000, 0)

    def log_prior(size):  # of all the models of this size together
        return size * log(1000) - lgamma(size + 1) - Bayes().cost(Size(size, 0, size), space) / 2

    assert np.diff(list(map(log_prior, range(1, 6)))) == pytest.approx(log(0.8), abs=1e-5)


def test_the_sampler_runs_on_until_it_is_precise_and_says_if_it_cannot():
    testing.check_search(Posterior(), posterior=True)
    x, y = correlated(0, count=120)

    def spread(search):
        runs = [dict(gs.select(x, y, search=search, seed=s).inclusion.rows()) for s in range(8)]
        return max(np.std([run.get(term, 0.0) for run in runs], ddof=1) for term in runs[0])

    assert spread("posterior(error=0.006)") < 0.011 < spread("posterior(error=0.5)")
    hurried = gs.select(x, y, search="posterior(error=0.001, draws=500)")
    assert any("standard error" in note for note in hurried.notes)
    assert not any("standard error" in note for note in gs.select(x, y).notes)


def test_results_repeat_whatever_the_threads_or_the_order_of_rows_and_columns():
    x, y = correlated(2, count=40)
    table = {f"v{j}": column for j, column in enumerate(x.T)}
    first = gs.select(table, y, n_jobs=1)
    assert gs.select(table, y, n_jobs=2).inclusion.equals(first.inclusion)
    turned = gs.select({name: table[name][::-1] for name in reversed(table)}, y[::-1])
    assert set(names(turned)) == set(names(first))
    assert dict(turned.inclusion.rows()) == pytest.approx(dict(first.inclusion.rows()))


def test_two_near_copies_are_one_signal_though_neither_is_likely_alone():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 30))
    x[:, 1:3] = x[:, :1] + 0.02 * rng.normal(size=(200, 2))
    selection = gs.select(x, 0.6 * x[:, 0] + 0.6 * x[:, 9] + rng.normal(size=200))
    assert [sorted(each) for each in selection.table["members"]] == [["x0", "x1", "x2"], ["x9"]]
    assert selection.table["probability"].min() > 0.99
    assert dict(selection.inclusion.rows())[names(selection)[0]] < 0.6


def test_a_set_has_the_likes_of_a_signal_that_only_shows_beside_another():
    """Among this many columns, those likes are in no pass's leaders."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 4000))
    x[:, 1] = 0.8 * x[:, 0] + 0.6 * x[:, 1]
    x[:, 3000:3003] = x[:, 1:2] + 0.01 * rng.normal(size=(500, 3))
    selection = gs.select(x, x[:, 0] - 0.8 * x[:, 1] + rng.normal(size=500))
    sets = [sorted(each) for each in selection.table["members"]]
    assert sets == [["x0"], ["x1", "x3000", "x3001", "x3002"]]


def test_too_many_candidates_to_enumerate_may_still_leave_little_to_sample():
    x, y = correlated(0, count=60)
    assert gs.select(x, y, max_terms=0).terms == ()
    assert len(gs.select(x, y, max_terms=1).terms) == 1
    assert names(gs.select(x, 2 * x[:, 7] + 1)) == ["x7"]
    assert gs.select(np.ones((150, 60)), y).near_misses.height == 0


def test_the_threshold_decides_between_findings_and_near_misses():
    x, y = correlated(1, count=40)
    term, probability = gs.select(x, y).near_misses["term", "probability"].row(0)
    assert term in names(gs.select(x, y, search=Posterior(threshold=probability - 0.01)))
    assert term not in names(gs.select(x, y, search=Posterior(threshold=probability + 0.01)))
    assert (gs.select(x, y, search=Posterior(threshold=0.999)).table["probability"] > 0.999).all()


def test_a_penalty_that_is_no_prior_keeps_its_best_model_among_the_markers():
    selection = gs.select(gs.simulate.F2(effects={"1@25": 1.5}).draw().data, "y", penalty="mbic")
    assert (selection.settings["search"], selection.space.mains) == ("deep", 66)
    assert selection.criterion == selection.trace["criterion"].min()
    assert selection.loci["term"].to_list() == names(selection)


@pytest.mark.parametrize(("size", "least", "most"), [(1.0, 7, 8), (0.0, 0, 0)])
def test_two_variables_that_hide_each_other_are_found_among_thousands(size, least, most):
    found = 0
    for rng in map(np.random.default_rng, range(8)):
        x = rng.normal(size=(500, 4000))
        x[:, 61] = 0.8 * x[:, 60] + 0.6 * x[:, 61]
        y = size * (0.7 * x[:, 60] - 0.6 * x[:, 61]) + 0.4 * x[:, 3] + rng.normal(size=500)
        found += {"x60", "x61"} <= set(gs.select(x, y).table["term"])
    assert least <= found <= most
