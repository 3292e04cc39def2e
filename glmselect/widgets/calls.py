"""A call of the library that can be both made and written out, so that the two always agree."""

from dataclasses import dataclass, field
from typing import Any

import glmselect


@dataclass(frozen=True, eq=False)
class Named:
    """A value, and the code that stands for it."""

    value: Any
    code: str

    def __repr__(self) -> str:
        return self.code


@dataclass(frozen=True)
class Call:
    """A function of the package, such as "simulate.F2". Arguments are literals, Named or Calls."""

    function: str
    arguments: tuple[Any, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)

    def __call__(self, **more: Any) -> Any:
        function: Any = glmselect
        for name in self.function.split("."):
            function = getattr(function, name)
        options = {name: _value(each) for name, each in self.options.items()}
        return function(*map(_value, self.arguments), **options | more)

    def __repr__(self) -> str:
        parts = [*map(repr, self.arguments), *(f"{k}={v!r}" for k, v in self.options.items())]
        line = f"gs.{self.function}({', '.join(parts)})"
        if len(line) <= 80:
            return line
        lines = "".join("    " + part.replace("\n", "\n    ") + ",\n" for part in parts)
        return f"gs.{self.function}(\n{lines})"


def _value(argument: Any) -> Any:
    if isinstance(argument, Call):
        return argument()
    if isinstance(argument, list):
        return list(map(_value, argument))
    return argument.value if isinstance(argument, Named) else argument


def is_literal(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(is_literal, value))
    return value is None or type(value) in (str, int, float, bool)
