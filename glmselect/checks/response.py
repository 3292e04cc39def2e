"""Columns beside the response: those that give it away, and those that a line does not fit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from glmselect.arrays import Floats, Ints
from glmselect.checks.columns import MOST_CATEGORIES, SAMPLE, report_category
from glmselect.checks.findings import Findings
from glmselect.models.leaks import LEAST_ROWS, response_copies, status_copies, telling_gaps
from glmselect.models.outcome import Outcome
from glmselect.numerics.excess import ALPHA
from glmselect.numerics.irls import Regression
from glmselect.numerics.linear import inverse_root, whiten

#: So many columns, those that go with the response the most, are fitted together.
MOST_COLUMNS = 30
#: From this correlation of ranks, a column is the response on another scale.
RESTATES = 0.995
#: A shape must explain this share of what the line leaves, or it matters to no analysis.
LEAST_SHARE = 0.002


def check_leaks(findings: Findings, outcome: Outcome) -> None:
    free = {name: c for name, c in outcome.data.traits.items() if name not in outcome.taken}
    name, cure = outcome.response.name, "The verbs leave it out, unless it is named."
    for leak in status_copies(outcome, free):
        findings.add("leak", leak, f"It restates the status. {cure}")
    for leak in response_copies(outcome, free):
        findings.add("leak", leak, f"It equals {name} in most rows. {cure}")
    for leak in telling_gaps(outcome, free):
        findings.add("leak", leak, f"Whether it is missing gives {name} away. {cure}")


def check_beside_response(
    findings: Findings, outcome: Outcome, names: Sequence[str], block: Floats, factors: Floats
) -> None:
    """`block` has the numeric columns in the outcome's rows, and `factors` any to allow for."""
    rows = np.arange(0, len(outcome.y), len(outcome.y) // (2 * SAMPLE) + 1)
    outcome = replace(outcome.shuffled(rows), rows=outcome.rows[rows])
    y = outcome.response.observed(outcome.y)
    if len(rows) < 20 or not np.ptp(outcome.y, axis=0).all():
        return
    kept = _leading(block[:, rows], y, min(MOST_COLUMNS, len(rows) // 5))
    columns = {names[place]: block[place, rows].astype(float) for place in kept.tolist()}
    for name in [name for name in columns if _restates(columns[name], y)]:
        del columns[name]
        findings.add(
            "leak",
            name,
            f"It tells {outcome.response.name} all but exactly. If it is made from that, or is "
            "known only afterwards, name it in `exclude`.",
        )
    filled = [np.where(np.isnan(x), np.nanmean(x), x) for x in columns.values()]
    factors = factors[: len(rows) // 5, rows]
    data = outcome.regression(whiten(np.vstack([factors, *filled])).columns, tolerance=0.01)
    if data.base_fit.converged:
        _check_shapes(findings, outcome, data, columns)
        _check_residuals(findings, outcome, data)


def _leading(block: Floats, y: Floats, most: int) -> Ints:
    """The columns that vary, and if they are many, those whose line or square follows y most."""
    varies = np.fmax.reduce(block, axis=1) > np.fmin.reduce(block, axis=1)
    if varies.sum() <= most:
        return np.flatnonzero(varies)
    x, scores, y = block.astype(np.float32), [], (_ranks(y) / len(y)).astype(np.float32)
    gaps = np.isnan(x)
    counts = np.maximum(len(y) - gaps.sum(axis=1, keepdims=True), 1).astype(np.float32)
    for _ in range(2):
        x[gaps] = 0
        x -= x.sum(axis=1, keepdims=True) / counts
        x[gaps] = 0
        x /= np.sqrt(np.einsum("ij,ij->i", x, x))[:, None] + 1e-30
        scores.append(np.abs(x @ y))
        np.square(x, out=x)
    return np.sort(np.argsort(-np.maximum(*scores) * varies, kind="stable")[:most])


def _ranks(values: Floats) -> Floats:
    """Less their mean, and with ties at their own."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts + len(values)) / 2)[places]


def _restates(x: Floats, y: Floats) -> bool:
    """For two outcomes, whether the column all but separates them."""
    x, y = x[~np.isnan(x)], y[~np.isnan(x)]
    if len(y) < 20 or not np.ptp(y) or abs(np.corrcoef(x, y)[0, 1]) < 0.3:
        return False
    ours, theirs, is_highest = _ranks(x), _ranks(y), y == y.max()
    if (is_highest | (y == y.min())).all():
        area = 0.5 + abs(ours[is_highest].mean() - ours[~is_highest].mean()) / len(y)
        return bool(
            min(is_highest.sum(), (~is_highest).sum()) >= 2 * LEAST_ROWS and area > RESTATES
        )
    return bool(abs(np.corrcoef(ours, theirs)[0, 1]) > RESTATES)


def _check_shapes(
    findings: Findings, outcome: Outcome, data: Regression, columns: dict[str, Floats]
) -> None:
    from scipy.special import chdtri

    fit, n = data.base_fit, len(data.y)
    weighted = data.base * fit.weight
    root = inverse_root(weighted @ data.base.T)
    basis, weighted, noise = root @ data.base, root @ weighted, data.noise(fit)
    noise *= n / max(n - len(basis), 1)
    if outcome.response.family.binary:
        noise = max(noise, 1.0)

    tests = max(len(columns), len(findings.data.names))

    def clear_gain(extra: Floats, less: int = 0, gain: float = 0.0) -> float:
        """The score statistic of further columns, less a `gain` of theirs; or 0 if it is slight."""
        extra = extra - extra @ weighted.T @ basis
        scores = extra @ fit.score
        variances = extra * fit.weight * noise @ extra.T, extra * fit.score**2 @ extra.T
        # The lesser of the two holds whether or not the family's variance does.
        statistic = min(np.square(inverse_root(each) @ scores).sum() for each in variances) - gain
        needed = chdtri(len(extra) - less, ALPHA / tests)
        return statistic * (statistic > max(needed, LEAST_SHARE * n))

    for name, x in columns.items():
        is_known = ~np.isnan(x)
        levels = np.unique(x[is_known])
        if len(levels) < 3:
            continue
        # One far value must not make a curve.
        inner = np.clip(
            x, *np.sort(x[is_known])[[is_known.sum() // 100, -1 - is_known.sum() // 100]]
        )
        square = np.where(is_known, np.square(inner - inner[is_known].mean()), 0.0)
        square[~is_known] = square[is_known].mean()
        curve = clear_gain(square[None] / (square.std() + 1e-300))
        is_few = 3 < len(levels) <= min(MOST_CATEGORIES / 2, n / 10) and not (levels % 1).any()
        if is_few and clear_gain((x == levels[2:, None]) * 1.0, 1, curve) > curve / 2:
            report_category(
                findings, name, levels, f"and {outcome.response.name} jumps between them"
            )
        elif curve:
            bend = "up" if (square - square @ weighted.T @ basis) @ fit.score > 0 else "down"
            findings.add(
                "curvature",
                name,
                f"Its effect on {outcome.response.name} curves {bend}. Pass `interactions=True` "
                f"to `select`, which then tries squares, or add I({name}**2) to a formula.",
            )
            _draw_residuals(findings, name, x[is_known], fit.score[is_known], fit.weight[is_known])


def _draw_residuals(
    findings: Findings, name: str, x: Floats, scores: Floats, weights: Floats
) -> None:
    bins = np.array_split(np.argsort(x, kind="stable"), int(np.clip(len(x) // 15, 3, 20)))
    means = np.array([(x[each].mean(), scores[each].sum() / weights[each].sum()) for each in bins])
    marked = np.ones(len(bins), bool)
    findings.draw(f"Curvature in {name}", (name, "Mean residual"), means[:, 1], marked, means[:, 0])


def _check_residuals(findings: Findings, outcome: Outcome, data: Regression) -> None:
    """Rows whose response is an ordinary value, but not for them. Ranks are free of its skew."""
    from scipy.special import ndtri

    y, name = outcome.y, outcome.response.name
    if y.ndim > 1 or len(np.unique(y)) < min(len(y) / 2, 100):
        return
    n, scores = len(y), ndtri(0.5 + _ranks(y) / len(y))
    free = n - len(data.base)
    residuals, on_own_scale = (each - data.base @ each @ data.base / n for each in (scores, y))
    is_out, limit = np.ones(n, bool), -ndtri(ALPHA / n) * (1 + 10 / free)
    for each in (residuals, on_own_scale):
        is_out &= np.abs(each) > limit * np.quantile(np.abs(each), 0.8) / 1.28 * np.sqrt(n / free)
    if is_out.any() and name not in findings.figures:
        where = findings.labels(outcome.rows[is_out])
        findings.add(
            "outlier",
            name,
            f"It is far from what the other columns foretell in {where}. Check for errors there.",
        )
        findings.draw(name, ("Fitted", name), y, is_out, y - on_own_scale)
