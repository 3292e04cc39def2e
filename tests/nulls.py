"""Awkward designs in which no candidate affects the response, each with a twin in which one does.

A twin is judged beside an oracle: the likelihood-ratio test that knows the noise, at the same
threshold. It is written here from the densities, and uses nothing of the library's fits.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import stats

import glmselect as gs
import noises
from glmselect.plugin import Size
from glmselect_builtin.penalties import GuardedMBIC
from samples import SHARED

#: A twin's effect gives the oracle about this likelihood ratio, and so a power near 0.8.
STRENGTH = 20.0
FEW_ROWS = 40


class Table(NamedTuple):
    data: object
    #: The columns that count as finding the cause, by name. The first is the cause.
    near: dict


def cross(n=200, design=gs.simulate.Backcross, **options):
    def draw(rng):
        data = design(n=n, **options).draw(rng).data
        return of_markers(data, ["2@10", "2@0", "2@20"])  # the first is typed in every design

    return draw


def of_markers(data, names):
    panel = data.panel
    columns = panel.source.take(np.searchsorted(panel.owner, [panel.index[n] for n in names]))
    return Table(data, dict(zip(names, np.array(columns, float))))


def around(data, cause):
    """The cause, and the markers within 10 cM of it."""
    names, genetic_map, at = data.panel.names, data.map, data.panel.index[cause]
    close = np.abs(genetic_map.positions - genetic_map.positions[at]) <= 10
    close &= genetic_map.chromosomes == genetic_map.chromosomes[at]
    return of_markers(data, [cause, *(names[m] for m in np.flatnonzero(close) if m != at)])


def columns(draw):
    def table(rng):
        x = draw(rng)
        return Table(x, {"x0": x[:, 0].astype(float)})

    return table


def normal_columns(n, count):
    return columns(lambda rng: rng.normal(size=(n, count)))


def snps(n, frequency):
    return columns(lambda rng: rng.binomial(2, frequency, (n, 500)).astype(np.int8))


def factors(rng):
    table = {f"f{j}": rng.integers(60, size=300).astype(str) for j in range(5)}
    table = {name: np.char.add("level ", values) for name, values in table.items()}
    return Table(table | {"x0": (x := rng.normal(size=300))}, {"x0": x})


@cache
def real(name):
    return gs.read(SHARED / name)


def typed_only(data, typed):
    """Everyone is typed at one marker in five, and only `typed` at the rest."""
    calls = data.panel.calls.copy()
    calls[np.ix_(np.arange(len(calls)) % 5 != 2, ~typed)] = 0
    return replace(data, panel=replace(data.panel, calls=calls))


def extremes(rng, y):
    rank = np.argsort(np.argsort(y + rng.random(len(y)) * 1e-6))
    return (rank < 37) | (rank >= 163)


def cases_and(controls):
    return lambda rng, y: (y == 1) | (rng.random(len(y)) < controls)


@dataclass(frozen=True)
class Design:
    table: Callable
    noise: noises.Noise
    pairs: bool = False
    #: From (rng, y) to the rows that are typed at every marker.
    typed: Callable | None = None

    def draw(self, rng, effect=0.0):
        """The verbs' arguments, the columns that count, and the oracle's log-likelihood of eta."""
        data, near = self.table(rng)
        near = {name: (x - x.mean()) / (x.std() or 1.0) for name, x in near.items()}
        y, data, options, loglik = self.respond(rng, data, effect * next(iter(near.values())))
        if self.typed:
            data = typed_only(data, self.typed(rng, y))
        return data, y, options, near, loglik

    def respond(self, rng, data, eta):
        y = self.noise.draw(rng, eta)
        return y, data, {}, lambda eta: self.noise.loglik(y, eta)


class UnevenNoise(Design):
    def respond(self, rng, data, eta):
        spread = np.exp(0.6 * data[:, 1])
        y = rng.normal(eta, spread)
        return y, data, {}, lambda eta: noises.NORMAL.loglik(y / spread, eta / spread)


class NoisyGroup(Design):
    """The carriers of one candidate are three times as noisy, and no different on average."""

    def respond(self, rng, data, eta):
        spread = 1 + 2 * data[:, 1]
        y = rng.normal(eta, spread)
        return y, data, {}, lambda eta: noises.NORMAL.loglik(y / spread, eta / spread)


class StrongCovariate(Design):
    def respond(self, rng, data, eta):
        age = rng.standard_normal(len(eta))
        y, options = self.noise.draw(rng, eta + 0.8 * age), {"covariates": ["age"]}
        return y, data.with_traits(age=age), options, lambda e: self.noise.loglik(y, e + 0.8 * age)


class SamplingWeights(Design):
    """The oracle must use the weights too, which leaves it Kish's share of the information."""

    def respond(self, rng, data, eta):
        y = self.noise.draw(rng, eta)
        weights, logit = np.where(y, 1.0, 10.0), np.log(0.1)
        unit = 0.55  # the weighted information over the variance of the weighted score

        def loglik(eta):
            return unit * weights * (y * (eta + logit) - np.logaddexp(0, eta + logit))

        return y, data, {"weights": weights}, loglik


@dataclass(frozen=True)
class Permuted(Design):
    """A real response in another order. The twin draws it again around an effect."""

    response: str = field(kw_only=True)

    def respond(self, rng, data, eta):
        y, typed = data[self.response].to_numpy().copy(), (data.panel.calls > 0).mean(axis=0) > 0.5
        for group in (typed, ~typed):
            y[group] = rng.permutation(y[group])
        return super().respond(rng, data, eta) if eta.any() else (y, data, {}, None)


def on_cross(noise, typed=None, **options):
    return Design(cross(**options), noise, True, typed)


def hyper(pairs):
    def table(rng):
        return around(real("crosses/hyper.csv"), "D4Mit164")

    return Permuted(table, noises.NORMAL, pairs, response="bp")


def listeria(rng):
    return around(real("crosses/listeria.csv"), "D5M357")


COIN, RARE_SNPS = noises.binomial(0.5), snps(1000, 0.01)
SKEWED_COLUMNS = columns(lambda rng: rng.lognormal(size=(150, 100)))
SIMULATED = {
    "Normal": on_cross(noises.NORMAL),
    "Log-normal": on_cross(noises.LOG_NORMAL),
    "Student's t, 2 df": on_cross(noises.STUDENT),
    "Normal, with one row 50 SD out": on_cross(noises.with_outlier(50)),
    "Normal, rounded to whole numbers": on_cross(noises.ROUNDED),
    "Normal, with 30% at an upper limit": on_cross(noises.CAPPED),
    "Log-normal, most markers typed only in the extremes": on_cross(noises.LOG_NORMAL, extremes),
    "Noise that grows with a candidate": UnevenNoise(normal_columns(300, 50), noises.NORMAL, True),
    "A tenth of the rows, marked by a candidate, are noisier": NoisyGroup(
        columns(lambda rng: 1.0 * (rng.random((300, 30)) < 0.1)), noises.NORMAL
    ),
    "500 rare SNPs, n = 1,000, normal trait": Design(RARE_SNPS, noises.NORMAL),
    "500 rare SNPs, log-normal trait": Design(RARE_SNPS, noises.LOG_NORMAL),
    "500 rare SNPs, exponential trait": Design(RARE_SNPS, noises.EXPONENTIAL),
    "500 rare SNPs, Student's t with 2 df": Design(RARE_SNPS, noises.STUDENT),
    "100 log-normal columns, normal trait": Design(SKEWED_COLUMNS, noises.NORMAL),
    "15 rows, 50 columns, normal trait": Design(normal_columns(15, 50), noises.NORMAL),
    "15 rows, log-normal trait": Design(normal_columns(15, 50), noises.LOG_NORMAL),
    "27 rows of a cross, one 10 SD out": Design(cross(27), noises.with_outlier(10)),
    "Poisson(1)": on_cross(noises.poisson(1)),
    "Negative binomial, mean 1, variance 2": on_cross(noises.negative_binomial(1, 2)),
    "Negative binomial, mean 16, variance 208": on_cross(noises.negative_binomial(16, 208)),
    "Poisson(4) with 40% extra zeros": on_cross(noises.poisson(4, 0.4)),
    "Binomial(20, 0.8) as a count": on_cross(noises.binomial(0.8, 20)),
    "Poisson(6), most markers typed only in the extreme 37%": on_cross(noises.poisson(6), extremes),
    "Overdispersed counts with a strong covariate": StrongCovariate(
        cross(), noises.negative_binomial(np.e, np.e + np.e**2 / 2), True
    ),
    "500 rare SNPs, counts of mean 3 and variance 9": Design(
        RARE_SNPS, noises.negative_binomial(3, 9)
    ),
    "100 normal columns, counts with a log-normal mean": Design(
        normal_columns(150, 100), noises.WILD_COUNTS
    ),
    "100 log-normal columns, the same counts": Design(SKEWED_COLUMNS, noises.WILD_COUNTS),
    "500 SNPs of frequency 0.05, the same counts": Design(snps(150, 0.05), noises.WILD_COUNTS),
    "15 rows, overdispersed counts": Design(
        normal_columns(15, 50), noises.negative_binomial(5, 15)
    ),
    "Bernoulli(0.5)": on_cross(COIN),
    "Bernoulli(0.1)": on_cross(noises.binomial(0.1)),
    "Binary (20%), all cases but a fifth of controls typed": on_cross(
        noises.binomial(0.2), cases_and(0.2)
    ),
    "Binary (30%), all cases but 70% of controls typed": on_cross(
        noises.binomial(0.3), cases_and(0.7)
    ),
    "Binary (10%), all cases but a tenth of controls typed": on_cross(
        noises.binomial(0.1), cases_and(0.1)
    ),
    "500 rare SNPs, binary trait (5%)": Design(RARE_SNPS, noises.binomial(0.05)),
    "F2 with 30% of calls missing, binary": on_cross(
        noises.binomial(0.4), design=gs.simulate.F2, missing=0.3
    ),
    "Binary with sampling weights of 1 and 10": SamplingWeights(cross(), COIN, True),
    "Binary, 15 rows, 50 columns": Design(normal_columns(15, 50), COIN),
    "Binary, 25 rows, 50 columns": Design(normal_columns(25, 50), COIN),
    "Binary, 40 rows, 50 columns": Design(normal_columns(40, 50), COIN),
    "Binary, 15 rows of a cross": on_cross(COIN, n=15),
    "Binary, 25 rows of a cross": on_cross(COIN, n=25),
    "Binary, 40 rows of a cross": on_cross(COIN, n=40),
    "Binary, five factors of 60 levels, n = 300": Design(factors, COIN),
}
REAL = {
    "hyper, trait permuted within typed and untyped mice": hyper(False),
    "The same, with pairs": hyper(True),
    "listeria, survival permuted, with pairs": Permuted(
        listeria, noises.binomial(0.3), True, response="survived"
    ),
}
DESIGNS = SIMULATED | REAL


def findings(verb, design, data, y, options):
    """The variables that a verb finds, and the likelihood ratio that the oracle must then reach."""
    if verb == "select":
        selection = gs.select(data, y, interactions=design.pairs, n_jobs=1, **options)
        found = {":".join(term.variables) for term in selection.terms}  # the nearest markers
        return found, GuardedMBIC().cost(Size(1, 0, 1), selection.space)
    table = getattr(gs, verb)(data, y, n_jobs=1, **options).table
    found = set(table.filter(table["p_adjusted"] < 0.05)["term"])
    return found, stats.chi2.isf(0.05 / table.height, 1)


def likelihood_ratio(loglik, x):
    """The oracle's test of one column, by a grid of intercepts and slopes that closes in."""

    def best(slopes):
        centre, reach = np.zeros(2), np.array([1.0, slopes])
        for _ in range(7):
            steps = np.linspace(-1, 1, 5)
            grid = centre + reach * np.array(np.meshgrid(steps, steps)).reshape(2, -1).T
            with np.errstate(all="ignore"):
                totals = np.nan_to_num(loglik(grid[:, :1] + grid[:, 1:] * x).sum(axis=1), nan=-1e99)
            at = grid[totals.argmax()]
            reach, centre = np.where(np.abs(at - centre) < reach, reach / 2.5, reach * 1.5), at
        return totals.max()

    return 2 * (best(1.0) - best(0.0))


@cache
def effect_of(name):
    """The effect, for a unit of the cause's spread, that has the wanted strength, or else 3."""
    effect = 0.3
    for _ in range(3):
        draws = (DESIGNS[name].draw(np.random.default_rng([1, s]), effect) for s in range(20))
        ratio = np.mean([likelihood_ratio(f, next(iter(near.values()))) for *_, near, f in draws])
        effect = min(effect * np.sqrt(STRENGTH / max(ratio - 1, 1)), 3.0)
    return effect


def finds_noise(verb, name, seed, **settings):
    data, y, options, *_ = DESIGNS[name].draw(np.random.default_rng([7, seed]))
    return bool(findings(verb, DESIGNS[name], data, y, options | settings)[0])


def finds_effect(verb, name, seed):
    """Whether the verb finds the cause, and whether the oracle does.

    `infer` tests a marker given its neighbours, so both are left only the share that is its own.
    """
    design, own = DESIGNS[name], own_share(name) if verb == "infer" else 1.0
    rng, effect = np.random.default_rng([8, seed]), min(effect_of(name) / np.sqrt(own), 3.0)
    data, y, options, near, loglik = design.draw(rng, effect)
    found, needed = findings(verb, design, data, y, options)
    cause, *others = near.values()
    if verb == "infer" and others:
        fitted = np.linalg.lstsq(np.transpose(others), cause)[0] @ others
        ratio = likelihood_ratio(lambda eta: loglik(eta + effect * fitted), cause - fitted)
    else:
        ratio = max(likelihood_ratio(loglik, x) for x in near.values())
    if len(y) <= FEW_ROWS:
        needed = max(
            needed,
            threshold_in_few_rows(name, 0.025 if design.pairs and verb == "select" else 0.05),
        )
    return bool(found & near.keys()), ratio > needed


@cache
def threshold_in_few_rows(name, alpha):
    """What the oracle's best column passes this often by chance, as its chi-square fails here."""
    return np.quantile(_null_maxima(name), 1 - alpha)


@cache
def _null_maxima(name):
    maxima = []
    for seed in range(200):
        data, _, _, _, loglik = DESIGNS[name].draw(np.random.default_rng([9, seed]))
        x = data.T if isinstance(data, np.ndarray) else data.panel.source.take(np.arange(33))
        x = (x - x.mean(axis=1, keepdims=True)) / (x.std(axis=1, keepdims=True) + 1e-9)
        slopes = [loglik(1e-3 * z).sum() - loglik(-1e-3 * z).sum() for z in x]
        leaders = x[np.argsort(np.abs(slopes))[-4:]]
        maxima.append(max(likelihood_ratio(loglik, z) for z in leaders))
    return maxima


@cache
def own_share(name):
    """The share of the cause's variance that its neighbours do not explain."""
    near = DESIGNS[name].draw(np.random.default_rng(0))[3]
    return max(1 / np.linalg.pinv(np.atleast_2d(np.corrcoef(list(near.values()))))[0, 0], 0.05)


def share_selecting(name, replicates, **settings):
    """How often `select` finds anything where there is nothing."""
    return np.mean([finds_noise("select", name, seed, **settings) for seed in range(replicates)])
