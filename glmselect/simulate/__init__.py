"""Simulated experiments with known genes, and studies of how well criteria find them."""

from glmselect.simulate.crosses import F2, Backcross, InbredLines
from glmselect.simulate.panels import OnGenotypes, SNPs
from glmselect.simulate.published import slides, slides_study
from glmselect.simulate.scenario import Sample, Scenario, read_effects

__all__ = [
    "F2",
    "Backcross",
    "InbredLines",
    "OnGenotypes",
    "SNPs",
    "Sample",
    "Scenario",
    "read_effects",
    "slides",
    "slides_study",
]
