"""The null models of a scan, in which no candidate's own effect counts as background."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glmselect.arrays import Flags, Floats
from glmselect.genetics.kinship import Kinship
from glmselect.models.mixed.choosing import LOW_COST, Choice, noted
from glmselect.models.mixed.dependence import KINSHIP
from glmselect.models.mixed.markers import Markers
from glmselect.models.mixed.model import MixedModel
from glmselect.models.mixed.pilot import Pilot, PilotSearch
from glmselect.models.mixed.working import named_ratios
from glmselect.models.null import NullModel
from glmselect.numerics.whitening import low_rank_step

#: Few markers miss some of the relatedness, and what they miss is in the tested chromosome too.
#: So a share of it stays in the kinship: a half, if this many markers are on the others.
ENOUGH_MARKERS = 1000
#: Past this share, nothing is gained by leaving a chromosome out.
NEARLY_ALL = 0.9
#: The squared correlation from which a candidate stands for a strong one.
LINKED = 0.25
#: A locus is major if it holds this share of the variance.
MAJOR = 0.02
LEFT_OUT = "Each chromosome was left out of the kinship while its markers were tested."


class Part(NamedTuple):
    #: Which effects are tested against this null model.
    effects: Flags
    null: NullModel
    #: The same with the major loci that lie elsewhere, of which a kinship takes up only a part.
    beside_major: NullModel | None = None


def marginal_models(choice: Choice) -> Iterator[Part]:
    """The parts come one at a time, as each may be large."""
    markers = choice.shared.relatives.markers if choice.shared.relatives else None
    if markers is not None and markers.chromosomes is not None:
        others = len(markers.kinship) - max(map(len, markers.segments))
        kept = 1 / (1 + (others / ENOUGH_MARKERS) ** 2) if choice.shared.related else 0.0
        if kept < NEARLY_ALL:
            return _by_chromosome(choice, markers, kept)
    return _by_linkage(choice)


def _by_linkage(choice: Choice) -> Iterator[Part]:
    """A strong candidate is background for the others, but not for itself or its proxies."""
    best, columns = choice.best, choice.search.columns
    everything = np.ones(len(columns), bool)
    if not len(best.held):
        yield Part(everything, choice.model(best))
        return
    spread = np.maximum(columns.summary.spread, 1e-300)
    strong = columns.deviations(best.held) / spread[best.held, None]
    correlations = np.abs(columns.products(strong, None, choice.search.job)[0]).max(axis=0) / spread
    is_linked = np.isin(
        columns.variables, columns.variables[columns.owners[correlations**2 > LINKED]]
    )
    # A marginal test is made at the base fit, whatever the pilot's working data was.
    effects = best.working.effects
    model = choice.model(choice.pilot(effects, best.held, best.fit.ratios))
    if is_linked.all():
        yield Part(everything, model)
        return
    is_believed = choice.cost < LOW_COST or effects is choice.every
    background = choice.model(choice.empty if is_believed else choice.pilot(effects))
    beside = background.beside(strong) if isinstance(background, MixedModel) else None
    yield Part(~is_linked, background, beside)
    yield Part(is_linked, model)


def _by_chromosome(choice: Choice, markers: Markers, kept: float) -> Iterator[Part]:
    null, columns, kinship = choice.null, choice.search.columns, markers.kinship
    pilot = _simplest(choice)
    polygenic = choice.polygenic(pilot)
    ratio = polygenic.ratio if polygenic else named_ratios(pilot.fit).get(KINSHIP, 0.0)
    if not (polygenic or (ratio and choice.is_evident(pilot))):
        yield from _by_linkage(choice)
        return
    assert markers.chromosomes is not None and columns.panel.map is not None
    of_markers = markers.chromosomes[kinship.markers]
    of_effects = np.where(
        columns.variables < 0, "", columns.panel.map.chromosomes[columns.variables.clip(0)]
    )
    sets = [np.unique(of_markers[places]) for places in markers.segments]
    sets = [names for names in sets if np.isin(of_effects, names).any()]
    parts = [(np.isin(of_effects, names), np.isin(of_markers, names)) for names in sets]
    if (elsewhere := ~np.isin(of_effects, np.unique(of_markers))).any():
        parts.append((elsewhere, np.zeros(len(kinship), bool)))
    whitening = pilot.working.whitening(pilot.fit)
    if polygenic:
        weights = np.where([left_out for _, left_out in parts], np.float32(kept), np.float32(1))
        models = (
            MixedModel.at(null, pilot, columns, whitening, stand_in)
            for stand_in in polygenic.leaving_out(weights)
        )
    else:
        factors = (_factor(kinship, left_out, pilot) for _, left_out in parts)
        steps = (
            low_rank_step(whitening.decorrelate(z).astype(np.float32), -float((1 - kept) * ratio))
            for z in factors
        )
        models = (MixedModel.at(null, pilot, columns, whitening.then(step)) for step in steps)
    loci, chromosomes = _major_loci(choice, markers, pilot)
    for (effects, left_out), model in zip(parts, models):
        major = loci[~np.isin(chromosomes, of_markers[left_out])]
        beside = model.beside(major) if len(major) else None
        yield Part(effects, noted(model, pilot, polygenic).with_remark(LEFT_OUT), beside)


def _major_loci(choice: Choice, markers: Markers, pilot: Pilot) -> tuple[Floats, NDArray[np.str_]]:
    """Their columns and chromosomes. They are sought among all the markers, tested or not."""
    assert markers.chromosomes is not None
    genome = markers.as_candidates
    search = PilotSearch(genome, choice.search.job, MAJOR * pilot.fit.count)
    found = search.additions(pilot, tentative=False)
    return genome.deviations(found), markers.chromosomes[markers.columns[found]]


def _factor(kinship: Kinship, which: Flags, pilot: Pilot) -> Floats:
    working = pilot.working
    return kinship.part(np.flatnonzero(which)).factor() * (working.root / working.mean_weight**0.5)


def _simplest(choice: Choice) -> Pilot:
    """The kinship alone, unless families and ancestry explain the response as well without it.

    They cannot leave a chromosome out, so they would take a part of its signal.
    """
    random = choice.every.random
    first = len(choice.of_groups.random)
    if len(random) < first + 2 or random[first].name != KINSHIP:
        return choice.empty
    alone = choice.pilot(choice.of_groups.and_then(random[first : first + 1]))
    without = choice.pilot(choice.of_groups.and_then(random[first + 1 :]))
    is_enough = alone.fit.restricted_deviance + choice.search.cost < without.fit.restricted_deviance
    return alone if is_enough else choice.empty
