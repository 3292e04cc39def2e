"""Formulas, evaluated by formulaic on columns that have been checked first."""

import ast
import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from glmselect.arrays import Floats, Ints
from glmselect.candidates.columns import Columns, effect_of
from glmselect.candidates.design import TermDesign
from glmselect.candidates.dialects import refuse_other_dialects
from glmselect.data import values
from glmselect.data.dataset import Dataset
from glmselect.errors import InputError
from glmselect.terms import Effect, Term


def _categorical(column: Any, *arguments: Any, **options: Any) -> Any:
    """formulaic's C, with small whole numbers as levels that have no decimal point."""
    from formulaic.transforms import C

    if column.dtype.kind == "f" and ((column % 1 == 0) & (np.abs(column) < 1000)).all():
        column = column.astype(np.int64)
    return C(column, *arguments, **options)


CONTEXT: dict[str, Any] = {"offset": lambda column: column, "C": _categorical}
CONTEXT |= {"sqrt": np.sqrt, "abs": np.abs, "log1p": np.log1p}


@contextmanager
def _explained(formula: str) -> Iterator[None]:
    from formulaic.errors import DataMismatchWarning, FormulaicError

    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("error", DataMismatchWarning)
            yield
    except DataMismatchWarning as error:
        cause = str(error).partition(" They are")[0].partition("}")
        raise InputError(
            f"The data has a level that the model has not seen. {cause[0]}{cause[1]}"
        ) from None
    except InputError:
        raise
    except (FormulaicError, SyntaxError, ValueError, TypeError) as error:
        cause_line = str(error).splitlines()[0]
        if "`|`" in cause_line:
            cause_line = "give random intercepts in the option `groups`, and not as (1 | name)."
        raise InputError(f"The formula {formula!r} cannot be used: {cause_line}") from None


def _parse(formula: str, available: list[str]) -> Any:
    from formulaic import Formula

    return Formula.from_spec(formula, context={"__formulaic_variables_available__": available})


def _variables(side: Any, data: Dataset) -> list[str]:
    """The columns that one side of a formula uses. Refuses a name that is no column."""
    names = []
    for factor in dict.fromkeys(factor for term in side for factor in term.factors):
        if factor.eval_method.value == "lookup":
            names.append(factor.expr)
        elif factor.eval_method.value == "python":
            pieces = factor.expr.split("`")
            names += pieces[1::2]
            nodes = list(ast.walk(ast.parse("0".join(pieces[::2]), mode="eval")))
            names += [
                node.args[0].value
                for node in nodes
                if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Q" and node.args
                if isinstance(node.args[0], ast.Constant) and isinstance(node.args[0].value, str)
            ]
            others = {id(getattr(node, "func", None)) for node in nodes}
            names += [
                node.id
                for node in nodes
                if isinstance(node, ast.Name)
                and id(node) not in others
                and node.id not in ("np", "contr")
            ]
    for name in names:
        data.in_panel(name)
    return list(dict.fromkeys(names))


def _frame(
    formula: str, data: Dataset, effects: Collection[Effect], rows: Ints | slice = slice(None)
) -> Any:
    """Numbers are floats, as integers would overflow, but for flags that are joined by & or |."""
    import pandas as pd

    columns: dict[str, Any] = {}
    for effect in effects:
        series = data[effect.variable]
        if effect.coding == "factor":
            codes = values.level_numbers(series, effect.levels)[rows].astype(int)
            columns[effect.variable] = pd.Categorical.from_codes(
                codes, list(dict.fromkeys(effect.levels))
            )
        else:
            numbers = values.as_numbers(series)[rows]
            name = rf"`?\b{re.escape(effect.variable)}\b`?"
            is_joined = re.search(rf"{name}\s*[&|]|[&|]\s*{name}", formula)
            is_flag = is_joined and np.isin(numbers, (0, 1)).all()
            columns[effect.variable] = numbers.astype(np.int64) if is_flag else numbers
    return pd.DataFrame(columns, index=pd.RangeIndex(len(np.arange(data.n_rows)[rows])))


class Formula:
    """A formula, checked against the data but not yet evaluated."""

    def __init__(self, text: str, data: Dataset, excluded: Collection[str]) -> None:
        self.text, self._data = text, data
        ids = {name for name, column in data.traits.items() if values.labels_rows(column)}
        usable = [n for n in data.names if n not in excluded and n not in ids]
        with _explained(text):
            parsed = _parse(text, usable)
            refuse_other_dialects(text)
            self._left: Any = getattr(parsed, "lhs", ())
            self._right: Any = getattr(parsed, "rhs", ())
            if len(self._left) != 1 or isinstance(self._right, tuple):
                raise InputError(
                    f"The formula {text!r} needs one response, as in 'y ~ a + b'. "
                    "For events out of trials, use the option `trials`."
                )
            self.variables = _variables(self._right, data)
            if set(self._left) & set(self._right):
                raise InputError(f"The formula {text!r} has its response on both sides.")
            # An offset that is subtracted would vanish, and one in a product would swallow it.
            holders = [t for t in self._right if any(_is_offset(f.expr) for f in t.factors)]
            written = len(re.findall(r"(?<![\w.])offset\(", text))
            if written > len(holders) or any(len(t.factors) > 1 for t in holders):
                raise InputError(
                    f"In the formula {text!r}, an offset can only be added. "
                    "Put any arithmetic inside it, as in '+ offset(-z)'."
                )

    def response(self) -> str | pl.Series:
        """The response's column, or its values if it is an expression."""
        (term,) = self._left
        if term.factors[0].eval_method.value == "lookup" and len(term.factors) == 1:
            return str(term.factors[0].expr)
        with _explained(self.text):
            used = [self._data[name] for name in _variables(self._left, self._data)]
            rows = _complete(used, self._data.n_rows)
            frame = _frame(
                self.text, self._data, [effect_of(series, False) for series in used], rows
            )
            result = np.full(self._data.n_rows, np.nan)
            matrix = self._left.get_model_matrix(frame, context=CONTEXT, na_action="ignore")
            result[rows] = _finite(np.asarray(matrix, float).T[-1:], [str(term)], rows)[0]
        return pl.Series(str(term), result, nan_to_null=True)

    def design(
        self, data: Dataset, rows: Ints, categorical: Collection[str]
    ) -> tuple["FormulaDesign", Floats]:
        """The design and its columns in `data`, which holds these rows of the original."""
        effects = tuple(effect_of(data[name], name in categorical) for name in self.variables)
        with _explained(self.text):
            matrix = self._right.get_model_matrix(
                _frame(self.text, data, effects),
                context=CONTEXT,
                na_action="ignore",
                output="numpy",
            )
        spec = matrix.model_spec
        intercept = any(str(term) == "1" for term in spec.formula)
        in_panel = Columns.of(data, [name for name in self.variables if data.in_panel(name)], ())
        coded = [
            t
            for t in TermDesign.of_variables(in_panel).covariates
            if t.effects[0].coding == "additive"
        ]
        design = FormulaDesign(
            self.text, effects, spec, list(spec.column_names), intercept, tuple(coded)
        )
        columns = _finite(np.asarray(matrix, float).T, design.all_names, rows)
        if any(f.eval_method.value == "python" for term in self._right for f in term.factors):
            few = np.arange(min(3, data.n_rows - 1))
            with _explained(self.text):
                again = spec.get_model_matrix(
                    _frame(self.text, data, effects, few), context=CONTEXT
                )
            if not np.allclose(np.asarray(again, float).T, columns[:, few]):
                design = replace(design, by_row=False)
        return design, columns


def _complete(columns: list[pl.Series], n_rows: int) -> Ints:
    return np.flatnonzero(
        np.all([np.ones(n_rows, bool), *(c.is_not_null().to_numpy() for c in columns)], 0)
    )


def _finite(columns: Floats, names: list[str], rows: Ints) -> Floats:
    faults = np.argwhere(~np.isfinite(columns))
    if len(faults):
        column, row = faults[0]
        raise InputError(
            f"{names[column]} is {columns[column, row]} in row {rows[row] + 1}. "
            "Change the formula or that row."
        )
    return columns


@dataclass(frozen=True, eq=False)
class FormulaDesign:
    """A formula with what it learnt from the training data, such as levels and centres."""

    formula: str
    effects: tuple[Effect, ...]
    spec: Any = field(repr=False)
    all_names: list[str] = field()
    intercept: bool = field()
    #: The variables that are markers, whose alleles must be realigned in new data.
    markers: tuple[Term, ...] = ()
    #: Whether each row's columns follow from that row alone.
    by_row: bool = True

    @property
    def names(self) -> list[str]:
        return [name for name in self.all_names[self.intercept :] if not _is_offset(name)]

    @property
    def variables(self) -> list[str]:
        return [effect.variable for effect in self.effects]

    def split(self, matrix: Floats) -> tuple[Floats, Floats | float]:
        """The columns to fit, and the sum of the offset terms."""
        offsets = np.array([_is_offset(name) for name in self.all_names], bool)
        return matrix[~offsets][self.intercept :], matrix[offsets].sum(axis=0)

    def evaluate(self, data: Dataset) -> tuple[Floats, Floats | float]:
        data.require(self.variables)
        if not self.by_row:
            raise InputError(
                f"The formula {self.formula!r} summarises a column, which new data would change. "
                "Use center() or scale(), or make that a column first."
            )
        if markers := tuple(term for term in self.markers if data.in_panel(term.variables[0])):
            aligned = TermDesign(markers, (), ()).evaluate(data)[0]
            columns = [
                pl.Series(t.variables[0], x, nan_to_null=True) for t, x in zip(markers, aligned)
            ]
            data = replace(data, table=pl.DataFrame([*data.traits.values(), *columns]))
        rows = _complete([data[effect.variable] for effect in self.effects], data.n_rows)
        matrix = np.full((len(self.all_names), data.n_rows), np.nan)
        with _explained(self.formula):
            known = self.spec.get_model_matrix(
                _frame(self.formula, data, self.effects, rows), context=CONTEXT
            )
        if list(known.model_spec.column_names) != self.all_names:
            raise InputError(f"The formula {self.formula!r} gives other columns on the new data.")
        matrix[:, rows] = _finite(np.asarray(known, float).T, self.all_names, rows)
        return self.split(matrix)


def _is_offset(name: str) -> bool:
    return name.startswith("offset(")
