"""The likelihood of a generalised linear model with normal intercepts, which are integrated out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.numerics.covariance import Covariance, RandomEffect, covariance_of
from glmselect.numerics.irls import Regression
from glmselect.numerics.linear import inverse_root
from glmselect.numerics.whitening import indicators

NODES = 21
MOST_STEPS = 100
#: Iteration stops when a step promises less deviance than this.
TOLERANCE = 1e-7


class Integrated(NamedTuple):
    coef: Floats
    #: About the coefficients, allowing for the variances' being estimated where that is known.
    information: Floats
    variances: Floats
    loglik: float
    #: The linear predictor, with each group's likeliest intercept.
    eta: Floats
    converged: bool


def _terms(data: Regression, eta: Floats) -> Floats:
    """Each row's log-likelihood, score and weight, with its prior weight."""
    return np.array(data.family.evaluate(data.y, eta[None]))[:, 0] * data.weights


def by_quadrature(data: Regression, labels: Ints) -> Integrated:
    """For one grouping, by adaptive Gauss-Hermite quadrature and Newton's method."""
    with np.errstate(all="ignore"):
        members = indicators(labels)
        start = np.append(data.base_fit.coef, 0.7)
        at = _Quadrature(data, labels, members, start, np.zeros(members.shape[0]))
        for _ in range(MOST_STEPS):
            gradient, information = at.derivatives()
            sizes, turn = np.linalg.eigh(information)
            step = turn @ (gradient @ turn / np.maximum(np.abs(sizes), 1e-8))
            if (promised := step @ gradient) < TOLERANCE:
                break
            step /= max(1.0, abs(step[-1]) / (0.5 + 0.5 * abs(at.values[-1])))
            trials = (
                _Quadrature(data, labels, members, at.values + step / 4**halving, at.modes)
                for halving in range(8)
            )
            if (better := next((each for each in trials if each.loglik > at.loglik), None)) is None:
                break
            at = better
    own, beside = abs(information[-1, -1]), information[-1, :-1]
    information = information[:-1, :-1] - np.outer(beside, beside) / max(own, 1e-12)
    eta = at.fixed + at.values[-1] * at.modes[labels]
    # The nodes move with the estimates, which can hide a gain that is too small to matter.
    converged = bool(promised < 0.05)
    return Integrated(at.values[:-1], information, at.values[-1:] ** 2, at.loglik, eta, converged)


class _Quadrature:
    """At the coefficients and then the intercepts' standard deviation, which multiplies a z."""

    def __init__(
        self, data: Regression, labels: Ints, members: Floats, values: Floats, modes: Floats
    ) -> None:
        self._data, self._labels, self._members, self.values = data, labels, members, values
        self.fixed = data.offset + values[:-1] @ data.base
        self.modes, widths = self._find_modes(modes)
        points, weights = np.polynomial.hermite_e.hermegauss(NODES)
        self._z = self.modes + points[:, None] * widths
        self._terms = [_terms(data, self.fixed + values[-1] * z[labels]) for z in self._z]
        logs = np.array([members @ terms[0] for terms in self._terms]) - self._z**2 / 2
        logs += (np.log(weights / weights.sum()) + points**2 / 2)[:, None]
        logs = np.nan_to_num(logs, nan=-np.inf, neginf=-np.inf)
        totals = np.logaddexp.reduce(logs)
        self._posterior = np.exp(logs - totals)
        self.loglik = float(totals.sum() + np.log(widths).sum())

    def _find_modes(self, modes: Floats) -> tuple[Floats, Floats]:
        spread, last = self.values[-1], np.zeros(len(modes))
        limit = np.full(len(modes), 2 / max(abs(spread), 1e-3))
        for _ in range(MOST_STEPS):
            _, score, weight = _terms(self._data, self.fixed + spread * modes[self._labels])
            curvature = 1 + spread**2 * (self._members @ weight)
            step = (spread * (self._members @ score) - modes) / curvature
            limit[step * last < 0] /= 2  # it overshot
            last = np.clip(step, -limit, limit)
            modes = modes + last
            if not np.abs(last * np.sqrt(curvature)).max() > 1e-3:
                break
        return modes, curvature**-0.5

    def derivatives(self) -> tuple[Floats, Floats]:
        """The gradient, and the information by Louis's identity."""
        data, labels, members = self._data, self._labels, self._members
        x, size = np.ascontiguousarray(data.base.T), len(self.values)
        means, moments = np.zeros((members.shape[0], size)), np.zeros((3, len(labels)))
        information = np.zeros((size, size))
        for z, share, terms in zip(self._z, self._posterior, self._terms):
            score, weight = np.where(share[labels] > 0, terms[1:], 0.0)
            by_group = np.column_stack([members @ (x * score[:, None]), z * (members @ score)])
            means += by_group * share[:, None]
            information -= (by_group.T * share) @ by_group
            moments += np.array([share, share * z, share * z * z])[:, labels] * weight
        information += means.T @ means
        information[:-1, :-1] += data.weighted_gram(moments[0])
        information[-1, :-1] += moments[1] @ x
        information[:-1, -1] += moments[1] @ x
        information[-1, -1] += moments[2].sum()
        return means.sum(axis=0), information


def information_at(
    data: Regression, eta: Floats, effects: Sequence[RandomEffect], variances: Floats
) -> Floats:
    """About the coefficients, by generalised least squares on the working data at `eta`."""
    root, covariance = _working_covariance(_terms(data, eta)[2], effects, variances)
    return covariance.solve(data.base * root) @ (data.base * root).T


def _working_covariance(
    weight: Floats, effects: Sequence[RandomEffect], variances: Floats
) -> tuple[Floats, Covariance]:
    root = np.sqrt(np.maximum(weight, 1e-12))
    return root, covariance_of([effect.scaled(root) for effect in effects], variances, len(root))


def by_laplace(data: Regression, effects: Sequence[RandomEffect]) -> Integrated:
    """For several groupings, by Laplace's approximation."""
    from scipy.optimize import minimize

    count, start = len(effects), data.base_fit
    laplace, spreads = _Laplace(data, effects), np.full(count, 0.7)
    # In these units every parameter has an error near 1, which the optimiser needs.
    per_coef = inverse_root(information_at(data, start.eta, effects, spreads**2))
    per_spread = np.array([getattr(effect, "factor").shape[0] for effect in effects]) ** -0.5  # noqa: B009

    def parameters(moves: Floats) -> tuple[Floats, Floats]:
        return start.coef + moves[count:] @ per_coef, (spreads + moves[:count] * per_spread) ** 2

    with np.errstate(all="ignore"):
        best = minimize(
            lambda moves: -laplace.loglik(*parameters(moves)),
            np.zeros(count + len(per_coef)),
            method="BFGS",
            options={"gtol": 2e-3, "eps": 1e-4},
        )
        coef, variances = parameters(best.x)
        loglik = laplace.loglik(coef, variances)
    eta, converged = data.offset + coef @ data.base + laplace.intercepts, abs(best.jac).max() < 0.1
    information = information_at(data, eta, effects, variances)
    return Integrated(coef, information, variances, loglik, eta, bool(converged))


class _Laplace:
    """The intercepts are G times a score, and the last one is where the next search starts."""

    def __init__(self, data: Regression, effects: Sequence[RandomEffect]) -> None:
        self._data, self._effects = data, effects
        self._score: Floats = np.zeros(len(data.y))
        self.intercepts: Floats = np.zeros(len(data.y))

    def loglik(self, coef: Floats, variances: Floats) -> float:
        fixed = self._data.offset + coef @ self._data.base

        def at(score: Floats) -> tuple[float, Floats, Floats]:
            intercepts = variances @ np.array([effect.times(score) for effect in self._effects])
            terms = _terms(self._data, fixed + intercepts)
            return (
                np.nan_to_num(terms[0].sum() - score @ intercepts / 2, nan=-np.inf),
                intercepts,
                terms,
            )

        score = max((self._score, 0 * self._score), key=lambda each: at(each)[0])
        value, intercepts, terms = at(score)
        is_last = False
        for _ in range(MOST_STEPS):
            root, covariance = _working_covariance(terms[2], self._effects, variances)
            if is_last:
                break
            step = root * covariance.solve(root * intercepts + terms[1] / root) - score
            while not (trial := at(score + step))[0] >= value - 1e-9 and np.abs(step).max() > 1e-12:
                step /= 2
            is_last = np.abs(trial[1] - intercepts).max() < 1e-4
            score, (value, intercepts, terms) = score + step, trial
        self._score, self.intercepts = score, intercepts
        return float(value - covariance.log_determinant / 2)
