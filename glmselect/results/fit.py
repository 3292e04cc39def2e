"""A fitted regression."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from math import log
from typing import Any

import numpy as np
import polars as pl

from glmselect.arrays import Floats
from glmselect.contracts.parametric import ParametricFamily
from glmselect.errors import InputError, unknown
from glmselect.host.loading import as_dataset
from glmselect.models import hypotheses
from glmselect.models.estimation import Estimation, RandomPart, spell_variances
from glmselect.models.hypotheses import Scale, Test
from glmselect.models.response import Response
from glmselect.results.classifying import Predictive
from glmselect.results.display import Section
from glmselect.results.predictor import ModelDesign, Predictor
from glmselect.results.remarks import AFTER_SELECTION, remarks_on


@dataclass(eq=False, repr=False)
class Fit(Predictive):
    """One model's estimates. `table` has a row for each coefficient, the intercept first.

    A family's own parameters follow them, unless they have no bearing on the coefficients' errors.
    """

    predictor: Predictor
    #: NaN for an aliased column.
    coef: Floats
    covariance: Floats
    n: int
    scale: Scale
    #: Estimates of the family's own parameters, such as a negative binomial's theta.
    parameters: dict[str, float]
    converged: bool
    #: The coefficients that maximum likelihood would make infinite.
    separated: tuple[str, ...]
    remarks: tuple[str, ...]
    profiled: bool
    level: float
    selected: bool = False
    settings: dict[str, Any] = field(default_factory=dict)
    #: The covariances of the family's own parameters with the coefficients, then with each other.
    own_covariance: Floats = field(default_factory=lambda: np.empty((0, 0)))
    #: The number of events, if the response is censored.
    events: int | None = None
    random: RandomPart | None = None
    #: The training data. A fit that was loaded from a file has its tables instead.
    estimation: Estimation | None = None

    #: What is worked out from the data on first use, and outlives it.
    KEPT = ("table", "loglik", "deviance")

    @classmethod
    def of(
        cls,
        estimation: Estimation,
        design: ModelDesign,
        notes: tuple[str, ...] = (),
        dispersion: float | str = "auto",
        intervals: str = "auto",
        level: float = 0.95,
    ) -> "Fit":
        if intervals not in ("auto", "wald", "profile"):
            raise unknown("kind of interval", intervals, ["auto", "wald", "profile"])
        scale, outcome = hypotheses.choose_scale(estimation, dispersion), estimation.outcome
        predictor, converged = Predictor.of(estimation, design), estimation.state.converged
        names = predictor.names
        separated = tuple(names[at] for at in estimation.separated.nonzero()[0])
        wants_profile = intervals == "profile" or (intervals == "auto" and bool(separated))
        factor = scale.dispersion if converged else np.nan
        response = outcome.response
        return cls(
            predictor,
            estimation.coef,
            estimation.covariance * factor,
            outcome.size,
            scale,
            _named_by_level(estimation.parameters, response),
            converged,
            separated,
            (*notes, *remarks_on(estimation, names, scale)),
            wants_profile and converged and estimation.maximised is not None,
            level,
            own_covariance=estimation.own.covariance * factor,
            events=int(response.events(outcome.y).sum()) if response.status else None,
            random=estimation.mixed.random if estimation.mixed else None,
            estimation=estimation,
        )

    @property
    def training(self) -> Estimation:
        """The fit to the training data, which only a fit that was not loaded from a file has."""
        if self.estimation is None:
            raise InputError(
                "A fit loaded from a file has no training data. Fit it again for this."
            )
        return self.estimation

    @property
    def response(self) -> Response:
        return self.predictor.response

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.remarks, AFTER_SELECTION) if self.selected else self.remarks

    def check(self) -> None:
        super().check()
        np.zeros(len(self.predictor.names)) @ self.covariance @ self.coef

    @property
    def dispersion(self) -> float:
        return self.scale.dispersion

    @property
    def variances(self) -> dict[str, float]:
        """Each random effect's, and the residual's, on the scale of the link. Empty if none."""
        return dict(self.random.variances) if self.random else {}

    @property
    def heritability(self) -> float | None:
        """The share of the variance beyond the terms that is genetic, if there is a kinship."""
        return self.random.heritability if self.random else None

    @cached_property
    def loglik(self) -> float:
        """The largest log-likelihood. Under separation it is a limit, above Firth's fit's.

        Under REML it is the restricted one, and estimating equations have none.
        """
        if self.random:
            return self.random.loglik if self.converged else np.nan
        plain = self.training.plain
        with np.errstate(all="ignore"):
            value = self.training.family.log_likelihood(plain.y, plain.base_fit.eta, plain.weights)
        return value if self.converged else np.nan

    @property
    def _parameter_count(self) -> int:
        own = len(self.parameters) + self.response.family.has_scale
        return int((~np.isnan(self.coef)).sum()) + own + len(self.variances.keys() - {"residual"})

    @property
    def _plain_loglik(self) -> float:
        """Restricted likelihoods of different terms cannot be compared, so criteria use this."""
        return self.random.plain_loglik if self.random else self.loglik

    @property
    def aic(self) -> float:
        return -2 * self._plain_loglik + 2 * self._parameter_count

    @property
    def bic(self) -> float:
        return -2 * self._plain_loglik + log(self.events or self.n) * self._parameter_count

    @cached_property
    def deviance(self) -> float:
        plain = self.training.plain
        eta = self.training.state.eta if self.random else plain.base_fit.eta
        return float(self.training.family.deviances(plain.y, eta) @ plain.weights)

    @cached_property
    def table(self) -> pl.DataFrame:
        """With profile intervals, `statistic` is the signed root of the likelihood-ratio test."""
        tests = hypotheses.coefficient_tests(self.training, self.scale, self.level, self.profiled)
        if self.selected:
            tests = tests._replace(p_value=tests.p_value * np.nan)
        table = coefficient_table(self.predictor.names, *tests[:6])
        family, own = self.training.family, self.training.own
        if not len(own.values) or not isinstance(family, ParametricFamily) or family.orthogonal:
            return table
        own = own._replace(covariance=self.own_covariance)
        estimates, errors, low, high = own.reported(family, self.scale.quantile(self.level))
        untested = np.full(len(estimates), np.nan)
        numbers = estimates, errors, untested, untested, low, high
        return table.vstack(coefficient_table(list(self.parameters), *numbers))

    def intervals(self, method: str = "profile", level: float = 0.95) -> pl.DataFrame:
        """Confidence intervals by the "profile" likelihood, or by "wald"."""
        if method not in ("wald", "profile"):
            raise unknown("kind of interval", method, ["wald", "profile"])
        tests = hypotheses.coefficient_tests(self.training, self.scale, level, method == "profile")
        table = coefficient_table(self.predictor.names, *tests[:6])
        return table["term", "estimate", "conf_low", "conf_high"]

    @property
    def ratios(self) -> pl.DataFrame:
        """Odds, rate or hazard ratios, with their intervals."""
        name = self.response.family.ratio_name
        if name is None:
            raise InputError(f"Ratios need a logit or log link, and this is {self.response}.")
        table = self.table[int(self.predictor.intercept) : len(self.coef)]
        ratio = pl.col("estimate").exp().alias(name)
        return table.select("term", ratio, pl.col("conf_low", "conf_high").exp(), "p_value")

    def test(self, other: "Fit", method: str = "lrt") -> Test:
        """Test the smaller of two nested models against the larger: by "lrt", "score" or "wald"."""
        if not isinstance(other, Fit):
            raise InputError("`test` takes another fit: the same model with fewer terms, or more.")
        small, large = sorted([self, other], key=lambda fit: len(fit.training.plain.base))
        if not (small.converged and large.converged):
            raise InputError("A fit that did not converge cannot be tested.")
        result = hypotheses.nested_test(small.training, large.training, large.scale, method)
        return result._replace(p_value=np.nan) if large.selected else result

    @property
    def fitted(self) -> Floats:
        """The mean of the response in each row that was used."""
        return self.training.fitted

    def residuals(self, kind: str = "deviance") -> Floats:
        """For each row that was used: "deviance", "pearson" or "response" residuals.

        For a censored time, the last are the events seen less those expected.
        """
        plain, fit = self.training.plain, self.training.state
        state = plain.state_at(fit.coef)
        if self.response.status:
            raw = state.score / plain.weights
        else:
            raw = self.response.observed(plain.y) - self.fitted
        if kind == "response":
            return raw
        if kind == "pearson":
            return np.copysign(state.score / np.sqrt(np.maximum(state.weight, 1e-300)), raw)
        if kind != "deviance":
            raise unknown("kind of residual", kind, ["deviance", "pearson", "response"])
        deviances = np.maximum(self.training.family.deviances(plain.y, fit.eta), 0.0)
        return np.copysign(np.sqrt(plain.weights * deviances), raw)

    def linear_predictor(self, data: Any, *, offset: Any = None) -> tuple[Floats, Floats]:
        columns, shift = self.predictor.evaluate(as_dataset(data), offset)
        return np.nan_to_num(self.coef) @ columns + shift, np.array(self.predictor.parameters)

    def predict_interval(
        self, data: Any, level: float = 0.95, *, offset: Any = None
    ) -> pl.DataFrame:
        """Each row's predicted mean, with a confidence interval made on the scale of the link."""
        columns, shift = self.predictor.evaluate(as_dataset(data), offset)
        eta = np.nan_to_num(self.coef) @ columns + shift
        covariance = self.covariance
        if self.predictor.parameters:
            columns = np.vstack([columns, self.predictor.parameter_slopes(eta)])
            beside = self.own_covariance[:, : len(covariance)].T
            covariance = np.block([[covariance, beside], [self.own_covariance]])
        variance = np.maximum(np.einsum("in,in->n", covariance @ columns, columns), 0.0)
        reach = self.scale.quantile(level) * np.sqrt(variance)
        ends = np.array([self.predictor.mean(eta - reach), self.predictor.mean(eta + reach)])
        table = {
            "mean": self.predictor.mean(eta),
            "conf_low": ends.min(0),
            "conf_high": ends.max(0),
        }
        return pl.DataFrame(table, nan_to_null=True)

    def to_statsmodels(self) -> Any:
        """The same fit as a statsmodels `GLMResults`."""
        import pandas as pd
        from statsmodels.genmod.generalized_linear_model import GLM

        family = self.response.family.to_statsmodels(self.parameters)
        if self.separated or not self.converged:
            raise InputError(
                "This model has no finite maximum-likelihood fit for statsmodels to hold."
            )
        if self.training.maximised is None:
            raise InputError(
                "These estimates allow for relatives, groups or selective genotyping, which a "
                "statsmodels GLM cannot. For the ordinary regression, `fit` the same terms with "
                "structure=False."
            )
        plain, kept = self.training.plain, ~np.isnan(self.coef)
        columns = self.training.design
        model = GLM(
            pd.Series(plain.y, name=self.response.name),
            pd.DataFrame(columns[kept].T, columns=np.array(self.predictor.names)[kept]),
            family,
            offset=plain.offset,
            var_weights=plain.weights,
        )
        return model.fit(self.coef[kept], scale=self.dispersion, use_t=self.scale.df is not None)

    def sections(self) -> Iterator[Section]:
        heading = f"Fit of {self.response}: {self.n:,} rows"
        unlisted = {k: v for k, v in self.parameters.items() if k not in self.table["term"]}
        extras = "".join(f", {name} {value:.4g}" for name, value in unlisted.items())
        if not self.converged:
            yield f"{heading}. NOT CONVERGED"
        elif np.isnan(self.loglik):
            yield heading + extras
        else:
            name = (
                "Restricted log-likelihood"
                if self.loglik != self._plain_loglik
                else "Log-likelihood"
            )
            criteria = f"AIC {self.aic:.2f}, BIC {self.bic:.2f}"
            yield f"{heading}\n{name} {self.loglik:.2f}, {criteria}{extras}"
        if self.random:
            yield f"{spell_variances(self.variances, self.heritability)} (by {self.random.method})"
        yield self.response.on_effects
        yield self.table


def _named_by_level(parameters: dict[str, float], response: Response) -> dict[str, float]:
    """An ordered family's thresholds, "0|1" and so on, take the names of the levels."""
    if not response.family.ordered:
        return parameters
    pairs = enumerate(pairwise(response.levels))
    names = {f"{at}|{at + 1}": f"{below}|{above}" for at, (below, above) in pairs}
    return {names.get(name, name): value for name, value in parameters.items()}


def coefficient_table(names: list[str], *numbers: Floats) -> pl.DataFrame:
    headings = ("estimate", "std_error", "statistic", "p_value", "conf_low", "conf_high")
    columns = [
        pl.Series(name, np.ascontiguousarray(x), nan_to_null=True)
        for name, x in zip(headings, numbers)
    ]
    return pl.DataFrame([pl.Series("term", names, pl.String), *columns])
