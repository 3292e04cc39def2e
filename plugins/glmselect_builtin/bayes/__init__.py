"""The Bayesian model behind mBIC: a prior, and a search that samples its posterior."""

from glmselect_builtin.bayes.prior import Bayes
from glmselect_builtin.bayes.search import Posterior

__all__ = ["Bayes", "Posterior"]
