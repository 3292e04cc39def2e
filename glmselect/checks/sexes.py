"""Individuals whose calls on X do not fit their sex."""

import numpy as np

from glmselect.checks.calls import states_of
from glmselect.checks.findings import Finding, Findings
from glmselect.errors import counted
from glmselect.genetics.cross import Cross
from glmselect.genetics.crossovers import UNKNOWN
from glmselect.genetics.kinship import evenly
from glmselect.genetics.panel import Panel
from glmselect.genetics.sex_chromosomes import sex_column, two_sexes
from glmselect.numerics.excess import deviance, needed

#: From this share of impossible calls on X, it is the individual that is wrong, and not a call.
MANY = 0.15
MARKERS = 500
#: Beside a female's heterozygous calls: the most that a male has, and the fewest that a female has.
MALE, FEMALE = 0.4, 0.15
#: And it is this many median deviations from the middle of its sex.
APART = 5.0
CURE = "Check its record, and whether its sample was swapped."


def check_cross_sexes(findings: Findings, cross: Cross) -> None:
    if cross.contradictions is None or not cross.map.on_x.any():
        return
    calls = np.count_nonzero(cross.calls[cross.map.on_x], axis=0) + cross.contradictions
    for row in np.flatnonzero(cross.contradictions).tolist():
        count = int(cross.contradictions[row])
        is_many = count > 1 and count >= MANY * calls[row]
        message = (
            f"{counted(count, 'call')} of its {calls[row]} on X cannot occur with its sex and "
            f"cross direction, and {'is' if count == 1 else 'are'} not used. {CURE}"
        )
        findings.found.append(
            Finding("sex", findings.label(row), message, row if is_many else None)
        )


def check_snp_sexes(findings: Findings, panel: Panel) -> None:
    sexes = two_sexes(sex_column(findings.data.traits))
    if sexes is None or panel.map is None or not panel.map.on_x.any():
        return
    (male, female), markers = sexes, np.flatnonzero(panel.map.on_x)
    states = states_of(panel, markers[evenly(len(markers), MARKERS)])
    is_mixed, is_known = states == 1, states != UNKNOWN
    in_males, in_females = (
        is_mixed[:, sex].sum(axis=1) / np.maximum(is_known[:, sex].sum(axis=1), 1) for sex in sexes
    )
    is_single = in_males < in_females / 2  # elsewhere, Y has a copy too
    seen, if_female = is_mixed[is_single].sum(axis=0), in_females[is_single] @ is_known[is_single]
    # Linked SNPs are homozygous together, so twice the usual evidence is asked for that.
    is_wrong = female & (seen < FEMALE * if_female)
    is_wrong &= deviance(seen, if_female) > 2 * needed(len(seen))
    if_male = 0.02 * if_female
    is_wrong |= male & (seen > MALE * if_female) & (deviance(seen, if_male) > needed(len(seen)))
    # Inbreeding and imputed calls spread each sex out, and only what stands apart is an error.
    shares = seen / np.maximum(if_female, 1e-9)
    for sex in sexes:
        distances = np.abs(shares[sex] - np.median(shares[sex]))
        is_wrong[sex] &= distances > APART * np.median(distances)
    if (usual := np.median(shares[male])) > FEMALE:
        findings.notes.append(f"On X, males are {usual:.0%} as heterozygous as females.")
    for row in np.flatnonzero(is_wrong).tolist():
        findings.on_row(
            "sex",
            row,
            f"It is recorded as {'male' if male[row] else 'female'}, but is heterozygous at "
            f"{seen[row]} SNPs on X, where a female has about {if_female[row]:.0f}. {CURE}",
        )
    findings.draw("Heterozygous calls on X", ("Row", "SNPs"), seen, is_wrong)
