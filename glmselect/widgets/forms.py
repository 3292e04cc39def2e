"""Controls. Those for components are made from the registry, so a plugin brings its own."""

from collections.abc import Callable, Iterable
from math import log10
from typing import Any

import ipywidgets as w

from glmselect.contracts.component import Option
from glmselect.contracts.hookspecs import KINDS
from glmselect.host.registry import registry
from glmselect.models.response import as_family
from glmselect.widgets.calls import Named

AUTOMATIC, GIVEN = "automatic", "as given"


def control(kind: Any, description: str, **settings: Any) -> Any:
    look = {"layout": {"width": "auto"}, "style": {"description_width": "96px"}}
    return kind(description=description, **look | settings)


def names_of(kind: str) -> list[str]:
    return list(registry().names(kind))


def several(
    description: str, options: Iterable[str], value: Iterable[str] = (), rows: int = 3
) -> Any:
    tip = "Hold Ctrl or Cmd to choose several, or none"
    return control(
        w.SelectMultiple,
        description,
        options=list(options),
        value=tuple(value),
        rows=rows,
        tooltip=tip,
    )


class Picker(w.VBox):  # type: ignore[misc]
    """A menu of one kind of component, with the options of the chosen one beneath it."""

    def __init__(
        self,
        kind: str,
        start: Any,
        changed: Callable[[Any], None],
        title: str = "",
        optional: bool = False,
    ) -> None:
        self._kind, self._changed = kind, changed
        self._names = [AUTOMATIC, *names_of(kind)] if optional else names_of(kind)
        if start is None and not optional:
            start = registry().defaults[kind]
        self.menu = control(w.Dropdown, title or kind.capitalize(), options=self._names)
        self.fields: dict[str, Any] = {}
        super().__init__()
        self._set(start)

    def _set(self, component: Any) -> None:
        """An instance that no plugin has registered joins the menu as it is."""
        if component is not None:
            base = next(base for base in KINDS.values() if base.kind == self._kind)
            component = (
                as_family(component)
                if self._kind == "family"
                else registry().resolve(base, component)
            )
        known = (
            n
            for n, entry in registry().names(self._kind).items()
            if entry.component is type(component)
        )
        self._given, name = component, AUTOMATIC if component is None else next(known, GIVEN)
        self.menu.options = list(dict.fromkeys([*self._names, name]))
        self.menu.value = name
        self._rebuild(component)
        self.menu.observe(self._chosen, "value")

    def _chosen(self, change: Any) -> None:
        self._rebuild(None)
        self._changed(change)

    def _rebuild(self, instance: Any) -> None:
        for old in self.fields.values():
            old.close()
        entry = registry().names(self._kind).get(self.menu.value)
        self._options = entry.component.options() if entry else []
        self.menu.tooltip = entry.component.summary() if entry else ""
        self.fields = {
            o.name: _field(o, getattr(instance, o.name, o.default)) for o in self._options
        }
        for field in self.fields.values():
            field.observe(self._changed, "value")
        self.children = [self.menu, *self.fields.values()]

    @property
    def value(self) -> str | Named | None:
        """The text that names the component, such as 'mbic(mains=4)'."""
        if self.menu.value == GIVEN:
            return Named(self._given, repr(self._given))
        if self.menu.value == AUTOMATIC:
            return None
        values = ((each, _read(each, self.fields[each.name].value)) for each in self._options)
        changed = ", ".join(
            f"{each.name}={value!r}" for each, value in values if value != each.default
        )
        return f"{self.menu.value}({changed})" if changed else str(self.menu.value)

    @value.setter
    def value(self, component: Any) -> None:
        self.menu.unobserve(self._chosen, "value")
        self._set(component)
        self._changed(None)


def _field(option: Option, value: Any) -> Any:
    above, below = option.bounds
    look = {"tooltip": option.help, "layout": {"width": "auto", "margin": "0 2px 0 18px"}}
    look["style"] = {"description_width": "80px"}
    if option.choices:
        return control(w.Dropdown, option.name, options=option.choices, value=value, **look)
    if option.type is bool:
        return control(w.Checkbox, option.name, value=value is True, **look)
    if option.type is float and isinstance(value, int | float) and not option.optional:
        if above is not None and below is not None:
            step = min((below - above) / 100, value - above, below - value)
            limits = {"min": above + step, "max": below - step, "step": step}
            return control(w.FloatSlider, option.name, value=value, **limits | look)
        if above is not None and above <= 0 < value:
            limits = {"min": log10(value) - 1.5, "max": log10(value) + 1.5, "step": 0.05}
            return control(w.FloatLogSlider, option.name, value=value, **limits | look)
    text = str(value) if isinstance(value, str | int | float) else ""
    return control(
        w.Text, option.name, value=text, placeholder="default", continuous_update=False, **look
    )


def _read(option: Option, value: Any) -> Any:
    """A control's value. Text that is no number is passed on, for the component to refuse."""
    if isinstance(value, float):
        return float(f"{value:.4g}")
    if not isinstance(value, str):
        return value
    if not value.strip():
        return option.default
    try:
        return option.type(value) if option.type in (int, float) else value.strip()
    except ValueError:
        return value
