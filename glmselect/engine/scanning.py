"""Exact tests of very many small models, without keeping their columns."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from glmselect.arrays import Floats
from glmselect.contracts.search import Model
from glmselect.engine.fitter import Fitter
from glmselect.engine.selector import Selector
from glmselect.job import Job

CHUNK_CELLS = 1 << 18


class Tests(NamedTuple):
    statistic: Floats
    #: The coefficient of each model's last column.
    estimate: Floats


def test_models(selector: Selector, models: Sequence[Model]) -> Tests:
    """Each model's statistic against the base model."""
    parts = [Tests(np.empty(0), np.empty(0)), *_chunks(selector, models)]
    return Tests(*(np.concatenate(arrays) for arrays in zip(*parts)))


def _chunks(selector: Selector, models: Sequence[Model]) -> Iterator[Tests]:
    regression = selector.fitter.regression
    step = max(8, CHUNK_CELLS // len(regression.y))
    for start in range(0, len(models), step):
        fitter = Fitter(selector.problem.candidates, regression, Job())
        fits = fitter.fit(models[start : start + step])
        last = len(regression.base) + (fits.indices >= 0).sum(axis=1) - 1
        yield Tests(selector.measure.of(fits), fits.coef[np.arange(len(last)), last])
        selector.job.progress("Testing", start + len(last), len(models))
