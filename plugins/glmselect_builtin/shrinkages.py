"""The lasso, ridge and the elastic net between them, with lambda on glmnet's scale."""

from dataclasses import dataclass

import numpy as np

from glmselect.plugin import Floats, Shrinkage, option


@dataclass(frozen=True)
class Lasso(Shrinkage):
    """lambda |b|: most coefficients become exactly zero."""

    name = "lasso"

    def slope(self, sizes: Floats, strength: float) -> Floats:
        return np.full(len(sizes), strength)


@dataclass(frozen=True)
class Ridge(Shrinkage):
    """lambda b^2 / 2: every variable stays, and correlated ones share an effect."""

    name = "ridge"

    def slope(self, sizes: Floats, strength: float) -> Floats:
        return np.zeros(len(sizes))

    def ridge(self, strength: float) -> float:
        return strength


@dataclass(frozen=True)
class ElasticNet(Shrinkage):
    """A mixture of lasso and ridge, which selects correlated variables together."""

    name = "elastic_net"

    alpha: float = option(0.5, "The lasso's share of the penalty", above=0, below=1)

    def slope(self, sizes: Floats, strength: float) -> Floats:
        return np.full(len(sizes), self.alpha * strength)

    def ridge(self, strength: float) -> float:
        return (1 - self.alpha) * strength
