"""One model's coefficients and their uncertainty, allowing for aliasing and separation."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, cast

import numpy as np

from glmselect.arrays import Flags, Floats
from glmselect.contracts.family import Family
from glmselect.contracts.parametric import ParametricFamily, as_columns
from glmselect.errors import listing
from glmselect.genetics.cross import X_GROUP
from glmselect.models.outcome import Outcome
from glmselect.models.parameters import NO_PARAMETERS, OwnParameters, estimate_parameters
from glmselect.numerics.boundary import fit_on_boundary, rows_on_boundary
from glmselect.numerics.irls import Regression, State
from glmselect.numerics.linear import Basis, inverse_root
from glmselect.numerics.separation import runaway_directions, with_firth

TALL = 100_000  # rows
MOST_ROUNDS = 20
#: The share of Fisher's information that stands in for the noise of rows that are fitted exactly.
LEAST_NOISE = 0.05
#: Rows on the shoulder of a heavy tail can cancel the observed information, so it has a floor.
LEAST_SHARE = 0.2


class RandomPart(NamedTuple):
    """What a fit says of its random effects."""

    method: str
    #: On the scale of the link.
    variances: dict[str, float]
    heritability: float | None
    #: The log-likelihood that was maximised, and the plain one there. NaN if there is none.
    loglik: float
    plain_loglik: float


class MixedPart(NamedTuple):
    random: RandomPart
    dispersion: float
    #: Satterthwaite's degrees of freedom, for each coefficient.
    df: Floats

    @property
    def is_marginal(self) -> bool:
        return "residual" in self.random.variances

    @property
    def is_integrated(self) -> bool:
        """Whether the fit maximises a likelihood that holds as it stands."""
        return not self.is_marginal and self.dispersion == 1


def aliased_notes(names: list[str], kept: Flags) -> list[str]:
    dropped = [name for name, is_kept in zip(names, kept) if not is_kept]
    aliased = [name for name in dropped if not name.startswith(f"{X_GROUP}[")]
    return [f"Aliased with earlier columns, and left out: {listing(aliased, 20)}."] * bool(aliased)


def spell_variances(variances: dict[str, float], heritability: float | None) -> str:
    listed = ", ".join(f"{name} {size:.4g}" for name, size in variances.items())
    share = "" if heritability is None else f"; heritability {heritability:.2f}"
    return f"Variances: {listed}{share}"


@dataclass(frozen=True, eq=False)
class Estimation:
    """A fitted regression. Coefficients are in the columns' own units, and NaN if aliased."""

    outcome: Outcome
    #: Columns x rows, without the constant.
    columns: Floats
    basis: Basis
    #: The plain likelihood, whose maximum is what criteria and likelihood-ratio tests use.
    plain: Regression
    #: What the estimates maximise: Firth's likelihood or the plain one. None if they maximise none.
    maximised: Regression | None
    #: The fit that gives the estimates.
    state: State
    information: Floats
    #: The directions in which the maximum-likelihood estimates are infinite.
    runaway: Floats
    #: How many rows have a mean at the edge of its range.
    on_boundary: int = 0
    mixed: MixedPart | None = None

    @property
    def family(self) -> Family:
        return cast(Family, self.plain.family)

    @property
    def _reported(self) -> slice:
        """A family without an intercept is fitted with a constant, which is no coefficient."""
        return slice(0 if self.family.has_intercept else 1, None)

    @property
    def transform(self) -> Floats:
        """From the basis's coefficients to the columns' own."""
        return self.basis.transform[:, self._reported]

    @property
    def kept(self) -> Flags:
        return self.basis.kept[self._reported]

    @property
    def residual_df(self) -> int:
        return self.outcome.size - len(self.basis.columns)

    @cached_property
    def coef(self) -> Floats:
        return np.where(self.kept, self.state.coef @ self.transform, np.nan)

    @cached_property
    def covariance(self) -> Floats:
        """At a dispersion of 1, and 0 for aliased coefficients."""
        root = inverse_root(self.information) @ self.transform
        return root.T @ root

    @property
    def separated(self) -> Flags:
        """The coefficients whose maximum-likelihood estimates are infinite."""
        if not len(self.runaway):
            return np.zeros(len(self.kept), bool)
        share = np.linalg.norm(self.runaway @ self.transform, axis=0)
        return share > 1e-3 * np.linalg.norm(self.transform, axis=0)

    @property
    def design(self) -> Floats:
        """The column of each coefficient."""
        constant = np.ones((len(self.kept) - len(self.columns), len(self.outcome.y)))
        return np.vstack([constant, self.columns])

    @cached_property
    def eta(self) -> Floats:
        """The coefficients times the columns, plus the offset."""
        if self.family.has_intercept:
            return self.state.eta
        return self.state.eta - self.state.coef @ self.basis.transform[:, 0]

    @cached_property
    def own(self) -> OwnParameters:
        family = self.family
        if not isinstance(family, ParametricFamily) or family.rowwise:
            return NO_PARAMETERS
        own = estimate_parameters(family, self.plain.y, self.eta, self.design, self.covariance)
        if self.mixed and not family.has_intercept:
            # Thresholds stand in for the intercept, so what the groups add to its error is theirs.
            plain = self.plain.information(self.state)
            added = np.linalg.pinv(self.information)[0, 0] - np.linalg.pinv(plain)[0, 0]
            own.covariance[:, -len(own.values) :] += max(added, 0.0)
        return own

    @cached_property
    def parameters(self) -> dict[str, float]:
        """The family's own parameters, as users see them."""
        with np.errstate(all="ignore"):
            return self.family.parameters(self.plain.y, self.eta)

    @cached_property
    def centres(self) -> Floats:
        """Where nothing in the model sets the level of eta, the average row is the reference."""
        if self.family.has_intercept or len(self.own.values):
            return np.empty(0)
        return np.average(self.columns, axis=1, weights=self.outcome.weights)

    def mean(self, eta: Floats) -> Floats:
        if len(self.centres):
            eta = eta - np.nan_to_num(self.coef) @ self.centres
        return self.outcome.response.mean(eta, self.own.values)

    @property
    def fitted(self) -> Floats:
        return self.mean(self.eta)

    @property
    def unmodelled_dispersion(self) -> float | None:
        """How much more than its own parameters allow a family's scores vary, if that is clear."""
        if not (len(self.own.values) and self.family.has_intercept and self.maximised):
            return None
        fit, weights = self.plain.base_fit, self.plain.weights
        excess = fit.score**2 / weights - fit.weight
        ratio = 1 + excess.sum() / fit.weight.sum()
        return float(ratio) if ratio > 1.2 and excess.sum() > 2 * np.linalg.norm(excess) else None

    @cached_property
    def pearson(self) -> float:
        """Pearson's estimate of the dispersion."""
        fit = self.plain.base_fit
        squares = np.sum(fit.score**2 / np.maximum(fit.weight, 1e-300))
        return float(squares / self.residual_df) if self.residual_df else np.nan


def estimate(
    outcome: Outcome, columns: Floats, basis: Basis, plain: Regression, firth: bool = False
) -> Estimation:
    """Fit `plain`, whose base spans `columns`: by Firth's method if asked to, or if separated."""
    plain, state, information = _fit(plain)
    runaway = runaway_directions(plain, information)
    result = Estimation(outcome, columns, basis, plain, plain, state, information, runaway)
    # A weight that grows without limit makes the others look as if they had vanished.
    if (len(runaway) or not state.converged) and rows_on_boundary(plain, state).any():
        return _on_boundary(result)
    if plain.redescending:  # Firth's penalty needs weights that follow each row's own eta
        return replace(result, maximised=None) if len(runaway) else result
    if not (firth or len(runaway)):
        return result
    penalised = _with_firth(plain)
    information = _information(plain, plain.state_at(penalised.base_fit.coef))
    return replace(result, maximised=penalised, state=penalised.base_fit, information=information)


def _with_firth(plain: Regression) -> Regression:
    """Firth's penalty holds any own parameters fixed, so it is renewed until they have settled."""
    family, y = plain.family, plain.y
    if not isinstance(family, ParametricFamily) or family.rowwise:
        return with_firth(plain)
    eta = plain.offset + family.start(y, plain.weights) - plain.offset.mean()
    for _ in range(MOST_ROUNDS):
        before = eta
        if not family.has_intercept:
            eta = eta - np.average(eta, weights=plain.weights)
        own = as_columns(family.maximise(y, eta[None]).values)
        penalised = with_firth(plain, partial(_fisher_weights, family, y, own))
        eta = penalised.base_fit.eta
        if np.ptp(eta - before) < 1e-3:
            break
    return penalised


def _fisher_weights(family: ParametricFamily, y: Floats, own: Floats, eta: Floats) -> Floats:
    return family.evaluate_at(y, eta, own.repeat(len(eta), axis=1))[2]


def _on_boundary(stalled: Estimation) -> Estimation:
    state = fit_on_boundary(stalled.plain)
    plain = stalled.plain.fitted_at(state)
    # Fisher's weights are infinite on the boundary, which would make errors vanish.
    squared_scores = state.score**2 / plain.weights
    return replace(
        stalled,
        plain=plain,
        maximised=plain,
        state=state,
        information=plain.weighted_gram(squared_scores),
        runaway=stalled.runaway[:0],
        on_boundary=int(rows_on_boundary(plain, state).sum()),
    )


def _information(regression: Regression, state: State) -> Floats:
    family = regression.family
    if regression.redescending:
        return _cautious_information(regression, state)
    if isinstance(family, ParametricFamily) and family.orthogonal:
        return regression.weighted_gram(state.weight)
    return regression.information(state)


def _cautious_information(regression: Regression, state: State) -> Floats:
    """In each direction, the lesser of Fisher's information and the sandwich's.

    A column may rest on rows that the fit has given up, or on a few that it fits exactly.
    """
    fisher = regression.weighted_gram(state.weight)
    root, observed = inverse_root(fisher), regression.information(state)
    noise = regression.weighted_gram(np.square(state.score)) + LEAST_NOISE * fisher
    sandwich = root @ observed @ np.linalg.pinv(noise) @ observed @ root.T
    shares, directions = np.linalg.eigh(np.nan_to_num(sandwich))
    back = fisher @ root.T @ directions
    return back * np.clip(shares, LEAST_SHARE, 1.0) @ back.T


def _fit(plain: Regression) -> tuple[Regression, State, Floats]:
    """The fit and its information. On tall data, the pass for those is also the last step."""
    n = len(plain.y)
    if n >= TALL and not plain.family.quadratic and not plain.family.coupled:
        early = replace(plain, tolerance=3e-6 * n)
        state = early.base_fit
        root = inverse_root(information := early.information(state))
        step = root @ (early.base @ state.score) @ root
        # The step must be nothing beside the errors, and move no row far, as it would if separated.
        negligible = step @ information @ step < 1e-5 * state.noise and n * step @ step < 0.01
        if state.converged and negligible:
            return early, state._replace(coef=state.coef + step), information
        if state.converged:
            plain = replace(plain, guess=state.coef)
    return plain, plain.base_fit, _information(plain, plain.base_fit)
