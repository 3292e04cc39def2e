"""Components: small frozen dataclasses whose fields are their options."""

import dataclasses
import inspect
import math
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, NamedTuple, get_args, get_origin, get_type_hints

from glmselect.errors import InputError, listing


def option(
    default: Any, help: str, *, above: float | None = None, below: float | None = None
) -> Any:
    """A field with a description, and bounds that a number must lie strictly between."""
    return dataclasses.field(default=default, metadata={"help": help, "bounds": (above, below)})


class Option(NamedTuple):
    """One option of a component, as forms and help texts need it."""

    name: str
    type: Any
    optional: bool
    default: Any
    help: str
    bounds: tuple[float | None, float | None]

    @property
    def choices(self) -> tuple[Any, ...]:
        """The values that a `Literal` option allows."""
        return get_args(self.type) if get_origin(self.type) is Literal else ()

    def check(self, owner: str, value: Any) -> None:
        if value is None and self.optional:
            return
        wanted = {float: Real, int: Integral, bool: bool, str: str}.get(self.type)
        above, below = self.bounds
        if self.choices and value not in self.choices:
            demand = f"one of {listing(self.choices, 20)}"
        elif wanted is not None and not isinstance(value, wanted):
            demand = f"of type {self.type.__name__}"
        elif isinstance(value, float) and math.isnan(value):
            demand = "a number"
        elif above is not None and not value > above:
            demand = f"above {above:g}"
        elif below is not None and not value < below:
            demand = f"below {below:g}"
        else:
            return
        raise InputError(f"The option {self.name} of {owner} must be {demand}, not {value!r}.")


_OPTIONS: dict[type, list[Option]] = {}


@dataclasses.dataclass(frozen=True)
class Component:
    """The base of everything that a plugin registers. Its docstring's first line describes it."""

    kind: ClassVar[str]
    #: The name that users type.
    name: ClassVar[str] = "unnamed"

    def __post_init__(self) -> None:
        for each in self.options():
            each.check(self.name, getattr(self, each.name))

    @classmethod
    def options(cls) -> list[Option]:
        if cls not in _OPTIONS:
            fields = [field for field in dataclasses.fields(cls) if field.init]
            hints = get_type_hints(cls) if fields else {}
            _OPTIONS[cls] = [_described(field, hints[field.name]) for field in fields]
        return _OPTIONS[cls]

    @classmethod
    def summary(cls) -> str:
        return inspect.cleandoc(cls.__doc__ or "").partition("\n")[0]

    def __str__(self) -> str:
        """The text that would make this component again, such as 'mbic(mains=4)'."""
        values = ((each, getattr(self, each.name)) for each in self.options())
        changed = [
            f"{each.name}={value.item() if hasattr(value, 'item') else value!r}"
            for each, value in values
            if value != each.default
        ]
        return f"{self.name}({', '.join(changed)})" if changed else self.name


def _described(field: dataclasses.Field[Any], hint: Any) -> Option:
    choices = get_args(hint)
    optional = type(None) in choices
    return Option(
        field.name,
        choices[0] if optional and len(choices) == 2 else hint,
        optional,
        field.default,
        field.metadata.get("help", ""),
        field.metadata.get("bounds", (None, None)),
    )
