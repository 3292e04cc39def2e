"""Predictions with the data's mean. A model's own rests on a far tail that no fit pins down."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from glmselect.plugin import Family, Floats, ParametricFamily, option

#: The mean of the predictions is taken at this many quantiles of the linear predictor.
POINTS = 2000


@dataclass(frozen=True)
class Shifted(Family):
    shift: float = option(0.0, "What predictions add to eta, to have the mean of the data")

    def for_prediction(self, y: Floats, eta: Floats) -> Self:
        from scipy.optimize import brentq

        own: Floats = np.empty(0)
        if isinstance(self, ParametricFamily):
            own = self.maximise(y, eta[None]).values[0]
        wild = self.wild_rows(y, eta)
        # Several wild rows are a part of the data, and only the odd one is an error.
        tame = ~wild if wild.sum() <= max(2, len(y) // 100) else np.ones(len(y), bool)
        mean, reach = y[tame].mean(), float(np.ptp(self.plain_residuals(y, eta[None])[0][tame]))
        points = np.sort(eta[tame])[len(eta) // (2 * POINTS) :: len(eta) // POINTS + 1]

        def excess(shift: float) -> float:
            shifted = replace(self, shift=shift)
            if isinstance(shifted, ParametricFamily):
                return float(shifted.predict(points, own).mean() - mean)
            return float(shifted.mean(points).mean() - mean)

        if not excess(-reach) < 0 < excess(reach):
            return replace(self)
        shift = brentq(excess, -reach, reach, xtol=1e-6 * reach)
        return replace(self, shift=float(f"{shift:.4g}"))
