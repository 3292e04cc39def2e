"""A fitted regression."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from math import log
from typing import Any

import numpy as np
import polars as pl

from glmselect.arrays import Floats
from glmselect.errors import InputError, listing, unknown
from glmselect.genetics.cross import X_GROUP
from glmselect.host.loading import as_dataset
from glmselect.models import hypotheses
from glmselect.models.estimation import Estimation
from glmselect.models.hypotheses import Scale, Test
from glmselect.models.response import Response
from glmselect.results.classifying import Predictive
from glmselect.results.display import Section
from glmselect.results.predictor import Predictor

AFTER_SELECTION = (
    "These terms were chosen on the same data, so their effects tend to be too large and their "
    "intervals too narrow. P-values would be too small, and are not given."
)
NOT_CONVERGED = (
    "The fit did not converge. These are its last estimates, and no errors or tests are given. "
    "Check the family, its link, and the scale of any offset."
)


@dataclass(eq=False, repr=False)
class Fit(Predictive):
    """One model's estimates. `table` has a row for each coefficient, the intercept first."""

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
    #: The training data. A fit that was loaded from a file has its tables instead.
    estimation: Estimation | None = None

    #: What is worked out from the data on first use, and outlives it.
    KEPT = ("table", "loglik", "deviance")

    @classmethod
    def of(
        cls,
        estimation: Estimation,
        predictor: Predictor,
        notes: tuple[str, ...] = (),
        dispersion: float | str = "auto",
        intervals: str = "auto",
        level: float = 0.95,
    ) -> "Fit":
        if intervals not in ("auto", "wald", "profile"):
            raise unknown("kind of interval", intervals, ["auto", "wald", "profile"])
        scale, family = hypotheses.choose_scale(estimation, dispersion), estimation.family
        converged = estimation.state.converged
        remarks = [*notes, *[NOT_CONVERGED] * (not converged)]
        if scale.df is not None and not family.has_scale:
            remarks.append(
                f"The variance is {scale.dispersion:.3g} times what the {family.name} family "
                "implies. Errors and intervals allow for that; dispersion=1 in `fit` would not."
            )
        names = predictor.names
        separated = tuple(names[at] for at in estimation.separated.nonzero()[0])
        if separated:
            culprits = [name for name in separated if name != "Intercept"] or separated
            remarks.append(
                f"Separation: some rows are predicted perfectly by {listing(culprits)}, so maximum "
                "likelihood is infinite. These are Firth's estimates"
                + (", with profile intervals." if estimation.reported else ".")
            )
        dropped = [names[at] for at in (~estimation.basis.kept).nonzero()[0]]
        if aliased := [name for name in dropped if not name.startswith(f"{X_GROUP}[")]:
            remarks.append(f"Aliased with earlier columns, and left out: {listing(aliased, 20)}.")
        return cls(
            predictor,
            estimation.coef,
            estimation.covariance * (scale.dispersion if converged else np.nan),
            len(estimation.outcome.y),
            scale,
            estimation.parameters,
            converged,
            separated,
            tuple(remarks),
            converged
            and bool(estimation.reported)
            and (intervals == "profile" or (intervals == "auto" and bool(separated))),
            level,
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
        return (*self.remarks, *[AFTER_SELECTION] * self.selected)

    def check(self) -> None:
        super().check()
        np.zeros(len(self.predictor.names)) @ self.covariance @ self.coef

    @property
    def dispersion(self) -> float:
        return self.scale.dispersion

    @cached_property
    def loglik(self) -> float:
        """The largest log-likelihood. Under separation it is a limit, above Firth's fit's."""
        plain = self.training.plain
        with np.errstate(all="ignore"):
            value = self.training.family.log_likelihood(plain.y, plain.base_fit.eta, plain.weights)
        return value if self.converged else np.nan

    @property
    def _parameter_count(self) -> int:
        own = len(self.parameters) + self.response.family.has_scale
        return int((~np.isnan(self.coef)).sum()) + own

    @property
    def aic(self) -> float:
        return -2 * self.loglik + 2 * self._parameter_count

    @property
    def bic(self) -> float:
        return -2 * self.loglik + log(self.n) * self._parameter_count

    @cached_property
    def deviance(self) -> float:
        plain = self.training.plain
        return float(self.training.family.deviances(plain.y, plain.base_fit.eta) @ plain.weights)

    @cached_property
    def table(self) -> pl.DataFrame:
        """With profile intervals, `statistic` is the signed root of the likelihood-ratio test."""
        tests = hypotheses.coefficient_tests(self.training, self.scale, self.level, self.profiled)
        if self.selected:
            tests = tests._replace(p_value=tests.p_value * np.nan)
        return coefficient_table(self.predictor.names, *tests[:6])

    def intervals(self, method: str = "profile", level: float = 0.95) -> pl.DataFrame:
        """Confidence intervals by the "profile" likelihood, or by "wald"."""
        if method not in ("wald", "profile"):
            raise unknown("kind of interval", method, ["wald", "profile"])
        tests = hypotheses.coefficient_tests(self.training, self.scale, level, method == "profile")
        table = coefficient_table(self.predictor.names, *tests[:6])
        return table["term", "estimate", "conf_low", "conf_high"]

    @property
    def ratios(self) -> pl.DataFrame:
        """Odds ratios under a logit link, or rate ratios under a log link, with their intervals."""
        at_two = self.response.family.mean(np.array([log(2)])).item()
        names = [
            name
            for name, mean in (("odds_ratio", 2 / 3), ("rate_ratio", 2))
            if np.isclose(at_two, mean)
        ]
        if not names:
            raise InputError(f"Ratios need a logit or log link, and this is {self.response}.")
        table = self.table[int(self.predictor.intercept) :]
        ratio = pl.col("estimate").exp().alias(names[0])
        return table.select("term", ratio, pl.col("conf_low", "conf_high").exp(), "p_value")

    def test(self, other: "Fit", method: str = "lrt") -> Test:
        """Test the smaller of two nested models against the larger: by "lrt", "score" or "wald"."""
        small, large = sorted([self, other], key=lambda fit: len(fit.training.plain.base))
        if not (small.converged and large.converged):
            raise InputError("A fit that did not converge cannot be tested.")
        result = hypotheses.nested_test(small.training, large.training, large.scale, method)
        return result._replace(p_value=np.nan) if large.selected else result

    @property
    def fitted(self) -> Floats:
        """The mean of the response in each row that was used."""
        return self.response.family.mean(self.training.state.eta)

    def residuals(self, kind: str = "deviance") -> Floats:
        """For each row that was used: "deviance", "pearson" or "response" residuals."""
        plain, fit = self.training.plain, self.training.state
        raw = plain.y - self.fitted
        if kind == "response":
            return raw
        if kind == "pearson":
            state = plain.state_at(fit.coef)
            return np.copysign(state.score / np.sqrt(np.maximum(state.weight, 1e-300)), raw)
        if kind != "deviance":
            raise unknown("kind of residual", kind, ["deviance", "pearson", "response"])
        deviances = np.maximum(self.training.family.deviances(plain.y, fit.eta), 0.0)
        return np.copysign(np.sqrt(plain.weights * deviances), raw)

    def predict(self, data: Any, *, offset: Any = None) -> Floats:
        """The mean of the response for each row of new data, and NaN where a value is missing."""
        columns, shift = self.predictor.evaluate(as_dataset(data), offset)
        return self.predictor.mean(np.nan_to_num(self.coef) @ columns + shift)

    def predict_interval(
        self, data: Any, level: float = 0.95, *, offset: Any = None
    ) -> pl.DataFrame:
        """Each row's predicted mean, with a confidence interval made on the scale of the link."""
        columns, shift = self.predictor.evaluate(as_dataset(data), offset)
        eta = np.nan_to_num(self.coef) @ columns + shift
        variance = np.maximum(np.einsum("in,in->n", self.covariance @ columns, columns), 0.0)
        ends = self.predictor.mean(
            eta + np.outer([-1, 1], self.scale.quantile(level) * np.sqrt(variance))
        )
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

        if self.separated or not self.converged:
            raise InputError(
                "This model has no finite maximum-likelihood fit for statsmodels to hold."
            )
        if self.training.reported is None:
            raise InputError(
                "These estimates allow for relatives, which a statsmodels GLM cannot. "
                "For the ordinary regression, `fit` the same terms."
            )
        plain, kept = self.training.plain, ~np.isnan(self.coef)
        columns = np.vstack(
            [np.ones((int(self.predictor.intercept), self.n)), self.training.columns]
        )
        model = GLM(
            pd.Series(plain.y, name=self.response.name),
            pd.DataFrame(columns[kept].T, columns=np.array(self.predictor.names)[kept]),
            self.response.family.to_statsmodels(self.parameters),
            offset=plain.offset,
            var_weights=plain.weights,
        )
        return model.fit(self.coef[kept], scale=self.dispersion, use_t=self.scale.df is not None)

    def sections(self) -> Iterator[Section]:
        heading = f"Fit of {self.response}: {self.n:,} rows"
        extras = "".join(f", {name} {value:.4g}" for name, value in self.parameters.items())
        if self.converged:
            criteria = f"AIC {self.aic:.2f}, BIC {self.bic:.2f}"
            yield f"{heading}\nLog-likelihood {self.loglik:.2f}, {criteria}{extras}"
        else:
            yield f"{heading}. NOT CONVERGED"
        yield self.table


def coefficient_table(names: list[str], *numbers: Floats) -> pl.DataFrame:
    headings = ("estimate", "std_error", "statistic", "p_value", "conf_low", "conf_high")
    columns = [
        pl.Series(name, np.ascontiguousarray(x), nan_to_null=True)
        for name, x in zip(headings, numbers)
    ]
    return pl.DataFrame([pl.Series("term", names, pl.String), *columns])
