"""What R's formulas mean in one way, and formulaic's would silently mean in another."""

import re

from glmselect.errors import InputError

QUOTED = re.compile(r"""`[^`]*`|"[^"]*"|'[^']*'""")
#: Each pattern, and what to write in its place.
CURES = {
    r"^\s*Surv\(": "has a survival time. Write it as 'time ~ a + b', and name the column of events "
    "with the option `status`",
    r"(?<![\w.])(strata|cluster|frailty)\(": "has strata or clusters, which formulas lack. Give "
    "clusters in the option `groups`",
    r"(?<![\w.])(as\.)?factor\(": "has R's factor(). Write C(x) in its place",
}


def refuse_other_dialects(formula: str) -> None:
    from formulaic.parser.algos.tokenize import tokenize

    for pattern, cure in CURES.items():
        if re.search(pattern, QUOTED.sub("x", formula)):
            raise InputError(f"The formula {formula!r} {cure}.")
    tokens = [(token.token, token.kind.value) for token in tokenize(formula) if token.kind]
    for place, (text, kind) in enumerate(tokens):
        if kind == "python" and "^" in QUOTED.sub("x", text):
            raise InputError(f"In the formula {formula!r}, write a power with ** and not with ^.")
        if kind == "operator" and text.startswith(("**", "^")) and _is_one_term(tokens[:place]):
            raise InputError(
                f"In the formula {formula!r}, a power of one term crosses it with itself, and adds "
                "nothing. For its square, write I(x**2)."
            )


def _is_one_term(before: list[tuple[str, str]]) -> bool:
    """Whether these tokens end in one term, and not in a sum in brackets or in all the columns."""
    depth = 0
    for text, kind in reversed(before):
        depth += (text == ")") - (text == "(")
        if text == "." or kind == "operator":
            return False
        if not depth:
            break
    return True
