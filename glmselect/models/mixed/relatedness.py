"""Quick tests of whether markers show relatives or ancestry, so that the unrelated need not pay."""

from dataclasses import replace

import numpy as np

from glmselect.arrays import Floats
from glmselect.genetics.kinship import Kinship
from glmselect.models.mixed.groups import Grouping
from glmselect.models.mixed.markers import Markers
from glmselect.numerics.irls import Regression
from glmselect.numerics.linear import inverse_root
from glmselect.numerics.sizes import BATCH, spans
from glmselect.numerics.whitening import indicators

#: Tests that are inflated less than this keep their error rate.
HARMLESS = 1.04
#: Standard errors by which distant markers must agree on who is alike.
CLEAR = 3.0
#: The markers that are sampled for the tests of pairs and of the response.
FOR_PAIRS, FOR_RESPONSE = 256, 2000


def may_be_inflated(gains: Floats, data: Regression) -> bool:
    """Whether the markers' score tests run high enough for relatives to matter, loci apart."""
    n, gains = len(data.y), gains[gains > 0]
    noise = data.base_fit.noise * n / max(n - len(data.base), 1)
    if not (len(gains) and noise):
        return False
    # Cut at 4, a chi-square has a mean of 0.9205, which grows by 0.7385 of its inflation.
    inflation = 1 + (np.minimum(gains / noise, 4).mean() - 0.9205) / 0.7385
    return bool(inflation + 2 / np.sqrt(len(gains)) > HARMLESS)


def show_relatedness(markers: Markers, data: Regression, copies: Grouping | None) -> bool:
    """Whether rows that are alike in one segment are alike in the others.

    Only then can one marker stand in for another that is not linked to it. What the base
    columns explain does not count, and nor do copies, which have a random effect of their own.
    """
    base, score = data.base, data.base_fit.score
    if copies is not None:
        firsts = np.unique(copies.labels, return_index=True)[1]
        markers = replace(markers, panel=markers.panel.subset(firsts))
        base, score = base[:, firsts], indicators(copies.labels) @ score
    if np.count_nonzero(markers.source.summary.spread[markers.columns]) < 4:
        return False
    base = inverse_root(base @ base.T) @ base
    if _is_clear(_agreement_on_pairs(markers.samples(FOR_PAIRS), base)):
        return True
    # Ancestry that is too faint for that test still matters if the response follows it.
    residuals = score - score @ base.T @ base
    known = np.vstack([base, residuals / (np.linalg.norm(residuals) + 1e-300)])
    samples = markers.samples(max(FOR_RESPONSE, len(residuals) // 2, len(markers.columns) // 10))
    predictions = np.array([_from_others(sample, residuals) for sample in samples])
    predictions -= predictions @ known.T @ known
    squares = np.square(predictions)
    return _is_clear(predictions @ predictions.T / np.sqrt(squares @ squares.T + 1e-300))


def _is_clear(scores: Floats) -> bool:
    """Given a z for each two segments. A few pairs may be linked after all, so none counts much."""
    scores = scores[np.triu_indices(len(scores), 1)]
    most = max(CLEAR, 1.5 * CLEAR / np.sqrt(len(scores)))
    return bool(np.clip(scores, -most, most).sum() > CLEAR * np.sqrt(len(scores)))


def _agreement_on_pairs(samples: list[Kinship], base: Floats) -> Floats:
    """The products of kinships off their diagonals, over their standard errors by chance."""
    z, base = np.vstack([sample.factor() for sample in samples]), base.astype(np.float32)
    z -= z @ base.T @ base
    sizes, n = [len(sample) for sample in samples], z.shape[1]
    starts = np.cumsum(sizes) - sizes
    wholes = np.add.reduceat(np.add.reduceat(np.square(z @ z.T, dtype=float), starts), starts, 1)
    diagonals = np.array([np.einsum("ij,ij->j", part, part) for part in np.split(z, starts[1:])])
    of_diagonals = np.float64(diagonals) @ diagonals.T
    own = np.maximum((wholes - of_diagonals).diagonal(), 1e-6 * n)
    return (wholes - of_diagonals * n / max(n - len(base), 1)) * n / np.sqrt(2 * np.outer(own, own))


def _from_others(kinship: Kinship, residuals: Floats) -> Floats:
    """Each row's sum of the other rows' residuals, weighted by its kinship with them."""
    source = kinship.source
    laid_out = source.to_layout(residuals[None] / max(np.abs(residuals).max(), 1e-300))[0]
    total = np.zeros(len(laid_out))
    for span in spans(len(kinship), len(laid_out), BATCH // 8, least=16):
        z = source.in_layout(kinship.markers[span], kinship.scales[span])
        total += z @ laid_out @ z - np.einsum("ij,ij->j", z, z) * laid_out
    return source.from_layout(total[None])[0]
