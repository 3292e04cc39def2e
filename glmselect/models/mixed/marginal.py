"""The null models of a scan, in which no candidate's own effect counts as background."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from glmselect.arrays import Flags, Floats
from glmselect.candidates.columns import Columns
from glmselect.models.mixed.choosing import LOW_COST, Choice
from glmselect.models.mixed.markers import Markers
from glmselect.models.mixed.model import MixedModel
from glmselect.models.mixed.pilot import LINKED, Pilot, PilotSearch
from glmselect.models.mixed.polygenic import Polygenic
from glmselect.models.mixed.relatives import KINSHIP
from glmselect.models.mixed.working import named_ratios
from glmselect.models.null import NullModel
from glmselect.numerics.whitening import Whitening, low_rank_step

#: Few markers miss some of the relatedness, and what they miss is in the tested chromosome too.
#: So a share of it stays in the kinship: a half, if this many markers are on the others.
ENOUGH_MARKERS = 1000
#: Past this share, nothing is gained by leaving a chromosome out.
NEARLY_ALL = 0.9
#: A locus is major if it holds this share of the variance.
MAJOR = 0.02
LEFT_OUT = "Each chromosome was left out of the kinship while its markers were tested."


class Part(NamedTuple):
    #: Which effects are tested against this null model.
    effects: Flags
    null: NullModel
    #: The same with the major loci that lie elsewhere, of which a kinship takes up only a part.
    beside_major: NullModel | None = None


class Chromosomes(NamedTuple):
    """Some that are left out together."""

    names: NDArray[np.str_]
    #: Which of the candidates' effects are on them, and which of the kinship's markers.
    effects: Flags
    markers: Flags


def marginal_models(choice: Choice) -> Iterator[Part]:
    """The parts come one at a time, as each may be large."""
    markers = choice.shared.relatives.markers if choice.shared.relatives else None
    if markers is not None and markers.chromosomes is not None:
        others = len(markers.kinship) - max(map(len, markers.segments))
        kept = 1 / (1 + (others / ENOUGH_MARKERS) ** 2) if choice.shared.related else 0.0
        if kept < NEARLY_ALL:
            return _by_chromosome(choice, markers, kept)
    return _by_linkage(choice)


def _linked(choice: Choice, loci: Floats) -> Flags:
    """Which effects belong to a variable that stands for one of these columns."""
    columns = choice.search.columns
    units = loci / np.linalg.norm(loci, axis=1, keepdims=True)
    products = np.abs(columns.products(units, None, choice.search.job)[0]).max(axis=0)
    is_close = products > np.sqrt(LINKED) * columns.summary.spread + 1e-300
    return np.isin(columns.variables, columns.variables[columns.owners[is_close]])


def _by_linkage(choice: Choice) -> Iterator[Part]:
    """A strong candidate is background for the others, but not for itself or its proxies."""
    best, columns = choice.best, choice.search.columns
    if not len(best.held):
        yield Part(np.ones(len(columns), bool), choice.model(best))
        return
    strong, effects = columns.deviations(best.held), best.working.effects
    is_believed = choice.cost < LOW_COST or effects is choice.every
    background = choice.model(choice.empty if is_believed else choice.pilot(effects))
    if not isinstance(background, MixedModel):
        yield Part(np.ones(len(columns), bool), background)
        return
    if not (is_linked := _linked(choice, strong)).all():
        yield Part(~is_linked, background, background.beside(strong))
    # A marginal test is made at the base fit, whatever the pilot's working data was.
    yield Part(is_linked, choice.model(choice.pilot(effects, best.held, best.fit.ratios)))


def _by_chromosome(choice: Choice, markers: Markers, kept: float) -> Iterator[Part]:
    pilot = _simplest(choice)
    polygenic = choice.polygenic(pilot)
    if not (polygenic or (named_ratios(pilot.fit).get(KINSHIP) and choice.is_evident(pilot))):
        yield from _by_linkage(choice)
        return
    columns, whitening = choice.search.columns, pilot.working.whitening(pilot.fit)
    sets = _sets(columns, markers)
    if polygenic:
        weights = np.where([each.markers for each in sets], np.float32(kept), np.float32(1))
        models = (
            MixedModel.at(choice.null, pilot, columns, whitening, stand_in)
            for stand_in in polygenic.leaving_out(weights)
        )
    else:
        models = (_leaving_out(choice, markers, kept, each, pilot, whitening) for each in sets)
    # Major loci are sought among all the markers, so that a subset gets the tests of the whole.
    genome = markers.as_candidates
    search = PilotSearch(genome, choice.search.job, MAJOR * pilot.fit.count)
    major = search.additions(pilot, tentative=not polygenic)
    for each, model in zip(sets, models):
        effects, is_here = each.effects, np.isin(markers.chromosome_of(major), each.names)
        own = None
        if is_here.any() and not polygenic:
            own = search.at(pilot.working, pilot.fit.covariance, major[is_here])
        is_linked = np.zeros_like(effects)
        if own and own.criterion < pilot.criterion:
            is_linked = effects & _linked(choice, genome.deviations(own.held))
        if (effects & ~is_linked).any():
            beside = None if is_here.all() else model.beside(genome.deviations(major[~is_here]))
            yield Part(effects & ~is_linked, _noted(choice, model, pilot, polygenic), beside)
        if own and is_linked.any():  # their own effect must not pass for noise
            model = _leaving_out(choice, markers, kept, each, own, own.working.whitening(own.fit))
            yield Part(is_linked, _noted(choice, model, own, None))


def _noted(
    choice: Choice, model: MixedModel, pilot: Pilot, polygenic: Polygenic | None
) -> NullModel:
    return choice.noted(model, pilot, polygenic).with_remark(LEFT_OUT)


def _sets(columns: Columns, markers: Markers) -> list[Chromosomes]:
    """Those that hold candidates. A last, with no chromosome, has any candidates that are left."""
    assert columns.panel.map is not None and markers.chromosomes is not None
    of_markers = markers.chromosomes[markers.kinship.markers]
    of_effects = columns.panel.map.chromosomes[columns.variables.clip(0)]
    of_effects = np.where(columns.variables < 0, "", of_effects)
    sets = [
        Chromosomes(names, np.isin(of_effects, names), np.isin(of_markers, names))
        for names in (np.unique(of_markers[places]) for places in markers.segments)
    ]
    rest = ~np.any([each.effects for each in sets], axis=0)
    sets.append(Chromosomes(of_markers[:0], rest, np.zeros(len(of_markers), bool)))
    return [each for each in sets if each.effects.any()]


def _leaving_out(
    choice: Choice, markers: Markers, kept: float, out: Chromosomes, pilot: Pilot, whole: Whitening
) -> MixedModel:
    """`whole` whitens with all of the kinship, and one more step takes a part of it away."""
    working, taken = pilot.working, (1 - kept) * float(named_ratios(pilot.fit)[KINSHIP])
    if taken and out.markers.any():
        z = markers.kinship.part(np.flatnonzero(out.markers)).factor()
        z = whole.decorrelate(z * (working.root / np.sqrt(working.mean_weight)))
        whole = whole.then(low_rank_step(z.astype(np.float32), -taken))
    return MixedModel.at(choice.null, pilot, choice.search.columns, whole)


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
