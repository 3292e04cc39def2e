"""Any panel's calls as small numbers, and the checks of how often each one occurs."""

import numpy as np

from glmselect.arrays import Flags, Floats, Ints
from glmselect.checks.findings import Findings
from glmselect.genetics.cross import Cross
from glmselect.genetics.crossovers import OF_MASKS, UNKNOWN, States
from glmselect.genetics.kinship import evenly
from glmselect.genetics.panel import Panel
from glmselect.numerics.excess import deviance, inflation_of, is_excessive, needed
from glmselect.numerics.jit import kernel

#: A rate of missing calls is high if it passes the usual one by this much.
MORE_MISSING = 0.05
#: A smaller change in the share of heterozygotes matters to no analysis.
LEAST_DEPARTURE = 0.1


def states_of(panel: Panel, markers: Ints | slice) -> States:
    """Markers x individuals of 0, 1, 2 or `UNKNOWN`."""
    if isinstance(panel, Cross):
        return OF_MASKS.take(panel.calls[markers])
    copies = panel.source.take(np.arange(len(panel.names))[markers]) - panel.source.lowest
    return np.fmin(np.rint(copies), UNKNOWN).astype(np.uint8)


def holds_calls(panel: Panel) -> bool:
    """An array holds calls too, if it has a map and nothing but 0, 1 and 2."""
    if panel.holds_calls or panel.map is None:
        return panel.holds_calls
    values = panel.source.take(evenly(len(panel.names), 50))
    return bool((np.isin(values, (0, 1, 2)) | np.isnan(values)).all())


def on_autosomes(panel: Panel) -> Flags:
    return np.ones(len(panel.names), bool) if panel.map is None else panel.map.on_autosome


def check_cross(findings: Findings, cross: Cross) -> None:
    counts, gaps = np.zeros((len(cross.names), 8), np.int64), np.zeros(cross.n_rows, np.int64)
    _count_masks(np.ascontiguousarray(cross.calls), counts, gaps)
    _check_gaps(findings, cross, counts[:, 0], gaps)
    _check_segregation(findings, cross, counts)


@kernel
def _count_masks(calls: States, counts: Ints, gaps: Ints) -> None:
    for marker in range(len(calls)):
        for row in range(calls.shape[1]):
            counts[marker, calls[marker, row]] += 1
            gaps[row] += calls[marker, row] == 0


def check_snps(findings: Findings, panel: Panel) -> None:
    summary = panel.source.summary
    _check_gaps(findings, panel, summary.missing, summary.missing_by_row)
    if getattr(panel, "has_doses", False):
        return findings.notes.append("Doses are not tested for Hardy-Weinberg proportions.")
    called, mean = panel.n_rows - summary.missing, summary.mean - panel.source.lowest
    # The sum of the calls and that of their squares give all three counts.
    total, squares = called * mean, summary.spread**2 + called * mean**2
    ones, twos = np.round(2 * total - squares), np.round((squares - total) / 2)
    _check_equilibrium(findings, panel, np.array([called - ones - twos, ones, twos]))


def _check_gaps(findings: Findings, panel: Panel, by_marker: Ints, by_row: Ints) -> None:
    count, n = len(panel.names), panel.n_rows
    is_high = _is_high(by_marker, n)
    if not isinstance(panel, Cross):  # one sex has no calls on Y
        is_high &= ~panel.sex_linked | (panel.map is not None and panel.map.on_x)
    for marker in np.flatnonzero(is_high).tolist():
        cure = "Drop it, unless it was typed in some individuals on purpose."
        share = by_marker[marker] / n
        findings.on_marker(
            "missing", panel.names[marker], f"It lacks {share:.0%} of its calls. {cure}"
        )
    findings.draw("Missing calls by marker", ("Marker", "Share missing"), by_marker / n, is_high)
    is_high = _is_high(by_row, count)
    for row in np.flatnonzero(is_high).tolist():
        cure = "Drop it if its sample is poor, but not if it was typed less on purpose."
        findings.on_row("missing", row, f"It lacks {by_row[row] / count:.0%} of its calls. {cure}")
    findings.draw("Missing calls by individual", ("Row", "Share missing"), by_row / count, is_high)
    if (share := by_row.mean() / count) > 2 * MORE_MISSING:
        findings.notes.append(f"{share:.0%} of all calls are missing.")


def _is_high(gaps: Ints, calls: int) -> Flags:
    usual = max(float(np.median(gaps)), min(float(gaps.mean()), 1.0))
    return (gaps > usual + MORE_MISSING * calls) & is_excessive(gaps, np.full(len(gaps), usual))


def _check_segregation(findings: Findings, cross: Cross, counts: Ints) -> None:
    observed, on_x = counts[:, [1, 2, 4]].astype(float), cross.map.on_x
    has_three = (cross.design == "f2") & ~on_x
    shares = np.where(has_three[:, None], [0.25, 0.5, 0.25], [0.5, 0.5, 0.0])
    # Beside calls of "not AA", AA is called more often than the others, so those are pooled.
    for mask, other, pooled in ((6, 3, 2), (3, 6, 0)):
        markers = has_three & (counts[:, mask] > 0) & (counts[:, other] == 0)
        observed[markers, 1] += observed[markers, pooled] + counts[markers, mask]
        observed[markers, pooled], shares[markers, pooled], shares[markers, 1] = 0.0, 0.0, 0.75
    expected = shares * observed.sum(axis=1, keepdims=True)
    evidence = deviance(observed, expected).sum(axis=1) * ~(on_x & (cross.design == "risib"))
    is_distorted = evidence > needed(len(evidence))
    for marker in np.flatnonzero(is_distorted).tolist():
        cells = shares[marker] > 0
        seen, due = (":".join(f"{c:.0f}" for c in x[marker, cells]) for x in (observed, expected))
        findings.on_marker(
            "distortion",
            cross.names[marker],
            f"Its genotypes are {seen}, where {due} are expected. Drop it if its neighbours are "
            "not distorted too, as its calls are then likely wrong.",
        )
    findings.draw("Segregation distortion", ("Marker", "Chi-square"), evidence, is_distorted)


def _check_equilibrium(findings: Findings, panel: Panel, observed: Floats) -> None:
    """Inbreeding and ancestry cost every SNP heterozygotes, so each is judged beside the rest."""
    called = observed.sum(axis=0)
    frequency = (observed[1] + 2 * observed[2]) / np.maximum(2 * called, 1)
    if_outbred = 2 * frequency * (1 - frequency) * called
    is_tested = on_autosomes(panel) & (if_outbred > 0)
    if not is_tested.any():
        return
    kept = observed[1] / np.maximum(if_outbred, 1e-9)
    is_common = is_tested & (if_outbred >= np.median(if_outbred[is_tested]))
    usual = float(np.clip(np.median(kept[is_common]), 0.01, 1.0))
    mixed = usual * if_outbred
    expected = np.array(
        [called * (1 - frequency) - mixed / 2, mixed, called * frequency - mixed / 2]
    )
    evidence = deviance(observed, expected).sum(axis=0) * is_tested
    inflation = inflation_of(evidence[is_common])
    departs = evidence > inflation * needed(int(is_tested.sum()))
    departs &= np.abs(kept - usual) > LEAST_DEPARTURE
    for snp in np.flatnonzero(departs).tolist():
        findings.on_marker(
            "hardy_weinberg",
            panel.names[snp],
            f"It has {observed[1, snp]:,.0f} heterozygotes, where Hardy-Weinberg proportions give "
            f"{mixed[snp]:,.0f}. Drop it, unless ancestry or the choice of cases explains that.",
        )
    findings.draw(
        "Hardy-Weinberg",
        ("Allele frequency", "Share heterozygous"),
        observed[1] / np.maximum(called, 1),
        departs,
        frequency,
    )
    if usual < 0.8:
        findings.notes.append(
            f"SNPs have {1 - usual:.0%} fewer heterozygotes than random mating gives, as in inbred "
            "lines or a mixture of populations. The Hardy-Weinberg test allows for that."
        )
