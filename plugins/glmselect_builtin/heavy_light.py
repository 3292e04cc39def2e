"""A penalty that is lighter for a pair among loci that the model already has.

The idea is that of Manichaikul, Moon, Sen, Yandell and Broman (2009), which R/qtl uses.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb, log

from glmselect.plugin import Candidate, Space, TermPenalty, option
from glmselect_builtin.penalties import bonferroni

PER_LOD = 2 * log(10)


@dataclass(frozen=True)
class HeavyLight(TermPenalty):
    """R/qtl's idea: among loci with main effects, the first pair of each connected set is light."""

    name = "heavy_light"

    alpha: float = option(0.05, "How often noise may be selected", above=0, below=1)
    main: float | None = option(None, "A main effect's threshold, in LOD", above=0)
    heavy: float | None = option(None, "A heavy pair's threshold, in LOD", above=0)
    light: float | None = option(None, "A light pair's threshold, in LOD", above=0)

    def cost_of(self, terms: Sequence[Candidate], space: Space) -> float:
        loci = {term.variables[0] for term in terms if len(term.variables) == 1}
        pairs = [term.variables for term in terms if len(term.variables) == 2]
        light = _count_connected_sets([pair for pair in pairs if loci.issuperset(pair)])
        share = self.alpha / 2 if space.pairs else self.alpha
        cost = (len(terms) - len(pairs)) * _threshold(self.main, share, space.mains)
        cost += (len(pairs) - light) * _threshold(self.heavy, share, space.pairs)
        cost += light * _threshold(self.light, share, comb(len(loci), 2))
        for term in terms:
            cost += (term.columns - 1) * log(space.n) - 2 * log(term.prior)
        return cost

    def addition_costs(
        self, terms: Sequence[Candidate], newcomers: Sequence[Candidate], space: Space
    ) -> list[float]:
        # Newcomers differ only in their size and in the variables that they share with the model.
        present = {variable for term in terms for variable in term.variables}
        known: dict[object, float] = {}
        costs = []
        for term in newcomers:
            kind = len(term.variables), term.columns, *present.intersection(term.variables)
            if kind not in known:
                known[kind] = self.cost_of([*terms, term._replace(prior=1.0)], space)
            costs.append(known[kind] - 2 * log(term.prior))
        return costs


def _threshold(lod: float | None, alpha: float, tests: int) -> float:
    return bonferroni(alpha, tests) if lod is None else lod * PER_LOD


def _count_connected_sets(pairs: list[tuple[str, ...]]) -> int:
    sets: list[set[str]] = []
    for pair in pairs:
        joined = set(pair).union(*(each for each in sets if each.intersection(pair)))
        sets = [*(each for each in sets if not each & joined), joined]
    return len(sets)
