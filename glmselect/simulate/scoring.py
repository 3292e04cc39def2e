"""How a list of findings compares with the truth."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from glmselect.data.dataset import Dataset
from glmselect.simulate.scenario import Place
from glmselect.terms import Effect, Term

#: The place of a main effect, or the two places of a pair.
Finding = tuple[Place, ...]


def findings_of(terms: Sequence[Term], data: Dataset) -> list[Finding]:
    """The places of these terms. Two effects of one marker are one finding."""
    panel, genetic_map = data.panel, data.map

    def place(effect: Effect) -> Place:
        if panel is None or genetic_map is None or effect.variable not in panel.index:
            return effect.variable, 0.0
        marker = panel.index[effect.variable]
        position = genetic_map.positions.item(marker) + effect.offset
        return genetic_map.chromosomes.item(marker), position

    distinct = {tuple((e.variable, e.offset) for e in term.effects): term for term in terms}
    return [tuple(map(place, term.effects)) for term in distinct.values()]


class Score(NamedTuple):
    #: For each true effect, whether it was found.
    found: list[bool]
    false_positives: int

    @property
    def power(self) -> float:
        return sum(self.found) / len(self.found) if self.found else float("nan")

    @property
    def fdr(self) -> float:
        return self.false_positives / max(self.false_positives + sum(self.found), 1)

    @property
    def mr(self) -> int:
        """The misclassification rate: false positives plus misses."""
        return self.false_positives + self.found.count(False)


def score(findings: Sequence[Finding], truth: Sequence[Finding], window: float) -> Score:
    """Credit each true effect at most once, to as many findings as possible. A repeat is false."""
    suits = [[t for t, effect in enumerate(truth) if _near(f, effect, window)] for f in findings]
    credited: dict[int, int] = {}

    def credit(finding: int, tried: set[int]) -> bool:
        for effect in suits[finding]:
            if effect not in tried:
                tried.add(effect)
                if effect not in credited or credit(credited[effect], tried):
                    credited[effect] = finding
                    return True
        return False

    for finding in range(len(findings)):
        credit(finding, set())
    return Score(
        [effect in credited for effect in range(len(truth))], len(findings) - len(credited)
    )


def _near(finding: Finding, effect: Finding, window: float) -> bool:
    if len(finding) != len(effect):
        return False
    (here, at), (there, at_other) = effect[0], effect[-1]
    for (a, x), (b, y) in ((finding[0], finding[-1]), (finding[-1], finding[0])):
        if a == here and b == there and max(abs(x - at), abs(y - at_other)) <= window + 1e-9:
            return True
    return False


def squared_error(
    estimates: Mapping[frozenset[str], float], truth: Mapping[frozenset[str], float]
) -> float:
    """Summed over exact columns, so a neighbour of the true marker counts twice."""
    terms = dict.fromkeys([*estimates, *truth])
    return sum((estimates.get(term, 0.0) - truth.get(term, 0.0)) ** 2 for term in terms)
