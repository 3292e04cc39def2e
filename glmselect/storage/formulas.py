"""A formula's design as plain values. Loading one must not run code that a file brings."""

import ast
from typing import Any

import numpy as np

from glmselect.candidates.formula import CONTEXT, FormulaDesign
from glmselect.errors import InputError

NUMPY = {name for name, value in vars(np).items() if isinstance(value, np.ufunc)} | {
    "where",
    "clip",
    "round",
    "pi",
    "e",
}
CONTRASTS = {"treatment", "SAS", "sum", "helmert", "diff", "poly"}
TRANSFORMS = {"C", "I", "Q", "bs", "cc", "cr", "cs", "center", "scale", "standardize", "poly"}
TRANSFORMS |= {"log", "log2", "log10", "exp", "exp2", "exp10", "Treatment", "Sum", *CONTEXT}
ARITHMETIC = (
    *(ast.Expression, ast.Constant, ast.Name, ast.Load, ast.List, ast.Tuple, ast.keyword),
    *(ast.BinOp, ast.UnaryOp, ast.Compare, ast.operator, ast.unaryop, ast.cmpop),
)


def _check(expression: str) -> None:
    """Allow arithmetic on columns, and calls of known transforms. Nothing else is ever run."""
    pieces = expression.split("`")
    quoted = any(set(name) & set("'\"\\#") for name in pieces[1::2]) and any(
        set(code) & set("'\"#") for code in pieces[::2]
    )
    nodes = ast.walk(ast.parse("x".join(pieces[::2]), mode="eval"))
    if quoted or len(pieces) % 2 == 0 or not all(map(_is_plain, nodes)):
        raise InputError(
            f"A saved formula may hold only arithmetic and the usual transforms, and "
            f"{expression!r} does not. Make that a column of the data, and fit again."
        )


def _is_plain(node: ast.AST) -> bool:
    if isinstance(node, ast.Attribute):
        known = {"np": NUMPY, "contr": CONTRASTS}.get(getattr(node.value, "id", ""), set())
        return node.attr in known
    if isinstance(node, ast.Call):
        return isinstance(node.func, ast.Attribute) or getattr(node.func, "id", "") in TRANSFORMS
    return isinstance(node, ARITHMETIC)


def formula_fields(design: FormulaDesign) -> dict[str, Any]:
    spec = design.spec
    terms = [[(f.expr, f.eval_method.value) for f in term.factors] for term in spec.formula]
    for expression, method in (factor for term in terms for factor in term):
        if method == "python":
            _check(expression)
    return {
        "formula": design.formula,
        "effects": design.effects,
        "terms": terms,
        "transforms": spec.transform_state,
        "levels": {
            expression: list(state["categories"])
            for expression, (_, state) in spec.encoder_state.items()
            if "categories" in state
        },
        "columns": design.all_names,
        "markers": design.markers,
    }


def formula_design(
    formula: str, effects: Any, terms: Any, transforms: Any, levels: Any, columns: Any, markers: Any
) -> FormulaDesign:
    from formulaic import ModelSpec, SimpleFormula
    from formulaic.parser.types import Factor, Term

    for expression, method in (factor for term in terms for factor in term):
        if method != "lookup":
            _check(expression)
    parsed = [Term([Factor(text, eval_method=method) for text, method in term]) for term in terms]
    encoders = {k: (Factor.Kind.CATEGORICAL, {"categories": list(v)}) for k, v in levels.items()}
    spec = ModelSpec(
        SimpleFormula(parsed, _ordering="none"),
        na_action="ignore",
        output="numpy",
        transform_state=transforms,
        encoder_state=encoders,
    )
    intercept = any(str(term) == "1" for term in parsed)
    return FormulaDesign(formula, effects, spec, list(columns), intercept, markers)
