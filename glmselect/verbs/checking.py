"""The verb `check`."""

from typing import Any, Unpack

import numpy as np
import polars as pl

from glmselect.arrays import Floats
from glmselect.candidates.choosing import Names, choose_effects, column_names
from glmselect.candidates.columns import encode
from glmselect.checks import calls, columns, sexes
from glmselect.checks.crossovers import check_crossovers
from glmselect.checks.duplicates import check_duplicates
from glmselect.checks.findings import Finding, Findings
from glmselect.checks.response import check_beside_response, check_leaks
from glmselect.data import values
from glmselect.data.dataset import Dataset
from glmselect.data.repairs import suspect_columns
from glmselect.errors import counted
from glmselect.genetics.cross import Cross
from glmselect.genetics.panel import Panel
from glmselect.host.loading import as_given
from glmselect.job import Job
from glmselect.models.outcome import Outcome, Roles, read_outcome
from glmselect.numerics.sizes import BATCH, spans
from glmselect.progress import ProgressOption
from glmselect.results.check import KINDS, Check

SCHEMA = dict(zip(Finding._fields, (pl.String, pl.String, pl.String, pl.Int64, pl.String)))


def check(
    data: Any,
    response: Any = None,
    *,
    covariates: Names = None,
    exclude: Names = None,
    categorical: Names = None,
    n_jobs: int | None = None,
    progress: ProgressOption = None,
    **roles: Unpack[Roles],
) -> Check:
    """Look for errors in the data, before it is analysed.

    Args:
        data: A Dataset, a path, a polars or pandas frame, or a 2-D array.
        response: A column name or a vector. With one, leaks and curvature are sought too.
        covariates: Beside genotypes, the traits to check with the response.
        exclude: Columns of a table that need no check.
        categorical: Numeric columns that are factors.
        n_jobs: The number of threads for a pass over SNPs. By default, every core.
        progress: True or False for a bar, or a function of (stage, done, total).
        roles: `family`, `event`, `status`, `levels`, `offset`, `weights`, `frequencies`, `trials`.
    """
    if unexpected := sorted(roles.keys() - Roles.__annotations__.keys()):
        raise TypeError(f"unexpected keyword argument {unexpected[0]!r}")
    given = as_given(data)
    findings, clean = Findings(given), given.without_codes
    panel, names = clean.panel, list(given.traits)
    named = column_names(given, covariates, "covariates")
    outcome = None if response is None else read_outcome(clean, response, by_counts=True, **roles)
    findings.response = outcome.response.name if outcome else ""
    if panel is not None and calls.holds_calls(panel):
        with Job(progress, n_jobs) as job:
            _check_genotypes(findings, panel, job)
    if outcome and panel is not None and panel.map is not None:  # its other traits have no role
        names = [n for n in names if n in (*named, *outcome.taken) or values.is_identifier(n)]
    left_out = column_names(given, exclude, "exclude")
    factors = column_names(given, categorical, "categorical")
    _check_table(findings, [name for name in names if name not in left_out], factors, outcome)
    if outcome and not isinstance(response, str) and outcome.y.ndim == 1:
        own = np.full(given.n_rows, np.nan)
        own[outcome.rows] = outcome.y
        columns.check_numbers(findings, [outcome.response.name], own[None], 1)
    order = list(KINDS)
    found = sorted(findings.found, key=lambda finding: order.index(finding.kind))
    title = f"Check of {counted(given.n_rows, 'row')}"
    title += f", for {outcome.response.name}" if outcome else ""
    table = pl.DataFrame(found, SCHEMA, orient="row")
    return Check(table, title, given.n_rows, findings.figures, (*given.notes, *findings.notes))


def _check_genotypes(findings: Findings, panel: Panel, job: Job) -> None:
    if isinstance(panel, Cross):
        check_duplicates(findings, panel)
        sexes.check_cross_sexes(findings, panel)
        check_crossovers(findings, panel)
        calls.check_cross(findings, panel)
    else:
        panel.source.summarise(job)
        check_duplicates(findings, panel)
        sexes.check_snp_sexes(findings, panel)
        calls.check_snps(findings, panel)


def _check_table(
    findings: Findings, names: list[str], factors: list[str], outcome: Outcome | None
) -> None:
    given, clean = findings.data, findings.data.without_codes
    ids = [n for n in names if values.labels_rows(given[n]) or n == getattr(given.ids, "name", 0)]
    columns.check_ids(findings, [given[name] for name in ids])
    names = [name for name in names if name not in ids]
    uncoded = {name: columns.check_codes(findings, given[name]) for name in names}
    numeric = [name for name in names if clean[name].dtype.is_numeric() and name not in factors]
    block = np.array([uncoded[name].to_numpy() for name in numeric], float).reshape(
        -1, given.n_rows
    )
    if (panel := clean.panel) and not calls.holds_calls(panel) and not panel.source.sparse:
        for name in suspect_columns(given):
            columns.check_codes(findings, given[name])
        more = panel.source.take(np.arange(len(panel.names)))
        block, numeric = np.vstack([block, more]) if numeric else more, [*numeric, *panel.names]
    if block.dtype.kind != "f" or np.isinf(block).any():
        block = _without_infinities(findings, numeric, block)
    for span in spans(len(block), given.n_rows, BATCH):
        columns.check_numbers(findings, numeric[span], block[span], len(block))
    if outcome is None:
        return
    if given.map is None:
        check_leaks(findings, outcome)
    taken = {*outcome.taken, *(each.subject for each in findings.found if each.kind == "leak")}
    free = [place for place, name in enumerate(numeric) if name not in taken]
    block = block if len(free) == len(block) else block[free]
    block = block if len(outcome.rows) == given.n_rows else block[:, outcome.rows]
    others = [name for name in names if name not in taken and name not in numeric]
    dummies = _factor_columns(outcome.data, others, factors)
    check_beside_response(findings, outcome, [numeric[at] for at in free], block, dummies)


def _without_infinities(findings: Findings, names: list[str], block: Floats) -> Floats:
    is_infinite = np.isinf(block)
    for place in np.flatnonzero(is_infinite.any(axis=1)).tolist():
        where = findings.labels(np.flatnonzero(is_infinite[place]))
        findings.add("outlier", names[place], f"It is infinite in {where}. Mark that as missing.")
    return np.where(is_infinite, np.nan, block)


def _factor_columns(data: Dataset, names: list[str], factors: list[str]) -> Floats:
    """The levels of those that a verb would use, so that their effects do not pass for curves."""
    usable = [data[name] for name in names if not values.looks_numeric(data[name])]
    usable = [c for c in usable if not (c.dtype.is_nested() or c.dtype.is_object())]
    table = Dataset(pl.DataFrame(usable))
    effects = choose_effects(table, None, set(), factors)[1]
    encoded = [encode(table[effect.variable], effect) for effect in effects if effect.width < 20]
    return np.nan_to_num(np.vstack([np.empty((0, data.n_rows)), *encoded]))
