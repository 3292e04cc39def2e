"""Finds plugins, and turns the names that users type into components."""

import ast
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from importlib.metadata import entry_points
from typing import Any, NamedTuple, TypeVar

import pluggy

from glmselect.contracts import hookspecs
from glmselect.contracts.component import Component
from glmselect.errors import InputError, PluginWarning, listing, refuse_unknown, unknown

GROUP = "glmselect"
BUILTIN = "builtin"
SESSION = "session"
#: Plugins to leave out, separated by commas, or "all" for every one but the built-ins.
OFF_SWITCH = "GLMSELECT_DISABLE_PLUGINS"

C = TypeVar("C", bound=Component)


class Entry(NamedTuple):
    plugin: str
    component: type[Any]

    @property
    def full_name(self) -> str:
        return f"{self.plugin}/{self.component.name}"


class Registry:
    """Every component by kind and name.

    A built-in always keeps its name. A name that two other plugins share belongs to neither. Each
    component can always be reached as 'plugin/name'.
    """

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.versions: dict[str, str] = {}
        self.problems: list[str] = []
        #: The name of the component for each role, such as "penalty" or "count".
        self.defaults: Mapping[str, Any] = {}
        self._names: dict[str, dict[str, Entry]] = {}

    def load(self, name: str, importer: Callable[[], object], version: str = "") -> None:
        """Add one plugin whole, or report it and add nothing."""
        try:
            found, defaults = _components(importer())
        except (Exception, SystemExit) as error:
            if name == BUILTIN:
                raise
            self._report(f"The plugin {name!r} was skipped: {type(error).__name__}: {error}")
            return
        self.versions[name] = version
        if name == BUILTIN:
            self.defaults = defaults
        for component in found:
            self.add(name, component)

    def add(self, plugin: str, component: type[Component]) -> None:
        entry = Entry(plugin, component)
        rivals = self._claims(component.kind, component.name)
        if plugin == SESSION:  # running a notebook cell again replaces its class
            self.entries = [e for e in self.entries if e not in rivals or e.plugin != SESSION]
            rivals = [rival for rival in rivals if rival.plugin != SESSION]
        self.entries.append(entry)
        self._names.clear()
        if rivals:
            choices = sorted(each.full_name for each in [*rivals, entry])
            self._report(
                f"More than one {component.kind} is named {component.name!r}. "
                f"Tell them apart as {listing(choices)}."
            )

    def _claims(self, kind: str, name: str) -> list[Entry]:
        return [e for e in self.entries if (e.component.kind, e.component.name) == (kind, name)]

    def _report(self, problem: str) -> None:
        self.problems.append(problem)
        warnings.warn(problem, PluginWarning, stacklevel=2)

    def names(self, kind: str) -> dict[str, Entry]:
        """Each component of a kind under the shortest name that is its own."""
        if kind not in self._names:
            entries = [entry for entry in self.entries if entry.component.kind == kind]
            self._names[kind] = {self._shortest(entry): entry for entry in entries}
        return self._names[kind]

    def _shortest(self, entry: Entry) -> str:
        alone = len(self._claims(entry.component.kind, entry.component.name)) == 1
        return entry.component.name if alone or entry.plugin == BUILTIN else entry.full_name

    def find(self, kind: str, name: str) -> type[Any]:
        names = self.names(kind)
        if name in names:
            return names[name].component
        exact = [e for e in self.entries if e.component.kind == kind and e.full_name == name]
        claims = exact or self._claims(kind, name)
        if len(claims) > 1:
            choices = listing(sorted(entry.full_name for entry in claims))
            raise InputError(f"More than one {kind} is named {name!r}. Choose from: {choices}.")
        if not claims:
            raise unknown(kind, name, names)
        return claims[0].component

    def resolve(self, base: type[C] | Any, value: object) -> C:
        """A component from an instance, a class, a name, or text such as 'mbic(mains=4)'.

        None stands for the default of its kind.
        """
        if value is None:
            value = self.defaults.get(base.kind)
        if isinstance(value, str):
            name, bracket, rest = value.partition("(")
            options = _options(value, bracket + rest) if bracket else {}
            return create(self.find(base.kind, name.strip()), options)
        if isinstance(value, type) and issubclass(value, base):
            return create(value, {})
        if not isinstance(value, base):
            raise InputError(f"The {base.kind} must be a name or a {base.__name__}, not {value!r}.")
        return value

    def resolve_all(self, base: type[Any], chosen: Any) -> list[Any]:
        """The same for one or several."""
        listed = [chosen] if chosen is None or isinstance(chosen, str | base) else list(chosen)
        if not listed:
            raise InputError(f"Name at least one {base.kind}.")
        return [self.resolve(base, each) for each in listed]


def create(component: type[Any], options: dict[str, Any]) -> Any:
    known = [each.name for each in component.options()]
    refuse_unknown(f"option of {component.name}", options, known)
    try:
        return component(**options)
    except TypeError as error:
        raise InputError(f"The {component.kind} {component.name} cannot be made: {error}") from None


def _options(text: str, arguments: str) -> dict[str, Any]:
    try:
        call = ast.parse("_" + arguments.strip(), mode="eval").body
        if isinstance(call, ast.Call) and not call.args and isinstance(call.func, ast.Name):
            return {str(word.arg): _literal(word.value) for word in call.keywords}
    except (SyntaxError, ValueError):
        pass
    raise InputError(
        f"Cannot read {text!r}. Write options by name, as in 'mbic(mains=4, pairs=2)'."
    )


def _literal(node: ast.expr) -> Any:
    """A Python literal, or a bare word as text."""
    return node.id if isinstance(node, ast.Name) else ast.literal_eval(node)


def _components(plugin: object) -> tuple[list[type[Component]], Mapping[str, Any]]:
    """Ask a plugin for its classes, in a manager of its own so that a fault goes no further."""
    manager = pluggy.PluginManager(GROUP)
    manager.add_hookspecs(hookspecs)
    manager.register(plugin)
    manager.check_pending()
    if not manager.get_hookcallers(plugin):
        raise TypeError("it has no function decorated with @hookimpl")
    found = []
    for hook, base in hookspecs.KINDS.items():
        for classes in getattr(manager.hook, hook)():
            found += [checked(component, [base]) for component in classes]
    return found, next(iter(manager.hook.glmselect_defaults()), {})


def checked(component: Any, bases: Iterable[type[Any]]) -> type[Component]:
    bases = tuple(bases)
    if not set(bases).intersection(getattr(component, "__mro__", ())):
        wanted = " or ".join(base.__name__ for base in bases)
        hint = ": give the class, not an instance" if isinstance(component, Component) else ""
        raise TypeError(f"{component!r} is not a subclass of {wanted}{hint}")
    if component.__abstractmethods__:
        lacking = listing(sorted(component.__abstractmethods__))
        raise TypeError(f"{component.__name__} lacks {lacking}")
    if component.name == Component.name or not str(component.name).isidentifier():
        raise TypeError(f"{component.__name__} needs a `name` of letters, digits and underscores")
    component.options()
    return component


@cache
def registry() -> Registry:
    """The installed plugins, loaded on first use."""
    found = Registry()
    off = {name.strip() for name in os.environ.get(OFF_SWITCH, "").split(",")}
    for point in sorted(entry_points(group=GROUP), key=lambda p: (p.name != BUILTIN, p.name)):
        ours = point.dist is not None and point.dist.name == GROUP
        name = point.name if ours or point.name not in (BUILTIN, SESSION) else point.module
        if ours or not off & {"all", name}:
            found.load(name, point.load, point.dist.version if point.dist else "")
    return found


def register(component: type[C]) -> type[C]:
    """Make a component class known by name for the rest of this process. Works as a decorator."""
    registry().add(SESSION, checked(component, hookspecs.KINDS.values()))
    return component
