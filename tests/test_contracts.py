"""What plugins can do: see terms and priors, bring parameters, and weigh models."""

import ast
import itertools
import pickle
from dataclasses import dataclass
from itertools import combinations
from math import exp, log

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from joblib import Parallel, delayed
from scipy import optimize
from scipy.special import digamma, expit, gammaln, logit, polygamma
from statsmodels.othermod.betareg import BetaModel

import glmselect as gs
import problems
from glmselect import testing
from glmselect.cli import main
from glmselect.host.registry import registry
from glmselect.plugin import (
    Candidate,
    Family,
    Measure,
    Parameter,
    ParametricFamily,
    Search,
    Size,
    Space,
    Statistic,
    TermPenalty,
    Weighted,
)
from glmselect.selection import working_set
from glmselect_builtin.families import Cox
from glmselect_builtin.heavy_light import HeavyLight
from glmselect_builtin.searches import Deep
from samples import EXAMPLE, ROOT, shared
from test_genome import families


def names(result):
    return [str(term) for term in result.terms]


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


@dataclass(frozen=True)
class Weighed(TermPenalty):
    """mBIC with the priors written out."""

    name = "weighed"

    def cost_of(self, terms, space):
        odds = (max(space.mains / 2.2 - 1, 1), max(space.pairs / 2.2 - 1, 1))
        each = (
            t.columns * log(space.n) + 2 * log(odds[len(t.variables) - 1] / t.prior) for t in terms
        )
        return sum(each)


class Reversed(Weighed):
    """Charges more for a favoured term."""

    def cost_of(self, terms, space):
        return super().cost_of([t._replace(prior=1 / t.prior) for t in terms], space)


def test_the_penalty_check_catches_a_reversed_prior():
    with pytest.raises(AssertionError, match="higher prior"):
        testing.check_penalty(Reversed())


@pytest.mark.parametrize("hierarchy", [False, True])
def test_priors_take_twice_their_log_off_a_terms_cost(hierarchy):
    testing.check_penalty(Weighed())
    priors, options = {"c4m3": 20, "c1m4": 0.5}, {"interactions": True, "hierarchy": hierarchy}
    host = gs.select(EXAMPLE, "sick", priors=priors, **options)
    plugin = gs.select(EXAMPLE, "sick", priors=priors, penalty=Weighed(), **options)
    assert (host.terms, host.criterion) == (plugin.terms, pytest.approx(plugin.criterion))
    plain, mean = gs.select(EXAMPLE, "sick", **options), 1 + 18.5 / host.space.mains
    change = host.with_terms(["c4m3"]).criterion - plain.with_terms(["c4m3"]).criterion
    assert change == pytest.approx(-2 * log(20 / mean))


@pytest.mark.parametrize("penalty", ["mbic", Weighed()])
def test_a_prior_brings_in_a_candidate_that_a_pass_would_not(penalty, monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 3000))
    y = x[:, 0] + rng.normal(size=400)
    x[:, 1:400] += 0.6 * x[:, :1]  # these lead every pass at the null model
    x[:, 2999] += (0.145 - np.corrcoef(x[:, 2999], y - x[:, 0])[0, 1]) * (y - x[:, 0])
    monkeypatch.setattr(working_set, "SMALL", 0)
    monkeypatch.setattr(working_set, "KEEP", 4)
    assert names(gs.select(x, y, penalty=penalty)) == ["x0"]
    assert names(gs.select(x, y, penalty=penalty, priors={"x2999": 3000})) == ["x0", "x2999"]


def test_of_identical_columns_the_favoured_one_is_the_candidate():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 3))
    x[:, 2] = x[:, 0]
    assert names(gs.select(x, x[:, 0] + rng.normal(size=100), priors={"x2": 5})) == ["x2"]


def test_priors_on_the_command_line_and_their_mistakes(tmp_path, capsys):
    (file := tmp_path / "p.csv").write_text("marker,weight\nc4m3,20\nc1m4,0.5\n")
    expected = str(gs.select(EXAMPLE, "sick", priors={"c4m3": 20, "c1m4": 0.5}))
    for priors in ([str(file)], ["c4m3=20", "c1m4=0.5"]):
        assert main(["select", str(EXAMPLE), "--trait", "sick", "--priors", *priors]) == 0
        assert capsys.readouterr().out.strip() == expected
    command = ["select", str(EXAMPLE), "--trait", "sick", "--priors", str(file)]
    assert main([*command, "--output", str(file)]) == 2
    for text, message in (
        ("c4m3,20\nc1m4,0.5\n", "under a header"),
        ("marker,weight\nc4m3,20\nc4m3,2\n", "two priors"),
        ("marker,weight\nc4m3,\nc1m4,2\n", "must be a positive number"),
    ):
        file.write_text(text)
        assert main(command) == 2
        assert message in capsys.readouterr().err
    for priors, message in (
        ({"c4m": 2}, "Did you mean"),
        ({"c4m3": 0}, "positive"),
        ([1], "mapping"),
    ):
        with pytest.raises(gs.InputError, match=message):
            gs.select(EXAMPLE, "sick", priors=priors)


def test_heavy_and_light_pairs_are_counted_as_in_r_qtl():
    def cost(*terms):
        model = [Candidate(tuple(term), 1, (None,) * len(term)) for term in terms]
        return HeavyLight(main=100, heavy=10, light=1).cost_of(model, Space(200, 33, 528))

    lod = 2 * log(10)
    assert cost("a", "b", "ab") == pytest.approx(201 * lod)
    assert cost("a", "b", "c", "ab", "bc") == pytest.approx(311 * lod)
    assert cost("a", "b", "c", "d", "ab", "cd") == pytest.approx(402 * lod)
    assert cost("a", "b", "c", "d", "ab", "cd", "bc") == pytest.approx(421 * lod)
    assert cost("a", "ab") == pytest.approx(110 * lod)


def test_a_light_pair_is_found_where_mbic_misses_it_and_noise_stays_out(monkeypatch):
    mains = {"1@20": 1.0, "2@60": 1.0}
    found = {}
    for size in (0.0, 1.1):
        design = gs.simulate.Backcross(family="gaussian", effects=mains | {"1@20:2@60": size})
        runs = [
            gs.compare(
                design.draw(s).data, "y", interactions=True, penalties=["mbic", "heavy_light"]
            )
            for s in range(60)
        ]
        found[size] = np.mean([[any(":" in n for n in names(x)) for x in r] for r in runs], axis=0)
    assert found[0.0][1] <= 0.15
    assert found[1.1][1] > found[1.1][0] + 0.25
    options = {"interactions": True, "penalty": "heavy_light"}
    for seed in range(4):
        data = design.draw(seed).data
        slow = gs.select(data, "y", search=problems.Unlisted(Deep()), **options)
        assert gs.select(data, "y", **options).terms == slow.terms
    # Among many pairs, a light one counts though no pass would keep it.
    snps = gs.simulate.SNPs(
        n=500, p=400, family="gaussian", standardised=True, linkage=0.0,
        effects={"x5": 0.5, "x300": 0.5, "x5:x300": 0.13},
    )  # fmt: skip
    panels, answers = [snps.draw(seed).data for seed in range(4)], []
    for keep in (10**6, 4):
        monkeypatch.setattr(working_set, "KEEP", keep)
        monkeypatch.setattr(working_set, "SMALL", 500 * keep)
        answers.append([names(gs.select(panel, "y", **options)) for panel in panels])
    assert answers[0] == answers[1]
    assert any("x5:x300" in each for each in answers[1])


@dataclass(frozen=True)
class Gibbs(Search):
    """Redraws one term at a time."""

    name = "gibbs"

    def explore(self, objective):
        rng, terms, model = objective.random(), objective.candidates(), ()
        for term in rng.choice(terms, 6000).tolist():
            other = tuple(sorted({*model} ^ {term}))
            if objective.allows(other):
                change = objective.criterion(other) - objective.criterion(model)
                model = other if rng.random() < 1 / (1 + exp(min(change / 2, 50))) else model
            yield Weighted(model, 1)


def test_a_samplers_weights_give_the_probabilities():
    testing.check_search(Gibbs(), posterior=True)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 5)) + rng.normal(size=(100, 1))
    y = 0.3 * x[:, 0] + 0.2 * x[:, 1] + rng.normal(size=100)
    exact = gs.select(x, y, search="exhaustive")
    drawn, again, other = (gs.select(x, y, search=Gibbs(), seed=seed) for seed in (0, 0, 1))
    assert drawn.terms == exact.terms
    assert dict(drawn.inclusion.rows()) == pytest.approx(dict(exact.inclusion.rows()), abs=0.06)
    assert drawn.inclusion.equals(again.inclusion)
    assert not drawn.inclusion.equals(other.inclusion)
    assert drawn.trace.height < 10


def test_estimated_additions_are_exact_for_least_squares():
    objective = gs.select(EXAMPLE, "weight", statistic="lrt").report.objective
    terms, expected = objective.estimate_additions((3,))
    assert 3 not in terms
    assert expected == pytest.approx(objective.criteria([tuple(sorted((3, t))) for t in terms]))


@dataclass(frozen=True)
class Plain(Statistic):
    """The likelihood ratio, by an author who has not heard of relatives."""

    name = "plain"

    def measure(self, models):
        data = models.regression
        return Measure(lambda d: data.family.likelihood_ratio(d, data.base_fit.loglik, len(data.y)))


@pytest.mark.parametrize("effect", [0.0, 1.2])
def test_the_mixed_model_holds_in_every_verb_that_tests(effect):
    rng = np.random.default_rng(0)
    x, family = families(rng, 80, 5, 1200)
    y = effect * x[:, 7] + rng.normal(size=80)[family] + 0.7 * rng.normal(size=400)
    truth = ["x7"] if effect else []
    assert len(gs.select(x, y, statistic=Plain(), structure=False).terms) > 3
    assert names(gs.select(x, y, statistic=Plain())) == truth
    assert names(gs.select(x, y, penalty="permutation(permutations=100)")) == truth
    assert names(gs.shrink(x, y, penalty="mbic", min_ratio=0.2)) == truth
    tests = gs.infer(x, y).table
    assert tests.filter(pl.col("p_adjusted") < 0.05)["term"].to_list() == truth
    assert (gs.scan(x, y).table["p_adjusted"][7] < 0.05) == bool(effect)
    # A scan is marginal, so markers that resemble the locus are null only beside it.
    assert gs.scan(x, y, covariates=truth).table["p_adjusted"].min() > 0.05
    time = np.exp(-y)
    assert names(gs.select(x, time, status=time < 4)) == truth
    selection = gs.select(x, np.digitize(y, np.quantile(y, [0.3, 0.6])), family="ordinal")
    assert names(selection) == truth
    assert selection.fit.converged


def test_a_third_partys_statistic_allows_for_sex():
    rng, male = np.random.default_rng(0), np.arange(600) % 2
    x = rng.binomial(2 - male[:, None], 0.5, (600, 4))
    traits = {"y": 2.0 * male + rng.normal(size=600), "sex": male}
    data = gs.Dataset.from_arrays(x, traits=traits, chromosomes=[*"XXXX"], positions=range(4))
    assert gs.select(data, "y", statistic="lrt").terms
    assert not gs.select(data, "y", statistic=Plain()).terms
    assert gs.infer(data, "y").table["p_adjusted"].min() > 0.05


def test_the_host_names_no_built_in():
    built_in = {entry.component.name for entry in registry().entries if entry.plugin == "builtin"}
    # These are also plain words, for attributes, kinds of interval and nested tests.
    built_in -= {"table", "profile", "wald", "lrt", "score"}
    for path in (ROOT / "glmselect").rglob("*.py"):
        if path.name != "published.py":  # the slides' study is a use of the built-ins
            nodes = ast.walk(ast.parse(path.read_text("utf-8")))
            texts = {node.value for node in nodes if isinstance(node, ast.Constant)}
            assert not texts & built_in, path


def test_infer_with_the_negative_binomial():
    quine = shared("tables/quine.csv")
    table = gs.infer(quine, "Days", family="negative_binomial").table
    fit = gs.fit(quine, "Days", family="negative_binomial")
    assert fit.parameters["theta"] == pytest.approx(1.275, abs=1e-3)
    assert table["estimate"].to_numpy() == pytest.approx(fit.coef[1:], abs=0.03)
    assert table.filter(pl.col("p_adjusted") < 0.05)["term"].to_list() == ["Eth[N]"]


@pytest.mark.parametrize("link", ["Probit", "CLogLog"])
def test_events_out_of_trials_under_any_link(link):
    rng, family = np.random.default_rng(0), sm.families.Binomial(getattr(sm.families.links, link)())
    x, trials = rng.normal(size=(80, 2)), rng.integers(1, 20, 80)
    events = rng.binomial(trials, family.fitted(0.6 * x[:, 0] - 0.5))
    fit = gs.fit(x, events, trials=trials, family=family)
    theirs = sm.GLM(np.c_[events, trials - events], sm.add_constant(x), family).fit(tol=1e-12)
    assert fit.table["estimate", "std_error"].to_numpy() == pytest.approx(
        np.c_[theirs.params, theirs.bse], abs=1e-6
    )
    assert fit.loglik == pytest.approx(theirs.llf)
    assert names(gs.select(x, events, trials=trials, family=family)) == ["x0"]


@pytest.mark.parametrize(("n", "slope"), [(30, 2.4), (300, 2.4), (3000, 2.4), (300, 1.0)])
def test_a_log_binomial_fit_whose_risk_reaches_one(n, slope):
    rng = np.random.default_rng(n)
    x = rng.uniform(size=(n, 2))
    y, design = rng.random(n) < np.exp(slope * x[:, 0] - 2), sm.add_constant(x)
    fit = gs.fit(x, y, family=sm.families.Binomial(sm.families.links.Log()))

    def loss(coef):
        eta = design @ coef
        return -np.where(y, eta, np.log1p(-np.exp(np.minimum(eta, -1e-12)))).mean()

    inside = {"type": "ineq", "fun": lambda coef: -design @ coef}
    best = optimize.minimize(loss, [-1, 0, 0], constraints=inside, method="SLSQP", tol=1e-14)
    assert fit.coef == pytest.approx(best.x, abs=1e-4)
    assert (fit.converged, fit.separated) == (True, ())
    assert ("on the boundary" in str(fit.notes)) == (slope > 2)
    assert fit.table["p_value"][2] > 0.05


def selected(trait):
    return gs.compare(EXAMPLE, trait, interactions=True, statistics=["robust", "score"])


def test_selections_and_comparisons_survive_pickling():
    for trait, copy in zip(
        ("sick", "tumours"), Parallel(2)(map(delayed(selected), ("sick", "tumours")))
    ):
        original = selected(trait)
        assert [str(each) for each in copy.selections] == [str(x) for x in original.selections]
        named = pickle.loads(pickle.dumps(copy[0])).with_terms(["c2m2"])
        assert named.criterion == pytest.approx(original[0].with_terms(["c2m2"]).criterion)


def factors(rng, n, count, levels):
    return {
        f"f{j}": np.char.add("l", rng.integers(levels, size=n).astype(str)) for j in range(count)
    }


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_deep_does_not_enumerate_wide_models(family):
    rng = np.random.default_rng(0)
    table = factors(rng, 1500, 4, 12)
    y = rng.poisson(np.exp(1.0 * (table["f0"] < "l4")))
    selection = gs.select(table, y, interactions=True, family=family)
    objective = selection.report.objective
    assert names(selection) == ["f0"]
    assert max(map(objective.width, objective.working_set.fitter._known)) < 200
    assert len(objective.visited) < 30


@pytest.mark.parametrize("family", ["gaussian", "bernoulli"])
def test_wide_blocks_are_shortlisted_and_swapped_like_narrow_ones(family):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        latent = rng.normal(size=(300, 1)) + rng.normal(size=(300, 25))
        cuts = [[0.0], [-1.0, 1.0], [-1.0, 0.0, 1.0]]
        table = {f"f{j}": np.digitize(latent[:, j], cuts[j % 3]).astype(str) for j in range(25)}
        y = latent[:, :3] @ [1.0, 1.0, -0.7] + rng.logistic(size=300)
        y = y > 0 if family == "bernoulli" else y
        options = {"penalty": "bic", "statistic": "lrt", "categorical": list(table)}
        quick = gs.select(table, y, **options)
        slow = gs.select(table, y, search=problems.Unlisted(Deep()), **options)
        assert quick.terms == slow.terms
        assert len(quick.report.objective.visited) < len(slow.report.objective.visited) / 4


def test_a_pass_gives_a_block_its_joint_score_test():
    data = gs.simulate.F2(effects={"1@20": 0.4}).draw(0).data
    quick, exact = (gs.scan(data, "y", statistic="score", exact=e).table for e in (False, True))
    assert quick["statistic"].to_numpy() == pytest.approx(exact["statistic"].to_numpy())


def test_a_swamped_penalty_stops_soon_after_the_others():
    data = gs.simulate.SNPs(n=700, p=3000, effects={"x10": 0.6}, standardised=True).draw(0).data
    comparison = gs.compare(data, "y")
    sizes = comparison.table["size"].to_list()
    assert sizes[2] == max(sizes[:2]) + 20
    assert f"Under bic a model stopped at its limit of {sizes[2]} terms" in str(comparison.notes)
    assert len(gs.compare(data, "y", max_terms=30, searches="forward")[2].terms) == 30
    few = gs.compare(data, "y", candidates=[f"x{j}" for j in range(1000)], searches="forward")
    assert few[2].settings["max_terms"] == 100


def test_a_term_penalty_has_a_cost_for_plain_counts():
    space = Space(200, 33, 528)
    for mains, pairs in combinations(range(3), 2):
        size = Size(mains, pairs, mains + pairs + 2)
        mbic = registry().find("penalty", "mbic")().cost(size, space)
        assert Weighed().cost(size, space) == pytest.approx(mbic)


def test_a_row_is_numbered_as_in_the_users_data():
    x = [1.0, 2.0, 3.0, 4.0, 5.0, np.inf, 7.0]
    with pytest.raises(gs.InputError, match="'x' is inf in row 6"):
        gs.select({"x": x, "y": [None, None, 0.5, 1.5, 0.7, 2.0, 0.1]}, "y")
