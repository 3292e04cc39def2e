"""Tests and intervals for a fitted regression."""

from typing import NamedTuple

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.contracts.inference import Estimates
from glmselect.contracts.parametric import ParametricFamily
from glmselect.errors import InputError, unknown
from glmselect.models.estimation import Estimation
from glmselect.numerics.linear import inverse_root
from glmselect.numerics.profile import Profile


class Scale(NamedTuple):
    """The dispersion, and its degrees of freedom if it was estimated."""

    dispersion: float = 1.0
    df: int | None = None

    def quantile(self, level: float) -> float:
        return float(_quantile(level, self.df))


def _quantile(level: float, df: Floats | int | None) -> Floats:
    from scipy.special import ndtri, stdtrit

    if not 0 < level < 1:
        raise InputError(f"The level must lie between 0 and 1, as 0.95 does, not {level!r}.")
    return ndtri(0.5 + level / 2) if df is None else stdtrit(df, 0.5 + level / 2)


def _two_sided(statistic: Floats, df: Floats | int | None) -> Floats:
    from scipy.special import ndtr, stdtr

    tail = -np.abs(statistic)
    return 2 * (ndtr(tail) if df is None else stdtr(df, tail))


def choose_scale(estimation: Estimation, dispersion: float | str) -> Scale:
    if not isinstance(dispersion, str):
        if not dispersion > 0:
            raise InputError(f"The dispersion must be positive, not {dispersion!r}.")
        if estimation.mixed and dispersion != estimation.mixed.dispersion:
            raise InputError(
                "This mixed model estimates its own variances, so `dispersion` cannot be fixed. "
                "For independent rows, leave out `groups` and `kinship`, and set structure=False."
            )
        return Scale(float(dispersion))
    if dispersion not in ("auto", "estimate"):
        raise unknown("dispersion", dispersion, ["auto", "estimate"])
    if estimation.mixed:
        factor = estimation.mixed.dispersion
        return Scale() if factor == 1 else Scale(factor, estimation.residual_df)
    if _has_relative_weights(estimation):
        fit, rows = estimation.plain.base_fit, len(estimation.outcome.y)
        return Scale(fit.noise * rows / max(estimation.residual_df, 1), estimation.residual_df)
    if dispersion == "estimate" or estimation.family.has_scale or _clearly_dispersed(estimation):
        return Scale(estimation.pearson, estimation.residual_df)
    return Scale()


def _has_relative_weights(estimation: Estimation) -> bool:
    """Whether the weights' own size would set the errors, as no scale of the family absorbs it."""
    family = estimation.family
    absorbs = family.has_scale or family.weights_are_trials or family.redescending
    return not absorbs and estimation.outcome.has_relative_weights


def _clearly_dispersed(estimation: Estimation) -> bool:
    """Whether Pearson's statistic is too far from its degrees of freedom for chance."""
    y = estimation.outcome.y
    # A coupled likelihood's rows have no variances of their own to compare with.
    if estimation.family.binary or estimation.family.coupled or ((y == 0) | (y == 1)).all():
        return False
    # Rows that are fitted perfectly under separation say nothing about the variance.
    weight = estimation.plain.base_fit.weight
    live = weight > 1e-8 * weight.mean()
    df = estimation.residual_df - int((~live).sum())
    if df < 1:
        return False
    ratio = estimation.pearson * estimation.residual_df / df
    spread = np.sqrt(np.sum(2 + 1 / np.maximum(weight[live], 0.05))) / df
    return bool(abs(3 * (np.cbrt(ratio) - 1)) > max(2.5 * spread, 0.05))  # Wilson and Hilferty


def coefficient_tests(
    estimation: Estimation, scale: Scale, level: float, profile: bool, places: Ints | None = None
) -> Estimates:
    """Wald's tests and intervals or, by the profile likelihood, signed roots of its ratios."""
    places = np.arange(len(estimation.coef)) if places is None else places
    df = estimation.mixed.df[places] if estimation.mixed else scale.df
    coef, quantile = estimation.coef[places], _quantile(level, df)
    errors = np.sqrt(np.diag(estimation.covariance)[places] * scale.dispersion)
    errors[np.isnan(coef)] = np.nan
    if not estimation.state.converged:
        errors[:] = np.nan
    with np.errstate(all="ignore"):
        statistic, low, high = coef / errors, coef - quantile * errors, coef + quantile * errors
    if profile and estimation.maximised is not None:
        for at in np.flatnonzero(errors > 0).tolist():
            curve = Profile(estimation.maximised, estimation.transform[:, places.item(at)])
            statistic[at] = np.copysign(np.sqrt(curve.loss(0.0) / scale.dispersion), coef[at])
            low[at], high[at] = curve.interval(
                float(quantile**2 * scale.dispersion), quantile * errors[at]
            )
    return Estimates(coef, errors, statistic, _two_sided(statistic, df), low, high)


class Test(NamedTuple):
    """A chi-square statistic. With an estimated dispersion, the p-value is the F test's."""

    statistic: float
    df: int
    p_value: float


def nested_test(small: Estimation, large: Estimation, scale: Scale, method: str) -> Test:
    from scipy.special import chdtrc, fdtrc

    inner, outer = small.plain, large.plain
    ours, theirs = small.outcome.response, large.outcome.response
    if len(inner.y) != len(outer.y):
        raise InputError(
            f"The models must share their rows, but have {len(inner.y):,} and {len(outer.y):,} "
            "rows. Drop incomplete rows before fitting."
        )
    same = all(np.array_equal(getattr(inner, a), getattr(outer, a)) for a in ("y", "weights"))
    if not same or (ours.family != theirs.family and inner.family != outer.family):
        raise InputError(
            f"The models must share their response, family and weights, but are of {ours} and "
            f"{theirs}. To choose between families, compare their aic or bic."
        )
    spanned = np.vstack([inner.base, inner.offset - outer.offset])
    coordinates = spanned @ outer.base.T / len(outer.y)
    df = len(outer.base) - len(inner.base)
    if df < 1 or np.abs(spanned - coordinates @ outer.base).max() > 1e-5:
        raise InputError("Neither model is a special case of the other. Compare their aic or bic.")
    if small.mixed or large.mixed:
        return _mixed_test(small, large, coordinates, scale, method)
    if method == "lrt":
        statistic = 2 * (outer.base_fit.loglik - inner.base_fit.loglik)
    elif method == "score":
        # Far from the larger model's fit, its observed information need not even be positive.
        fit, expected = inner.base_fit, isinstance(outer.family, ParametricFamily)
        root = inverse_root(outer.weighted_gram(fit.weight) if expected else outer.information(fit))
        statistic = np.square(root @ (outer.base @ inner.base_fit.score)).sum()
    elif method == "wald":
        statistic = _wald(large, coordinates)
    else:
        raise unknown("test", method, ["lrt", "score", "wald"])
    statistic = max(float(statistic), 0.0) / scale.dispersion
    p_value = chdtrc(df, statistic) if scale.df is None else fdtrc(df, scale.df, statistic / df)
    return Test(statistic, df, float(p_value))


def _wald(large: Estimation, coordinates: Floats) -> float:
    """`coordinates` holds those of the smaller model's columns, and then of its offset."""
    beyond = np.linalg.svd(coordinates[:-1])[2][len(coordinates) - 1 :]
    root = inverse_root(large.information) @ beyond.T
    excess = beyond @ (large.state.coef - coordinates[-1])
    return float(excess @ np.linalg.solve(root.T @ root, excess))


def _mixed_test(
    small: Estimation, large: Estimation, coordinates: Floats, scale: Scale, method: str
) -> Test:
    """Wald's F test, unless a likelihood ratio is wanted and both likelihoods were maximised."""
    from scipy.special import chdtrc, fdtrc

    if method not in ("lrt", "score", "wald"):
        raise unknown("test", method, ["lrt", "score", "wald"])
    df, inner, outer = len(large.plain.base) - len(small.plain.base), small.mixed, large.mixed
    if method == "lrt" and inner and outer and inner.is_integrated and outer.is_integrated:
        if inner.random.variances.keys() != outer.random.variances.keys():
            raise InputError("The models must share their groups.")
        statistic = max(2 * (outer.random.loglik - inner.random.loglik), 0.0)
        return Test(statistic, df, float(chdtrc(df, statistic)))
    statistic = _wald(large, coordinates) / scale.dispersion
    # The coefficients that are tested are those with a part beyond the smaller model.
    beyond = np.linalg.svd(coordinates[:-1])[2][len(coordinates) - 1 :]
    tested = np.abs(beyond @ large.plain.base @ large.design.T).max(axis=0) > 1e-6 * np.sqrt(
        len(large.plain.y) * np.square(large.design).sum(axis=1)
    )
    least = outer.df[tested].min(initial=large.residual_df) if outer else large.residual_df
    return Test(statistic, df, float(fdtrc(df, least, statistic / df)))
