"""Individuals whose genotypes are all but the same."""

from math import log

import numpy as np
from numpy.typing import NDArray

from glmselect.arrays import Floats, Ints
from glmselect.checks.calls import on_autosomes, states_of
from glmselect.checks.findings import Finding, Findings
from glmselect.genetics.cross import Cross
from glmselect.genetics.crossovers import UNKNOWN, States
from glmselect.genetics.genetic_map import recombination
from glmselect.genetics.kinship import evenly
from glmselect.genetics.panel import Panel
from glmselect.numerics.excess import ALPHA
from glmselect.numerics.jit import kernel, small_kernel

Words = NDArray[np.uint64]

MARKERS, LEAST_SHARED = 512, 20
#: Beside the share of calls at which two individuals usually differ: that of duplicates, and that
#: of near matches, which chance would give more of.
SAME, NEAR = 0.08, 0.35
#: The share of calls at which two samples of one individual differ.
ERRORS = 0.02
#: Up to so many individuals, all pairs are compared. More are sorted by each of several runs of
#: calls, and each is compared with the next few.
ALL_PAIRS, RUN, NEXT = 3000, 32, 30
MOST_PAIRS = 100_000
CANNOT_TELL = "The markers cover too little to tell duplicates from chance matches."


def check_duplicates(findings: Findings, panel: Panel) -> None:
    markers = _telling_markers(panel)
    states, n = states_of(panel, markers), panel.n_rows
    counts = np.array([np.count_nonzero(states == state, axis=1) for state in range(3)])
    differing = 1 - np.square(counts / np.maximum(counts.sum(axis=0), 1)).sum(axis=0)
    if len(markers) < LEAST_SHARED or not (usual := float(differing @ counts.sum(axis=0))):
        return
    usual /= counts.sum()
    is_cross, least = isinstance(panel, Cross), log(n * n / 2 / ALPHA)
    linkage = _linkage(panel, markers) if isinstance(panel, Cross) else np.zeros(len(markers))
    alike = np.zeros(len(markers), np.uint8)
    if _evidence(alike, alike, differing, linkage) < least:
        return findings.notes.append(CANNOT_TELL)
    pairs = _near_pairs(states, (SAME if is_cross else NEAR) * usual)
    is_same = pairs[:, 3] <= SAME * usual * pairs[:, 2]
    if (~is_same).sum() > max(is_same.sum(), n / 10):  # as when SNPs are all of one region
        return findings.notes.append(CANNOT_TELL)
    is_marked, dropped = np.zeros(len(pairs), bool), set[int]()
    typed = (states != UNKNOWN).sum(axis=0)
    for place in np.flatnonzero(is_same).tolist():
        first, second, shared, different = pairs[place].tolist()
        if {first, second} <= dropped:
            continue
        evidence = _evidence(states[:, first], states[:, second], differing, linkage)
        if evidence > least:
            is_marked[place], worse = True, first if typed[first] < typed[second] else second
            dropped.add(worse)
            subject = f"{findings.label(first)} and {findings.label(second)}"
            message = (
                f"They agree at {shared - different:,} of the {shared:,} markers compared. Unless "
                "they are twins or replicates, one has the other's sample: drop one, or both."
            )
            findings.found.append(Finding("duplicate", subject, message, row=worse))
    if is_marked.any():
        others = _near_pairs(states[:, evenly(n, 60)], 1.0)
        shown = np.vstack([others[others[:, 3] > SAME * usual * others[:, 2]], pairs[is_marked]])
        marked = np.arange(len(shown)) >= len(shown) - is_marked.sum()
        axes = "Markers compared", "Share that agree"
        findings.draw(
            "Pairs of individuals", axes, 1 - shown[:, 3] / shown[:, 2], marked, shown[:, 2]
        )


def _telling_markers(panel: Panel) -> Ints:
    """Some that vary much, spread along the genome and in its order."""
    is_telling = on_autosomes(panel)
    if not isinstance(panel, Cross):
        spread = panel.source.summary.spread
        is_telling = is_telling & (spread > 0.6 * np.quantile(spread, 0.99))
    markers = np.flatnonzero(is_telling)
    markers = markers[evenly(len(markers), MARKERS)]
    return markers[np.argsort(panel.map.ranks[markers])] if isinstance(panel, Cross) else markers


def _linkage(cross: Cross, markers: Ints) -> Floats:
    """How far a match at each marker follows from a match at the one before, as a correlation."""
    genetic_map = cross.map
    gaps = np.abs(np.diff(genetic_map.positions[markers], prepend=0.0))
    is_linked = np.diff(genetic_map.numbers[markers], prepend=-1) == 0
    return np.square(1 - 2 * recombination(gaps, cross.design)) * is_linked


def _evidence(first: States, second: States, differing: Floats, linkage: Floats) -> float:
    """The log of the likelihood ratio for one individual, over two whose matches come in runs."""
    shared = np.flatnonzero((first != UNKNOWN) & (second != UNKNOWN))
    differs = first[shared] != second[shared]
    carried = np.exp(np.diff(np.cumsum(np.log(linkage + 1e-30))[shared], prepend=0.0))
    carried[0] = 0.0
    chances = carried * np.append(False, differs[:-1]) + (1 - carried) * differing[shared]
    # Errors happen to two individuals too, and can only add to their differences.
    chances = np.maximum(chances, ERRORS * (carried > 0.5)).clip(1e-3, 1 - ERRORS)
    error = np.minimum(ERRORS, chances)
    return float(np.log(np.where(differs, error / chances, (1 - error) / (1 - chances))).sum())


def _near_pairs(states: States, most: float) -> Ints:
    """Pairs that differ at no larger a share: their rows, shared markers and differences."""
    count, n = states.shape
    padded = np.full((n, -(-count // 64) * 64), UNKNOWN, np.uint8)
    padded[:, :count] = states.T
    planes = (padded != UNKNOWN, padded & 1, padded >> 1)
    known, low, high = (np.packbits(plane, axis=1).view(np.uint64) for plane in planes)
    orders, width = [np.arange(n)], n
    if n > ALL_PAIRS:
        keys = low.view(np.uint32).astype(np.uint64) << np.uint64(RUN) | high.view(np.uint32)
        orders, width = list(np.argsort(keys.T[: -(-count // RUN)], axis=1)), NEXT
    found = []
    for order in orders:
        out = np.empty((MOST_PAIRS, 4), np.int64)
        out = out[: _compare(known[order], low[order], high[order], width, most, out)]
        out[:, :2] = np.sort(order[out[:, :2]], axis=1)
        found.append(out)
    return found[0] if len(found) == 1 else np.unique(np.vstack(found), axis=0)


@small_kernel
def _bits(word: np.uint64) -> int:
    count = 0
    while word:  # the compiler makes one instruction of this
        word &= word - np.uint64(1)
        count += 1
    return count


@kernel
def _compare(known: Words, low: Words, high: Words, width: int, most: float, out: Ints) -> int:
    count, (n, words) = 0, known.shape
    for first in range(n):
        for second in range(first + 1, min(first + 1 + width, n)):
            shared = different = 0
            for word in range(words):
                both = known[first, word] & known[second, word]
                unlike = (low[first, word] ^ low[second, word]) | (
                    high[first, word] ^ high[second, word]
                )
                shared, different = shared + _bits(both), different + _bits(both & unlike)
                if different > most * shared + 12:  # no duplicate, whatever the other calls say
                    break
            if shared >= LEAST_SHARED and different <= most * shared and count < len(out):
                out[count, 0], out[count, 1], out[count, 2], out[count, 3] = (
                    first,
                    second,
                    shared,
                    different,
                )
                count += 1
    return count
