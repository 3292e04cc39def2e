"""The default statistic, and the models of real noise under which it tests."""

from glmselect_builtin.robust.counts import RobustPoisson
from glmselect_builtin.robust.measurements import RobustGaussian
from glmselect_builtin.robust.scales import LogGaussian
from glmselect_builtin.robust.statistic import Robust

__all__ = ["LogGaussian", "Robust", "RobustGaussian", "RobustPoisson"]
