"""Naming the rows that a finding rests on, and those that a fit takes for errors."""

from collections.abc import Mapping
from typing import cast

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.contracts.family import Family
from glmselect.errors import listing
from glmselect.models.estimation import Estimation
from glmselect.models.outcome import Outcome
from glmselect.numerics.irls import SEARCH_TOLERANCE, Regression
from glmselect.numerics.linear import inverse_root, whiten

#: A finding rests on one or two rows if they give this share of its gain.
MOST_OF_IT = 0.75
#: No two rows can give so much in a column whose variance is spread over more rows than this.
WELL_SPREAD = 12
#: A row is named from this multiple of the mean leverage, if it moves an estimate so many errors.
FAR_OUT, MOVED = 8.0, 2


def wild_notes(outcome: Outcome, family: Family, eta: Floats) -> list[str]:
    if not family.redescending:
        return []
    wild = np.flatnonzero(family.wild_rows(outcome.y, eta))
    if not len(wild):
        return []
    return [
        f"The response is far from its fit in {_named(outcome, wild)}. Check for errors: such a "
        "value has almost no say in the tests and estimates."
    ]


def leverage_notes(estimation: Estimation, names: list[str]) -> list[str]:
    """On a row whose predictors lie far out, if the estimates would be others without it."""
    basis, state, outcome = estimation.basis.columns, estimation.state, estimation.outcome
    if estimation.mixed or outcome.counted or len(estimation.runaway) or len(basis) < 2:
        return []
    distances = np.einsum("ij,ij->j", basis, basis)
    row, size = int(distances.argmax()), len(basis)
    if distances[row] < FAR_OUT * size or not state.converged:
        return []
    root = inverse_root(estimation.information[:size, :size])
    own, to_coefficients = root @ basis[:, row], root @ estimation.transform
    left = 1 - state.weight[row] * own @ own
    changes = own @ to_coefficients * state.score[row] / max(left, 1e-9)
    errors = np.linalg.norm(to_coefficients, axis=0) * np.sqrt(state.noise)
    moves = (np.abs(changes) > MOVED * errors) & (left > 1e-6)
    moved = [name for name, does in zip(names, moves) if does and name != "Intercept"]
    return [
        f"The predictors of {_named(outcome, np.array([row]))} lie far out, and move the estimate "
        f"of {listing(moved)} by over {MOVED} standard errors. Check that row for errors."
    ] * bool(moved)


def resting_notes(
    outcome: Outcome, data: Regression, terms: Mapping[str, Floats], together: bool
) -> list[str]:
    """A note for each term whose gain, beside the others if `together`, is that of few rows."""
    notes: list[str] = []
    if outcome.counted:  # a row may be any number of observations
        return notes
    for name, own in terms.items():
        others = [terms[other] for other in terms if together and other != name]
        smaller = whiten(np.vstack([data.base[1:], *others])).columns
        z = own - own @ smaller.T @ smaller / own.shape[1]
        squares = np.square(z).sum(axis=0)
        if squares.sum() ** 2 >= WELL_SPREAD * (squares @ squares):
            continue
        larger = whiten(np.vstack([smaller[1:], own])).columns
        gains = _by_row(outcome, larger) - _by_row(outcome, smaller)
        most = np.argsort(-gains)[:2]
        enough = np.cumsum(gains[most]) >= MOST_OF_IT * gains.sum()
        if enough.any() and gains.sum() > 0:
            rows = _named(outcome, np.sort(most[: enough.argmax() + 1]))
            notes.append(f"The evidence for {name} rests on {rows}.")
    return notes


def _by_row(outcome: Outcome, columns: Floats) -> Floats:
    regression = outcome.regression(columns, tolerance=SEARCH_TOLERANCE)
    with np.errstate(all="ignore"):
        loglik = cast(Family, regression.family).evaluate(outcome.y, regression.base_fit.eta[None])
    return loglik[0][0] * outcome.weights


def _named(outcome: Outcome, places: Ints) -> str:
    """Rows are counted from 1 in the data as it was given, with any ID beside them."""
    ids = outcome.data.ids
    labels = dict.fromkeys(
        f"{outcome.rows[at] + 1}" + ("" if ids is None else f" ({ids[at]})")
        for at in places.tolist()
    )
    return f"{'rows' if len(labels) > 1 else 'row'} {listing(labels)}"
