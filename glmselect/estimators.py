"""scikit-learn estimators over `select` and `shrink`. They need the extra `sklearn`."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import check_cv
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from glmselect.arrays import Flags, Floats, Ints
from glmselect.data.dataset import Dataset, as_matrix
from glmselect.errors import InputError
from glmselect.genetics.panel import Matrix
from glmselect.models.response import default_family
from glmselect.verbs.selecting import select
from glmselect.verbs.shrinking import shrink

CHECKS: dict[str, Any] = {"accept_sparse": ["csc", "csr"], "ensure_all_finite": "allow-nan"}


class _Model(BaseEstimator):  # type: ignore[misc]
    """After `fit`, `result_` is the ordinary result. Missing values in X are filled in."""

    def _analyse(self, data: Dataset, y: Any, family: Any) -> Any:
        raise NotImplementedError

    def _fit(self, X: Any, y: Any, family: Any) -> Self:
        self.result_ = self._analyse(self._dataset(X), y, family)
        return self

    def _validated(self, X: Any, y: Any, **checks: Any) -> Any:
        return validate_data(self, X, y, ensure_min_samples=3, **CHECKS | checks)

    def _dataset(self, X: Any) -> Dataset:
        names = getattr(self, "feature_names_in_", None)
        return Dataset(panel=Matrix(as_matrix(X), None if names is None else names.tolist()))

    def _mean(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.result_.predict(self._dataset(validate_data(self, X, reset=False, **CHECKS)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        return tags


class _Selecting(_Model):
    def __init__(
        self,
        *,
        family: Any = None,
        statistic: Any = None,
        penalty: Any = None,
        search: Any = None,
        interactions: bool = False,
        hierarchy: bool = False,
        max_terms: int | None = None,
        n_jobs: int | None = 1,
    ) -> None:
        self.family, self.statistic, self.penalty, self.search = family, statistic, penalty, search
        self.interactions, self.hierarchy = interactions, hierarchy
        self.max_terms, self.n_jobs = max_terms, n_jobs

    def _analyse(self, data: Dataset, y: Any, family: Any) -> Any:
        options = self.get_params(deep=False) | {"family": family, "progress": False}
        return select(data, y, **options).detached()


class _Shrinking(_Model):
    def __init__(
        self,
        *,
        family: Any = None,
        method: Any = None,
        cv: Any = 10,
        measure: Any = "deviance",
        rule: Any = "min",
        penalty: Any = None,
        lambdas: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = 1,
    ) -> None:
        self.family, self.method, self.cv, self.measure = family, method, cv, measure
        self.rule, self.penalty, self.lambdas = rule, penalty, lambdas
        self.random_state, self.n_jobs = random_state, n_jobs

    def _analyse(self, data: Dataset, y: Any, family: Any) -> Any:
        options = self.get_params(deep=False) | {"family": family, "progress": False}
        options["seed"] = seed = options.pop("random_state")
        if isinstance(seed, np.random.RandomState):
            options["seed"] = int(seed.randint(1 << 31))
        if isinstance(self.cv, Integral):
            options["cv"] = min(int(self.cv), len(y))
        elif self.cv is not None and not isinstance(self.cv, np.ndarray):
            options["cv"] = _fold_labels(self.cv, y)
        path = shrink(data, y, **options)
        self.coef_, self.intercept_ = path.coefs[path.nearest], path.intercepts[path.nearest]
        return path


def _fold_labels(cv: Any, y: Any) -> Ints:
    """Each row's fold, from a splitter or from a list of splits."""
    labels, splits = np.full(len(y), -1), list(check_cv(cv).split(np.empty((len(y), 1)), y))
    for fold, (_, test) in enumerate(splits):
        labels[test] = fold
    tested = sum(len(test) for _, test in splits)
    leaves_rows_out = any(len(train) + len(test) != len(y) for train, test in splits)
    if tested != len(y) or labels.min() < 0 or leaves_rows_out:
        raise InputError(
            "`cv` must test each row once, and train on all the others, as KFold does."
        )
    return labels


class _Classifier(ClassifierMixin, _Model):  # type: ignore[misc]
    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._validated(X, y)
        check_classification_targets(y)
        if type_of_target(y) != "binary":
            raise ValueError("Only binary classification is supported. Use OneVsRestClassifier.")
        self.classes_, events = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("The response has only one class.")
        return self._fit(X, events, self.family or default_family("binary"))

    def predict_proba(self, X: Any) -> Floats:
        probability = self._mean(X)
        return np.column_stack([1 - probability, probability])

    def predict(self, X: Any) -> Any:
        events = self._mean(X) > 0.5
        return self.classes_[events.astype(int)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class _Regressor(RegressorMixin, _Model):  # type: ignore[misc]
    def fit(self, X: Any, y: Any) -> Self:
        # The family is not guessed, as a guess could differ from one fold to the next.
        X, y = self._validated(X, y, y_numeric=True)
        return self._fit(X, y, self.family or default_family("continuous"))

    def predict(self, X: Any) -> Floats:
        return self._mean(X)


class _Selector(SelectorMixin, _Model):  # type: ignore[misc]
    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._validated(X, y)
        self._fit(X, y, self.family)
        chosen = [variable for term in self.result_.terms for variable in term.variables]
        self.support_ = np.isin(self._dataset(X).names, chosen)
        return self

    def _get_support_mask(self) -> Flags:
        check_is_fitted(self)
        return self.support_


class SelectClassifier(_Classifier, _Selecting):
    """A binary classifier on the terms that `select` chooses. The options are those of `select`."""


class SelectRegressor(_Regressor, _Selecting):
    """A regressor on the terms that `select` chooses: Gaussian, unless `family` says otherwise."""


class SelectFeatures(_Selector, _Selecting):
    """Keeps the columns that are in any term that `select` chooses."""


class ShrinkClassifier(_Classifier, _Shrinking):
    """A binary classifier at the lambda that `shrink` chooses. The options are `shrink`'s."""


class ShrinkRegressor(_Regressor, _Shrinking):
    """A regressor at the lambda that `shrink` chooses: Gaussian, unless `family` says otherwise."""


class ShrinkFeatures(_Selector, _Shrinking):
    """Keeps the columns that are non-zero at the lambda that `shrink` chooses."""
