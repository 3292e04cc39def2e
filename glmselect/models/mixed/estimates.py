"""One model's coefficients and variances, when its rows share random effects."""

from dataclasses import replace

import numpy as np

from glmselect.arrays import Floats
from glmselect.job import Job
from glmselect.models.estimation import Estimation, MixedPart, RandomPart
from glmselect.models.mixed.groups import COPIES, Grouping
from glmselect.models.mixed.pilot import Pilot
from glmselect.models.mixed.polygenic import add_kinship
from glmselect.models.mixed.relatives import KINSHIP
from glmselect.models.mixed.working import Effects, Working, named_ratios
from glmselect.numerics import integration
from glmselect.numerics.irls import State
from glmselect.numerics.reml import LinearMixedFit

MOST_STEPS = 100
#: The deviance to which the variances are settled, where they are reported.
FOR_ESTIMATES = 1e-9
FOR_DENSE_ESTIMATES = 1e-4
#: Counts are overdispersed beyond their groups past this many standard errors.
CLEAR = 3.0


def heritability(variances: dict[str, float]) -> float | None:
    if KINSHIP not in variances:
        return None
    return (variances[KINSHIP] + variances.get(COPIES, 0.0)) / sum(variances.values())


def marginal_estimates(
    start: Estimation, effects: Effects, job: Job, ratios: Floats | None = None
) -> Estimation:
    """REML for a Gaussian response. For others, generalised estimating equations."""
    state, regression = start.state, start.maximised or start.plain
    working = Working(regression, state, effects)
    tolerance = FOR_DENSE_ESTIMATES if effects.has_kinship else FOR_ESTIMATES
    fit = first = working.fit(working.covariance(ratios), tolerance=tolerance)
    if _keeps_estimates(start, effects):
        information = _sandwich(working, fit)
    else:
        state, fit = _solve_equations(start, working, fit)
        information = np.linalg.pinv(fit.root.T @ fit.root, hermitian=True)
    variances, noise = working.variances(named_ratios(fit), fit.noise), fit.noise
    logliks = np.nan, np.nan
    if effects.unheld and (polygenic := add_kinship(Pilot(working, first), effects.unheld, job)):
        coef, information = polygenic.least_squares()
        change = coef - first.coef  # one step from the estimates without the kinship is enough
        state = regression.state_at(state.coef + change)._replace(converged=state.converged)
        variances, noise = polygenic.variances, polygenic.noise
    elif regression.family.quadratic and effects.units is None:
        weighting = np.log(regression.weights).sum() / 2
        # The restricted likelihood is defined for the columns in their own units.
        units = np.log(start.basis.transform[:, start.basis.kept].diagonal()).sum()
        logliks = (weighting + units - fit.restricted_deviance / 2, weighting - fit.deviance / 2)
    if effects.unheld:
        variances = {KINSHIP: 0.0} | variances
    method = "REML" if regression.family.quadratic else "estimating equations"
    share = heritability(variances)
    if regression.family.quadratic:
        variances["residual"] = noise  # that of a row of weight 1
    elif regression.family.coupled:
        information, noise = _with_own_information(start, working, information / noise), 1.0
    random = RandomPart(method, variances, share, *logliks)
    mixed = MixedPart(random, noise, first.degrees_of_freedom(start.transform.T))
    return replace(start, maximised=None, state=state, information=information, mixed=mixed)


def _keeps_estimates(start: Estimation, effects: Effects) -> bool:
    """How many survival times a group has often depends on its risk.

    Weighting rows by their group would then bias the estimates, so only their errors change.
    """
    return bool(start.outcome.response.status) and not (effects.has_kinship or effects.units)


def _solve_equations(
    start: Estimation, working: Working, fit: LinearMixedFit
) -> tuple[State, LinearMixedFit]:
    """Fisher's scoring, with the rows' correlations held as they are in `fit`."""
    state, regression = start.state, start.maximised or start.plain
    pace, last, stretch = 1.0, np.zeros(len(state.coef)), np.eye(len(state.coef))
    if regression.family.coupled:  # its information is less than its weights say
        gram = regression.weighted_gram(working.root**2)
        stretch = np.linalg.pinv(start.information, hermitian=True) @ gram
    for _ in range(MOST_STEPS):
        step = fit.coef - state.coef
        if not regression.family.has_intercept:
            step[0] = 0.0  # moving the constant would change nothing
        step = stretch @ step
        if step @ last < -0.5 * last @ last:  # it is overshooting
            pace /= 2
        state, last = regression.state_at(state.coef + pace * step), step
        errors = np.linalg.norm(fit.root, axis=0) * np.sqrt(fit.noise)
        if regression.family.quadratic or (np.abs(step) <= 1e-7 * errors).all():
            break
        if not (np.isfinite(state.score).all() and state.weight.any()):
            state = start.state._replace(converged=False)
            break
        now = Working(regression, state, working.effects)
        fit = LinearMixedFit(fit.covariance, now.y, now.standardise(now.base), now.count)
    else:
        state = state._replace(converged=False)
    return state, fit


def _sandwich(working: Working, fit: LinearMixedFit) -> Floats:
    """The information in the estimates of independent rows, if the rows have this covariance."""
    columns = working.standardise(working.base)
    gram = columns @ columns.T
    return gram @ np.linalg.solve(fit.covariance.times(columns) @ columns.T, gram)


def _with_own_information(start: Estimation, working: Working, information: Floats) -> Floats:
    """Working data knows nothing of risk sets or thresholds, which widen strong effects' errors.

    So its information is taken through the map that, for independent rows, gives the family's own.
    """
    columns = working.base * working.root
    residuals = start.state.score / working.root
    of_working = columns @ columns.T * start.residual_df / (residuals @ residuals)
    change = _power(start.information, 0.5) @ _power(of_working, -0.5)
    # Counts may vary more than their family allows, which only the working data shows.
    excess = max(float(residuals @ residuals) / start.residual_df, 1.0)
    return change @ information @ change.T / (excess if start.family.has_intercept else 1.0)


def _power(matrix: Floats, power: float) -> Floats:
    sizes, turn = np.linalg.eigh(matrix)
    return (turn * np.maximum(sizes, 1e-12 * sizes[-1]) ** power) @ turn.T


def can_integrate(start: Estimation, effects: Effects) -> bool:
    """Whether the groups' intercepts can be integrated out of the family's own likelihood."""
    family = start.family
    is_plain = not (family.coupled or family.has_scale or family.quadratic)
    is_regular = start.state.converged and not (len(start.runaway) or start.on_boundary)
    return is_plain and is_regular and effects.units is None


def conditional_estimates(
    start: Estimation, groupings: list[Grouping], estimates_dispersion: bool
) -> Estimation:
    """Maximum likelihood. The coefficients are effects within a group."""
    data, effects = start.plain, [grouping.effect for grouping in groupings]
    if len(groupings) == 1:
        method, fit = "quadrature", integration.by_quadrature(data, groupings[0].labels)
    else:
        method, fit = "Laplace's approximation", integration.by_laplace(data, effects)
    variances = np.where(fit.variances > 1e-8, fit.variances, 0.0)
    state = data.state_at(fit.coef)._replace(converged=fit.converged)
    # The linear model at the likeliest intercepts gives the degrees of freedom and the dispersion.
    working = Working(data, data.state_of(fit.eta, fit.coef), Effects(effects))
    linear = working.fit(working.covariance(variances * working.mean_weight))
    information, dispersion = fit.information, 1.0
    is_binary = start.family.binary or ((data.y == 0) | (data.y == 1)).all()
    error = np.sqrt(np.mean(2 + 1 / np.maximum(working.root**2, 0.05)) / linear.free)
    if estimates_dispersion and not is_binary and linear.noise > 1 + CLEAR * error:
        information, dispersion = np.linalg.pinv(linear.root.T @ linear.root), linear.noise
    loglik = fit.loglik + float(start.family.constant(data.y) @ data.weights)
    named = {grouping.name: float(v) for grouping, v in zip(groupings, variances)}
    random = RandomPart(method, named, None, loglik, loglik)
    mixed = MixedPart(random, dispersion, linear.degrees_of_freedom(start.transform.T))
    return replace(start, maximised=None, state=state, information=information, mixed=mixed)
