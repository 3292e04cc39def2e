"""Every criterion against a brute-force computation with statsmodels."""

from functools import cache
from itertools import combinations
from math import comb, factorial, log

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

import glmselect as gs
from glmselect.plugin import Size, Space
from glmselect_builtin.penalties import MBIC

FAMILIES = {
    "bernoulli": sm.families.Binomial,
    "poisson": sm.families.Poisson,
    "gaussian": sm.families.Gaussian,
}
N = 150


def rarity(candidates, expected):
    return 2 * log(max(candidates / expected - 1, 1))


def modified(k, q, mains, pairs, c):
    return k * rarity(mains, c) + q * rarity(pairs, c)


def refund(k, q):
    return 2 * log(factorial(k) * factorial(q))


PENALTIES = {
    "aic": lambda k, q, d, m, p: 2 * d,
    "bic": lambda k, q, d, m, p: d * log(N),
    "mbic": lambda k, q, d, m, p: d * log(N) + modified(k, q, m, p, 2.2),
    "mbic(mains=1, pairs=0.3)": lambda k, q, d, m, p: (
        d * log(N) + k * rarity(m, 1) + q * rarity(p, 0.3)
    ),
    "guarded_mbic": lambda k, q, d, m, p: (
        (
            k * max(log(N) + rarity(m, 2.2), stats.chi2.isf(0.025 / m, 1))
            + q * max(log(N) + rarity(p, 2.2), stats.chi2.isf(0.025 / p, 1))
            + (d - k - q) * log(N)
        )
        / (1 - (d - 1) / 2 / (N - 2.5))
    ),
    "mbic2": lambda k, q, d, m, p: d * log(N) + modified(k, q, m, p, 2.2) - refund(k, q),
    "maic": lambda k, q, d, m, p: 2 * d + modified(k, q, m, p, 0.5),
    "maic2": lambda k, q, d, m, p: 2 * d + modified(k, q, m, p, 0.5) - refund(k, q),
    "ebic": lambda k, q, d, m, p: d * log(N) + 2 * log(comb(m, k) * comb(p, q)),
}


@cache
def example(family, extras):
    rng = np.random.default_rng(3)
    table = {
        name: rng.normal(mean, 1, N) for name, mean in [("a", 0), ("b", 3), ("c", -1), ("age", 0)]
    }
    table["b"] += 0.6 * table["a"]
    table["group"] = rng.choice(["u", "v", "w"], N)
    table["exposure"], table["w"] = rng.normal(0, 0.3, N), rng.uniform(0.5, 2, N)
    eta = 0.7 * table["a"] + 0.9 * (table["group"] == "w") + 0.7 * table["a"] * (table["c"] + 1)
    eta += extras * (0.4 * table["age"] + table["exposure"])
    table["y"] = {
        "bernoulli": 1.0 * (rng.logistic(size=N) < 1.5 * eta),
        "poisson": rng.poisson(np.exp(eta / 2)),
        "gaussian": eta + rng.normal(size=N),
    }[family]
    return table


@cache
def brute_force(family, statistic, extras):
    """The statistic and width of every model of up to three terms."""
    table = example(family, extras)
    y, w = table["y"], table["w"] / table["w"].mean() if extras else np.ones(N)
    offset = table["exposure"] if extras and statistic != "llr" else np.zeros(N)
    blocks = {name: table[name][:, None] for name in "abc"}
    blocks["group"] = 1.0 * (table["group"][:, None] == np.array(["v", "w"]))
    blocks = {name: block - block.mean(axis=0) for name, block in blocks.items()}
    blocks |= {f"{u}:{v}": blocks[u] * blocks[v] for u, v in combinations(blocks, 2)}
    blocks |= {f"{u}^2": blocks[u] ** 2 for u in "abc"}
    base = np.column_stack([np.ones(N), table["age"]][: 1 + extras])

    def glm(x):
        return sm.GLM(y, x, FAMILIES[family](), offset=offset, var_weights=w).fit(tol=1e-12)

    null, results = glm(base), {}
    for size in range(4):
        for model in combinations(blocks, size):
            x = np.column_stack([base, *(blocks[term] for term in model)])
            if statistic == "llr" or (statistic, family) == ("lrt", "gaussian"):
                ssr = [sm.WLS(y - offset, columns, w).fit().ssr for columns in (x, base)]
                value = -N * log(ssr[0] / ssr[1])
            elif statistic == "lrt":
                value = null.deviance - glm(x).deviance
            else:
                scale = null.deviance / N if family == "gaussian" else 1
                u, variance = x.T @ (w * (y - null.mu)), w * null.family.variance(null.mu)
                value = u @ np.linalg.solve((x.T * variance) @ x, u) / scale
            results[model] = value, x.shape[1] - base.shape[1]
    return results


@pytest.mark.parametrize("extras", [False, True])
@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("statistic", ["lrt", "score", "llr"])
@pytest.mark.parametrize("family", FAMILIES)
def test_criterion_matches_statsmodels(family, statistic, penalty, extras):
    expected = {}
    for model, (value, width) in brute_force(family, statistic, extras).items():
        q = sum(":" in term or "^" in term for term in model)
        expected[model] = PENALTIES[penalty](len(model) - q, q, width, 4, 9) - value
    options = {"covariates": ["age"], "weights": "w"} if extras else {}
    if extras and statistic != "llr":
        options["offset"] = "exposure"
    selection = gs.select(
        example(family, extras),
        "y",
        candidates=["a", "b", "c", "group"],
        interactions=True,
        family=family,
        statistic=statistic,
        penalty=penalty,
        search="exhaustive",
        max_terms=3,
        **options,
    )
    best = min(expected, key=expected.get)
    assert set(map(str, selection.terms)) == set(best)
    assert selection.criterion == pytest.approx(expected[best], abs=1e-6)
    for model in list(expected)[::7]:
        assert selection.with_terms(model).criterion == pytest.approx(expected[model], abs=1e-6)


@pytest.mark.parametrize("statistic", ["lrt", "score", "llr"])
@pytest.mark.parametrize("family", FAMILIES)
def test_each_forward_step_matches_statsmodels(family, statistic):
    """Without the factor, least squares moves by rank-one updates and fits nothing."""
    expected = {
        frozenset(m): value for m, (value, _) in brute_force(family, statistic, False).items()
    }
    selection = gs.select(
        example(family, False),
        "y",
        candidates=["a", "b", "c"],
        interactions=True,
        family=family,
        statistic=statistic,
        penalty="aic",
        search="forward(overshoot=3)",
        max_terms=3,
    )
    model = frozenset()
    assert selection.trace.height == 4
    for added, value in selection.trace["added", "statistic"].rows()[1:]:
        rivals = [
            v
            for m, v in expected.items()
            if len(m - model) == 1 and m > model and "group" not in str(m)
        ]
        model |= set(added)
        assert value == pytest.approx(expected[model], abs=1e-6)
        assert value == pytest.approx(max(rivals), abs=1e-6)


def test_mbic_costs_are_the_published_ones():
    space = Space(200, 33, 528)
    assert MBIC().cost(Size(1, 0, 1), space) == pytest.approx(10.576, abs=1e-3)
    assert MBIC().cost(Size(0, 1, 1), space) == pytest.approx(16.251, abs=1e-3)


def test_mbic_from_an_error_rate_meets_its_bound():
    space, penalty = Space(200, 33, 528), MBIC(alpha=0.01)
    tails = [stats.chi2.sf(penalty.cost(size, space), 1) for size in (Size(1, 0, 1), Size(0, 1, 1))]
    assert 33 * tails[0] + 528 * tails[1] == pytest.approx(0.01)


def test_two_candidates_give_the_answer_of_bic():
    options = {"candidates": ["a", "b"], "statistic": "lrt"}
    mbic, bic = (
        gs.select(example("bernoulli", False), "y", penalty=p, **options) for p in ("mbic", "bic")
    )
    assert mbic.terms == bic.terms != ()
    assert mbic.criterion == bic.criterion


def test_permutation_threshold_matches_an_independent_permutation_test():
    data = gs.simulate.Backcross(family="gaussian", spacing=5).draw(1).data
    selection = gs.select(
        data, "y", statistic="llr", penalty="permutation(alpha=0.1, permutations=600)"
    )
    x, y = data.panel.source.take(np.arange(63)), data["y"].to_numpy()
    rng = np.random.default_rng(5)
    maxima = [np.max(np.corrcoef(rng.permutation(y), x)[0, 1:] ** 2) for _ in range(3000)]
    threshold = -200 * np.log(1 - np.quantile(maxima, 0.9))
    assert selection.report.objective.penalty.mains == pytest.approx(threshold, abs=0.7)
    assert threshold < stats.chi2.isf(0.1 / 63, 1) - 1  # linkage makes Bonferroni's bound loose


def test_scan_matches_statsmodels():
    table = example("poisson", True)
    options = {"covariates": ["age"], "weights": "w", "offset": "exposure", "statistic": "lrt"}
    expected = brute_force("poisson", "lrt", True)
    for pairs in (False, True):
        scan = gs.scan(table, "y", pairs=pairs, **options).table
        assert scan.height == (6 if pairs else 4)
        for term, df, statistic, p_value in scan["term", "df", "statistic", "p_value"].rows():
            assert (statistic, df) == pytest.approx(expected[(term,)], abs=1e-6)
            assert p_value == pytest.approx(stats.chi2.sf(statistic, df))
    beyond = gs.scan(table, "y", pairs=True, hierarchy=True, **options).table
    for term, statistic in beyond["term", "statistic"].rows():
        mains = tuple(term.split(":"))
        assert statistic == pytest.approx(
            expected[(*mains, term)][0] - expected[mains][0], abs=1e-6
        )
