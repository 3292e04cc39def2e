"""Which variables could be taken for each other: by distance in a cross, or by correlation."""

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.candidates.columns import Columns
from glmselect.candidates.space import Candidates
from glmselect.genetics.kinship import evenly
from glmselect.job import Job
from glmselect.numerics.sizes import KEPT
from glmselect.numerics.tiles import aligned
from glmselect.terms import Model

#: The likeness from which two variables may be one signal. In a cross it is 50 cM.
ALIKE = 0.5
#: A SNP's likes are sought within this many base pairs, or this many SNPs if that is further.
REACH, LEAST_NEIGHBOURS = 1e6, 500
#: The most likes that are kept of a main effect, and of each variable of a pair.
MOST_LIKES, MOST_LIKES_IN_PAIRS = 400, 20


def likeness(columns: Columns, effects: Ints) -> Floats:
    """For these effects with each other, a number from 0 to 1."""
    result, markers = np.zeros((len(effects),) * 2), columns.variables[effects]
    is_locus = (markers >= 0) & columns.panel.centred
    if is_locus.any() and (genetic_map := columns.panel.map):
        distances = genetic_map.distances(markers[is_locus], markers[is_locus])
        result[np.ix_(is_locus, is_locus)] = np.maximum(1 - distances / 100, 0.0)
    if not is_locus.all():
        widths, _, own = columns.layout(np.full((~is_locus).sum(), -1), effects[~is_locus])
        units = _units(columns, own)
        sizes = np.abs(units @ units.T)
        for axis in (0, 1) if len(own) > len(widths) else ():
            sizes = np.maximum.reduceat(sizes, np.cumsum(widths) - widths, axis)
        result[np.ix_(~is_locus, ~is_locus)] = sizes
    np.fill_diagonal(result, 1.0)
    return result


def _units(columns: Columns, own: Ints) -> Floats:
    units, spread = aligned((len(own), columns.n_rows)), columns.summary.spread[own]
    columns.scaled(own, 1 / np.where(spread > 0, spread, np.inf), units)
    return units


def stand_ins(candidates: Candidates, model: Model, of_mains: bool, job: Job) -> Ints:
    """The terms that are like the model's pairs and, if asked, like its main effects."""
    terms = [term for term in model if of_mains or term >= candidates.count]
    effects = sorted({effect for term in terms for effect in candidates.effects(term)})
    likes = dict(zip(effects, _likes(candidates, np.array(effects, np.int64), job)))
    most = min(MOST_LIKES, KEPT // 4 // candidates.columns.n_rows // len(model) + 20)
    found: list[Ints] = [np.empty(0, np.int64)]
    for term in terms:
        sides = [likes[effect] for effect in candidates.effects(term)]
        if len(sides) == 1:
            found.append(sides[0][:most])
        else:
            # The closest are all kept, and a spread of the rest.
            half = MOST_LIKES_IN_PAIRS // 2
            first, second = (np.append(x[:half], x[evenly(len(x), half)]) for x in sides)
            found.append(candidates.pairs_among(first, second))
    return np.unique(np.concatenate(found))


def tandems(candidates: Candidates, leaders: Ints, scores: Floats, job: Job) -> dict[int, int]:
    """For each leader that has likes, the one that would gain the most beside it.

    Two correlated variables with opposite effects hide each other, and one may show nothing alone.
    """
    columns, partners = candidates.columns, {}
    for likes in _likes(candidates, leaders, job):
        if len(likes) > 1:
            units = _units(columns, columns.starts[likes[:MOST_LIKES]])
            shared, alone = units[1:] @ units[0], units @ scores.astype(units.dtype)
            gains = np.square(alone[1:] - shared * alone[0]) / (1.001 - np.square(shared))
            partners[likes.item(0)] = likes.item(1 + gains.argmax())
    return partners


def _likes(candidates: Candidates, effects: Ints, job: Job) -> list[Ints]:
    """For each effect, itself and the main effects that follow it closely, the closest first."""
    if not len(effects):
        return []
    columns = candidates.columns
    units = _units(columns, columns.starts[effects]).astype(float)
    runs = [_neighbours(columns, effect) for effect in effects.tolist()]
    if sum(run.stop - run.start for run in runs) < len(columns.owners):
        products = [columns.products_of_run(unit, run) for unit, run in zip(units, runs)]
    else:
        products = [row[run] for row, run in zip(columns.products(units, None, job)[0], runs)]
    is_main, likes = np.zeros(candidates.count, bool), []
    is_main[candidates.mains] = True
    for effect, run, row in zip(effects.tolist(), runs, products):
        sizes, owners = np.abs(row) / (columns.summary.spread[run] + 1e-300), columns.owners[run]
        close = np.flatnonzero((sizes > ALIKE) & is_main[owners] & (owners != effect))
        likes.append(np.append(effect, owners[close[np.argsort(-sizes[close], kind="stable")]]))
    return likes


def _neighbours(columns: Columns, effect: int) -> slice:
    """A run of columns that holds all those near an effect's marker. Without a map, every one."""
    genetic_map, marker = columns.panel.map, columns.variables.item(effect)
    if genetic_map is None or marker < 0:
        return slice(0, len(columns.owners))
    markers = genetic_map.groups[genetic_map.chromosomes[marker]]
    is_near = np.abs(genetic_map.positions[markers] - genetic_map.positions[marker]) <= REACH
    is_near |= np.abs(genetic_map.ranks[markers] - genetic_map.ranks[marker]) <= LEAST_NEIGHBOURS
    of_columns = columns.panel.owner[columns.panel_columns]
    own = np.flatnonzero(
        (of_columns >= markers[is_near].min()) & (of_columns <= markers[is_near].max())
    )
    return slice(own[0], own[-1] + 1) if len(own) else slice(0, len(columns.owners))
