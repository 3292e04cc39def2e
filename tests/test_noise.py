"""The default statistic is right in both directions when the noise is not normal."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import glmselect as gs
from glmselect.plugin import ParametricFamily
from glmselect_builtin.robust import RobustGaussian, RobustPoisson
from problems import names
from samples import shared


def seeds(count):
    return map(np.random.default_rng, range(count))


def with_carriers(rng, carriers, size):
    x = rng.binomial(2, 0.3, (1000, 50)).astype(float)
    x[:, 0] = np.arange(1000) < carriers
    return x, size * x[:, 0] + rng.normal(size=1000)


@pytest.mark.parametrize(("carriers", "size"), [(3, 20), (5, 4), (5, 10), (10, 4)])
def test_a_rare_variant_is_found_and_brings_no_noise(carriers, size):
    found = [names(gs.select(*with_carriers(rng, carriers, size))) for rng in seeds(40)]
    assert np.mean(["x0" in each for each in found]) >= 0.95
    assert sum(len(each) > 1 for each in found) <= 4


@pytest.mark.parametrize("verb", [gs.select, gs.scan, gs.infer])
def test_carriers_are_found_among_too_many_snps_to_fit(verb):
    rng = np.random.default_rng(0)
    x = rng.binomial(2, 0.3, (1000, 1600 if verb is gs.infer else 4000)).astype(np.int8)
    x[:, 700] = np.arange(1000) < 3
    table = verb(x, 20 * x[:, 700] + rng.standard_t(5, 1000)).table
    if verb is not gs.select:
        table = table.filter(table["p_adjusted"] < 0.05)
    assert table["term"].to_list() == ["x700"]
    assert table["estimate"][0] == pytest.approx(20, abs=3)


def test_a_skewed_predictor_is_found():
    found = 0
    for rng in seeds(40):
        x = rng.lognormal(size=(200, 50))
        found += "x0" in names(gs.select(x, 0.3 * x[:, 0] + rng.normal(size=200)))
    assert found >= 38


@pytest.mark.parametrize("verb", [gs.select, gs.scan, gs.infer])
@pytest.mark.parametrize("size", [50, 1e7])
def test_one_wild_row_hides_nothing_and_is_named(verb, size):
    for rng in seeds(5):
        x = rng.normal(size=(200, 50))
        y = 0.6 * x[:, 0] + rng.normal(size=200)
        clean = np.polyfit(x[1:, 0], y[1:], 1)[0]
        y[0] += size
        result = verb(x, y)
        assert result.table.filter(term="x0")["estimate"][0] == pytest.approx(clean, abs=0.06)
        assert any("far from its fit in row 1." in note for note in result.notes)


@pytest.mark.parametrize("trait", ["16211", "16905"])
def test_one_odd_strain_is_no_locus(trait):
    assert gs.select(gs.read(shared("crosses/bxd.zip"), missing="H"), trait).terms == ()


@pytest.mark.parametrize("verb", [gs.select, gs.scan, gs.infer])
@pytest.mark.parametrize(("carriers", "named"), [(2, True), (8, False)])
def test_a_finding_on_two_rows_names_them(verb, carriers, named):
    notes = verb(*with_carriers(np.random.default_rng(1), carriers, 12)).notes
    assert ("The evidence for x0 rests on rows 1, 2." in notes) == named
    assert any("rests on" in note for note in notes) == named


def test_the_likelihood_is_johnsons_su():
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000)
    y = 0.5 * x + stats.johnsonsu(-0.6, 1.2).rvs(3000, random_state=rng)

    def loss(p):
        priors = 2 * (1 + p[1] ** 2) / p[2] ** 2  # on tails = 1 / b, and on skew = -a / b
        return priors - stats.johnsonsu.logpdf(y - p[0] * x, *p[1:]).sum()

    best = optimize.minimize(loss, [0.5, -0.6, 1.2, 0, 1], method="Nelder-Mead", tol=1e-7)
    fit = gs.fit({"x": x}, y, family="robust_gaussian")
    assert fit.coef[1] == pytest.approx(best.x[0], abs=1e-3)
    assert fit.parameters["tails"] == pytest.approx(1 / best.x[2], abs=0.01)
    assert fit.loglik == pytest.approx(-best.fun, abs=1e-3)


def test_the_likelihood_of_counts_is_the_stated_mixture():
    y, (alpha, zeros, tails) = np.array([0.0, 1, 3, 40, 900]), (0.5, 0.2, 0.1)
    shares = tails ** np.arange(4) / (tails ** np.arange(4)).sum()
    means = 2.0 * 4 ** np.arange(4)[:, None]
    theta = 1 / (alpha + np.array([[0], [1], [1], [1]]))
    counts = stats.nbinom.pmf(y, theta, theta / (theta + means))
    chance = zeros * (y == 0) + (1 - zeros) * shares @ counts
    family, own = RobustPoisson(), np.array([alpha, zeros, tails])[:, None, None]
    loglik = family.evaluate_at(y, np.full((1, 5), np.log(2)), own)[0][0] + family.constant(y)
    assert loglik == pytest.approx(np.log(chance))


@given(st.integers(0, 1000), st.booleans())
def test_the_derivatives_are_those_of_the_likelihood(seed, counts):
    rng = np.random.default_rng(seed)
    if counts:
        family, y = RobustPoisson(wild=0.01), 1.0 * rng.poisson(rng.lognormal(1, 1.5, 50))
    else:
        family = RobustGaussian(bend=0.3, centre=1.0, low=0.2, high=5.0, wild=0.01)
        y = np.clip(rng.lognormal(size=50), 0.2, 5)
    family = family.for_data(y, rng.random(50) + 0.5)
    at = (
        y,
        rng.normal(1, 0.3, (2, 50)),
        rng.uniform(0.1, 0.45, (3, 2, 1)),
        np.outer([-9, 9], [1] * 3),
    )
    for ours, differences in zip(
        family.derivatives(*at), ParametricFamily.derivatives(family, *at)
    ):
        assert ours == pytest.approx(differences, rel=1e-3, abs=1e-3)


def test_normal_noise_gets_least_squares():
    x, y = with_carriers(np.random.default_rng(0), 300, 1)
    assert gs.select(x, y).fit.coef == pytest.approx(np.polyfit(x[:, 0], y, 1)[::-1])


def test_effects_that_multiply_make_no_pair_and_predict_the_mean():
    pairs, ratios = 0, []
    for rng in seeds(30):
        x = rng.binomial(1, 0.5, (400, 12))
        eta = 0.9 * (x[:, 0] + x[:, 1])
        selection = gs.select(x, rng.lognormal(eta, 0.6), interactions=True)
        pairs += "x0:x1" in names(selection)
        ratios.append(selection.predict(x) / np.exp(eta + 0.18))
    assert pairs <= 2
    assert np.mean(ratios) == pytest.approx(1, abs=0.03)
    assert "grow about in step with y" in str(selection)


def test_values_at_a_limit_stand_for_those_beyond_it():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 5))
    y = np.minimum(x[:, 0] + rng.normal(size=2000), 0.3)
    selection = gs.select(x, y)
    assert selection.table["estimate"].to_list() == [pytest.approx(1, abs=0.07)]
    assert selection.predict(x).mean() == pytest.approx(y.mean(), abs=0.02)


@pytest.mark.parametrize("draw", ["lognormal", "standard_cauchy", "geometric"])
def test_a_selection_under_real_noise_is_saved_whole(draw, tmp_path):
    rng = np.random.default_rng(0)
    x = rng.binomial(1, 0.5, (300, 8))
    noise = rng.geometric(0.2, 300) - 1 if draw == "geometric" else getattr(rng, draw)(size=300)
    selection = gs.select(x, noise + 3 * x[:, 0] if "cauchy" in draw else noise * (1 + 3 * x[:, 0]))
    assert names(selection) == ["x0"]
    gs.save(selection, tmp_path / "s.json")
    loaded = gs.load(tmp_path / "s.json")
    assert (str(loaded), *loaded.predict(x)) == (str(selection), *selection.predict(x))


@pytest.mark.parametrize(
    ("file", "trait", "family"),
    [
        ("tables/birthwt_grams.csv", "bwt", "gaussian"),
        ("crosses/trout.csv", "tth", "gaussian"),
        ("tables/quine.csv", "Days", "poisson"),
    ],
)
def test_the_family_of_real_whole_numbers(file, trait, family):
    assert gs.select(shared(file), trait, max_terms=1).settings["family"] == family


@pytest.mark.parametrize(
    ("draw", "family"),
    [
        (lambda rng: np.round(rng.normal(50, 10, 300)), "gaussian"),
        (lambda rng: np.round(rng.normal(3000, 700, 300)), "gaussian"),
        (lambda rng: np.round(rng.lognormal(7, 1.5, 300)) + 1, "gaussian"),
        (lambda rng: np.maximum(np.round(rng.lognormal(1.5, 1.5, 300)), 4), "gaussian"),
        (lambda rng: rng.poisson(0.3, 300), "poisson"),
        (lambda rng: rng.poisson(6, 300), "poisson"),
        (lambda rng: rng.negative_binomial(1.5, 1.5 / 201.5, 300), "poisson"),
    ],
)
def test_the_family_follows_the_look_of_the_values(draw, family):
    for rng in seeds(10):
        assert gs.fit({"x": rng.normal(size=300)}, draw(rng)).response.family.name == family


def test_a_rounded_measurement_makes_no_pair():
    pairs = 0
    for rng in seeds(30):
        x = rng.binomial(1, 0.5, (400, 12))
        y = np.round(rng.normal(40 + 15 * (x[:, 0] + x[:, 1]), 4))
        pairs += "x0:x1" in names(gs.select(x, y, interactions=True))
    assert pairs <= 2


@pytest.mark.parametrize("verb", [gs.select, gs.scan, gs.infer, gs.fit])
def test_the_scale_of_the_effects_is_printed(verb):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 3))
    y = x[:, 0] + rng.normal(size=200)
    assert "Effects are differences in the response." in str(verb(x, y))
    assert "Effects are logs of odds ratios." in str(verb(x, y > 0))
    assert "Effects are logs of rate ratios." in str(verb(x, rng.poisson(np.exp(x[:, 0] / 2))))


def test_flies_typed_at_two_markers_make_no_pair():
    options = {"covariates": ["cross"], "interactions": True}
    selection = gs.select(shared("crosses/ovar_both.csv"), "onm", **options)
    assert "Acp76A:Rel" not in names(selection)
    table = selection.table
    wald = (table["estimate"] / table["std_error"]) ** 2 / (2 * np.log(10))
    assert ((wald / table["lod"]).log().abs() < np.log(2.5)).all()


def test_a_column_known_only_for_the_dead_is_a_leak():
    scan = gs.scan(shared("tables/flchain.csv"), "death")
    assert scan.table.filter(pl.col("term") == "age")["statistic"][0] > 35**2
    assert "chapter" not in scan.table["term"]
    assert any("leak" in note and "chapter" in note for note in scan.notes)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_response_in_proportion_to_a_skewed_predictor_is_predicted_so(sign):
    for rng in seeds(5):
        x = rng.lognormal(0, 1.5, (300, 3))
        y = sign * x[:, 0] * rng.lognormal(0, 0.4, 300)
        selection = gs.select(x, y)
        assert names(selection) == ["x0"]
        shares = selection.predict(x) / (sign * x[:, 0] * np.exp(0.08))
        assert np.quantile(shares, [0.25, 0.75]) == pytest.approx([1, 1], abs=0.2)


@pytest.mark.parametrize("sign", [1, -1])
def test_predictions_on_a_log_scale_stay_within_the_data(sign):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 3))
    y = sign * np.exp(x[:, 0] + 0.4 * rng.standard_t(3, 300))
    selection = gs.select(x, y)
    assert "in step with" in str(selection)
    assert np.abs(selection.predict(100 * x)).max() == pytest.approx(np.abs(y).max())


def test_errors_under_heavy_tails_match_the_spread_of_the_estimates():
    scores = []
    for rng in seeds(60):
        x = rng.lognormal(0, 1.3, (300, 1))
        fit = gs.select(x, x[:, 0] + rng.standard_t(3, 300) * (1 + 0.1 * x[:, 0])).fit
        scores.append((fit.coef[1] - 1) / fit.table["std_error"][1])
    assert 0.7 < np.median(np.abs(scores)) / 0.6745 < 1.6


@pytest.mark.parametrize("follows", ["x1", "the covariates"])
def test_noise_that_grows_with_a_column_is_weighed_down(follows):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 20))
    spread = np.exp(0.7 * x[:, 1])
    y = 0.3 * x[:, 0] + spread * rng.normal(size=1000)
    selection = gs.select(x, y, covariates=None if follows == "x1" else "x1")
    design = np.column_stack([np.ones(1000), x[:, 0]]) / spread[:, None]
    known = np.linalg.lstsq(design, y / spread)[0][1], np.linalg.inv(design.T @ design)[1, 1] ** 0.5
    assert names(selection) == ["x0"]
    assert selection.table["estimate"][0] == pytest.approx(known[0], abs=known[1] / 2)
    assert selection.table["std_error"][0] == pytest.approx(known[1], rel=0.15)
    assert f"The noise varies with {follows}, so noisier rows count for less." in selection.notes


def test_heavy_tails_are_not_taken_for_uneven_noise():
    notes = (
        gs.select(rng.normal(size=(300, 30)), rng.standard_t(3, 300)).notes for rng in seeds(40)
    )
    assert sum("varies with" in str(each) for each in notes) <= 2


@pytest.mark.parametrize("verb", [gs.select, gs.scan, gs.infer])
@pytest.mark.parametrize("kind", ["heavy", "skewed", "capped", "uneven"])
@pytest.mark.parametrize(("unit", "origin"), [(1e7, 0), (1e-7, 0), (1, 1e6)])
def test_the_units_of_the_response_change_nothing(verb, kind, unit, origin):
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(300, 8)), rng.standard_t(3, 300)
    y = {
        "heavy": x[:, 0] + noise,
        "skewed": np.exp((x[:, 0] + noise.clip(-6, 6)) / 2),
        "capped": np.minimum(x[:, 0] + noise, 0.5),
        "uneven": x[:, 0] + noise * np.exp(x[:, 1]),
    }[kind]
    ours, plain = verb(x, (y + origin) * unit), verb(x, y)
    assert ours.notes == plain.notes
    for name in {"estimate", "std_error"} & {*plain.table.columns}:
        assert (ours.table[name] / unit).to_list() == pytest.approx(plain.table[name], abs=3e-3)
