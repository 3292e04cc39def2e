"""Each tuned constant has a case that comes out right with it, and wrong without it."""

import numpy as np
import pytest

import glmselect as gs
import kindred
import noises
import nulls
import problems
import relatives
from glmselect.candidates import pairs
from glmselect.selection import scans, working_set
from glmselect_builtin.searches import Forward
from problems import names
from test_families import simulated
from test_genome import families

SLIDES = {"interactions": True, "statistic": "lrt", "penalty": "bic", "max_terms": 30}


def misses_of_the_shortlist(family, seeds):
    misses = 0
    for seed in seeds:
        data = gs.simulate.slides(family).draw(seed).data
        quick = gs.select(data, "y", search=Forward(2), **SLIDES)
        slow = gs.select(data, "y", search=problems.Unlisted(Forward(2)), **SLIDES)
        misses += quick.criterion > slow.criterion + 0.01
    return misses


def misses_as_theta_moves():
    misses, options = (
        0,
        {"family": "zero_inflated_negative_binomial", "penalty": "aic", "max_terms": 5},
    )
    for seed in (11, 45, 55):
        data = simulated(options["family"], seed, n=50)[0]
        quick = gs.select(data, "y", search=Forward(), **options)
        slow = gs.select(data, "y", search=problems.Unlisted(Forward()), **options)
        misses += quick.terms != slow.terms
    return misses


def disagreements(*seeds):
    return sum(not problems.agrees(seed) for seed in seeds)


def fits_under_separation():
    samples = (gs.simulate.slides().draw(seed).data for seed in range(20))
    selections = (gs.select(data, "y", search=Forward(2), **SLIDES) for data in samples)
    return sum(len(each.report.objective.visited) for each in selections)


def fits_in_a_scan_of_tiny_units():
    rng = np.random.default_rng(0)
    scan = gs.scan(1e-6 * rng.normal(size=(200, 300)), rng.random(200) < 0.5, exact=False)
    return int(scan.notes[-1].split()[1])


def misplaced_on_a_dense_map():
    scenario = gs.simulate.Backcross(family="gaussian", effects={"1@50": 1.2}, spacing=2)
    loci = (gs.select(scenario.draw(seed).data, "y").loci for seed in range(20))
    return sum(abs(each.sort("lod")["position"][-1] - 50) for each in loci)


def variance_left_where_two_explanations_tie():
    """x0 + x1 is x2 + x3, but no one of them is like another."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 5))
    total, first, second = x[:, :3].T.copy()
    x[:, :4] = np.transpose(
        [0.5 * total + sign * each for each in (first, second) for sign in (1, -1)]
    )
    y = x[:, 0] + x[:, 1] + rng.normal(size=300)
    return np.var(y - gs.select(x, y).predict(x))


def pairs_missed(x, first, second):
    """The pair's product varies little, so its score is small though its test is large."""
    product, noise = x[:, first] * x[:, second], np.random.default_rng(1).normal(size=len(x))
    product = (product - product.mean()) / product.std()
    y = noise + (0.2 - np.mean(noise * product)) * product
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scans, "FEW_PAIRS", 10**10)
        exact = gs.scan(x, y, pairs=True, top=20, statistic="lrt").table["term"].to_list()
        patch.setattr(scans, "FEW_PAIRS", 0)
        patch.setattr(pairs, "_test", pairs._test.py_func)  # compiled code has the constants in it
        tiled = gs.scan(x, y, pairs=True, top=20, statistic="lrt").table["term"].to_list()
    assert f"x{first}:x{second}" in exact
    return len(set(exact) - set(tiled))


def pair_of_little_variance(second, overlap):
    rng = np.random.default_rng(0)
    x, side = rng.normal(size=(300, 160)), np.arange(300) % 2 == 0
    x[:, 0] *= np.where(side, 1, overlap)
    x[:, second] *= np.where(side, overlap, 1)
    return pairs_missed(x, 0, second)


def favoured_pair_missed():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 400))
    product, noise = x[:, 5] * x[:, 300], rng.normal(size=400)
    y = noise + (0.18 - noise @ product / (product @ product)) * product
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(working_set, "KEEP", 4)
        priors = {"x5": 100, "x300": 100}
        found = gs.select(x, y, interactions=True, priors=priors, search="forward")
    return "x5:x300" not in names(found)


def mixed_models_among_the_unrelated():
    count = 0
    for seed in range(12):
        rng = np.random.default_rng(seed)
        x = rng.binomial(2, 0.3, (150, 300))
        count += "mixed model" in str(gs.select(x, rng.normal(size=150), structure=True).notes)
    return count


def power_lost_to_a_large_locus_in_the_kinship():
    rng = np.random.default_rng(0)
    x, family = families(rng, 100, 4, 1200)
    y = 2 * x[:, 7] + 0.5 * rng.normal(size=100)[family] + rng.normal(size=400)
    return -gs.scan(x, y).table["statistic"][7]


def mixed_models_for_ordinary_predictors():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 60)) + 0.4 * rng.normal(size=(600, 1))
    return -len(gs.select(x, 0.2 * x[:, :50].sum(axis=1) + rng.normal(size=600)).terms)


def inflation_with_few_markers():
    design = kindred.Design("small families", 400, "continuous", mapped=True)
    means = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        x, group = kindred.genotypes(rng, design.shape, design.markers)
        y = 3 * rng.normal(size=100)[group] + rng.normal(size=400)
        means.append(gs.scan(kindred.on_chromosomes(x), y).table["statistic"].mean())
    return np.mean(means)


def false_terms_near_separation():
    return len(gs.select(relatives.mice(), "albino", penalty="guarded_mbic").terms)


def noise_selected_when_extremes_are_typed():
    design = nulls.on_cross(noises.poisson(2), nulls.extremes)
    samples = (design.draw(np.random.default_rng(seed)) for seed in range(80))
    options = {"interactions": True, "penalty": "guarded_mbic"}
    return sum(bool(gs.select(data, y, **options).terms) for data, y, *_ in samples)


def noise_selected_by_bic():
    count = 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        x, y = rng.normal(size=(60, 30)), rng.poisson(5, 60)
        count += len(gs.select(x, y, penalty="bic", search="forward").terms)
    return count


def gaps_allowed_for_though_random():
    scenario = gs.simulate.Backcross(missing=0.2, family="gaussian")
    notes = (gs.scan(scenario.draw(seed).data, "y").notes for seed in range(80))
    return sum("Missing calls follow" in str(each) for each in notes)


def gaps_ignored_though_they_follow_the_trait():
    rng = np.random.default_rng(0)
    data, y = gs.simulate.Backcross(n=300).draw(rng).data, np.arange(300) % 2 == 0
    data = nulls.typed_only(data, rng.random(300) < 0.5 + 0.4 * y)
    return "Missing calls follow" not in str(gs.select(data, y).notes)


def effects_taken_for_noise():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 30))
    y = rng.poisson(np.exp(2 + x[:, :4] @ [0.6, 0.5, 0.3, 0.06]))
    return gs.select(x, y).response.family.name != "poisson"


def rare_noise_selected():
    rng, count = np.random.default_rng(0), 0
    for _ in range(40):
        x, y = 1.0 * (rng.random((60, 13)) < 0.03), rng.normal(size=60)
        y[np.argmax(x[:, 0])] += 30
        count += bool(gs.select(x, y, search="forward").terms)
    return count


def normal_noise_taken_for_more():
    samples = (np.random.default_rng(seed).normal(size=(6, 100)) for seed in range(40))
    return sum(gs.select(z[1:].T, z[0]).response.family.name != "gaussian" for z in samples)


def noise_selected_in_few_rows():
    return nulls.share_selecting("Binary, 15 rows, 50 columns", 150)


def carriers_missed():
    missed = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x = np.column_stack([np.arange(500) < 4, rng.normal(size=(500, 9))])
        missed += "x0" not in names(gs.select(x, 8 * x[:, 0] + rng.normal(size=500)))
    return missed


HOST, BUILT_IN = "glmselect.", "glmselect_builtin."
#: The constant, a value that turns it off, and a measure of what then goes wrong.
CASES = [
    (
        "selection.shortlist.LEAST_EXCESS",
        0.0,
        lambda: misses_of_the_shortlist("poisson", [46, 58, 133]),
    ),
    ("selection.shortlist.EXCESS", 0.0, lambda: disagreements(239, 290, 317, 345, 350, 392)),
    ("selection.shortlist.MOST_EXCESS", np.inf, fits_in_a_scan_of_tiny_units),
    ("selection.moves.WALD_ERROR", 1e9, lambda: disagreements(850, 887, 1127, 1248)),
    ("selection.moves.PARAMETER_GAIN", 0.0, misses_as_theta_moves),
    ("selection.moves.SAME", -np.inf, fits_under_separation),
    ("selection.signals.DECISIVE", np.inf, variance_left_where_two_explanations_tie),
    ("selection.signals.NEARLY", 0.0, misplaced_on_a_dense_map),
    ("selection.costs.FAVOURED", 0, favoured_pair_missed),
    ("candidates.pairs.LEAST_VARIANCE", 1.0, lambda: pair_of_little_variance(150, 0.16)),
    ("candidates.pairs.NEIGHBOURS", 0, lambda: pair_of_little_variance(3, 0.15)),
    ("models.mixed.choosing.EVIDENCE", -100.0, mixed_models_among_the_unrelated),
    ("models.mixed.pilot.MOST_ROUNDS", 0, power_lost_to_a_large_locus_in_the_kinship),
    ("models.mixed.markers.MANY_OTHERS", 1, mixed_models_for_ordinary_predictors),
    ("models.mixed.marginal.ENOUGH_MARKERS", 1, inflation_with_few_markers),
    ("models.mixed.choosing.LEAST_WEIGHT", 0.0, false_terms_near_separation),
    ("numerics.irls.FAR", np.inf, carriers_missed),
    ("robust.selective.CONCLUSIVE", np.inf, gaps_ignored_though_they_follow_the_trait),
    ("robust.selective.HARMFUL", np.inf, noise_selected_when_extremes_are_typed),
    ("robust.selective.CONCLUSIVE", 0.0, gaps_allowed_for_though_random),
    ("robust.pilot.PILOT_GAIN", 0.0, noise_selected_by_bic),
    ("robust.pilot.PILOT_TERMS", 0, effects_taken_for_noise),
    ("robust.choosing.FEW_ROWS", 0, rare_noise_selected),
    ("robust.plain.EVIDENCE", np.inf, rare_noise_selected),
    ("robust.plain.EVIDENCE", 0.0, normal_noise_taken_for_more),
    ("robust.statistic.NEAR_PERFECT", 1e-9, noise_selected_in_few_rows),
]


@pytest.mark.parametrize(("constant", "off", "harm"), CASES, ids=[case[0] for case in CASES])
def test_the_constant_is_needed(constant, off, harm, monkeypatch):
    with_it = harm()
    package = BUILT_IN if constant.startswith("robust") else HOST
    monkeypatch.setattr(package + constant, off)
    without_it = harm()
    assert without_it > with_it + 1e-3
