"""From a term's name back to its number."""

import numpy as np

from glmselect.candidates.space import Candidates
from glmselect.errors import InputError, unknown
from glmselect.terms import Term


def find_term(candidates: Candidates, term: str | Term | tuple[str, ...]) -> int:
    """The candidate named 'a', 'a^2', 'a:b' or ('a', 'b'). A tied copy stands for its original."""
    names = candidates.columns.effect_names()
    known = {name: candidates.originals.get(number, number) for number, name in enumerate(names)}
    columns = candidates.columns
    # The name of any one column of a whole locus stands for that locus.
    for locus in np.flatnonzero(columns.widths[: columns.panel_effects] > 1).tolist():
        known |= dict.fromkeys(columns.bare_effect(locus).column_names, known[names[locus]])
    if isinstance(term, str):  # a name may itself hold colons
        cuts = [(term[:at], term[at + 1 :]) for at, letter in enumerate(term) if letter == ":"]
        cuts += [(term[:-2], term[:-2])] if term.endswith("^2") else []
        readings = [parts for parts in [(term,), *cuts] if set(parts) <= known.keys()]
        parts: tuple[str, ...] = readings[0] if readings else tuple(term.split(":"))
    else:
        parts = tuple(map(str, term.effects if isinstance(term, Term) else term))
    for part in parts:
        if part not in known:
            raise unknown("candidate", part, known)
    first, *rest = (np.array(known[part]) for part in parts)
    if not rest and first in candidates.mains:
        return int(first)
    if len(rest) == 1 and candidates.can_pair(first, rest[0]):
        return int(candidates.pair(first, rest[0]))
    raise InputError(
        f"{':'.join(parts)} was not a candidate. It may be constant or a covariate; "
        "a pair needs interactions=True."
    )
