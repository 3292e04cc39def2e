"""Find the few variables, and pairs of them, that affect an outcome."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from glmselect import simulate as simulate
    from glmselect.data.dataset import Dataset as Dataset
    from glmselect.errors import InputError as InputError
    from glmselect.errors import PluginWarning as PluginWarning
    from glmselect.host.registry import register as register
    from glmselect.plots import plot as plot
    from glmselect.results.fit import Fit as Fit
    from glmselect.results.path import Path as Path
    from glmselect.results.selection import Selection as Selection
    from glmselect.simulate.study import study as study
    from glmselect.storage.documents import load as load
    from glmselect.storage.documents import save as save
    from glmselect.storage.tables import export as export
    from glmselect.terms import Term as Term
    from glmselect.verbs.checking import check as check
    from glmselect.verbs.fitting import fit as fit
    from glmselect.verbs.inferring import infer as infer
    from glmselect.verbs.reading import example as example
    from glmselect.verbs.reading import read as read
    from glmselect.verbs.scanning import scan as scan
    from glmselect.verbs.selecting import compare as compare
    from glmselect.verbs.selecting import select as select
    from glmselect.verbs.shrinking import shrink as shrink
    from glmselect.widgets import explore as explore
    from glmselect.widgets import explore_design as explore_design
    from glmselect.widgets import explore_shrinkage as explore_shrinkage

__version__ = "0.2.0"

# Everything loads on first use, so that importing the package is quick.
_MODULES = {
    "data.dataset": ["Dataset"],
    "terms": ["Term"],
    "host.registry": ["register"],
    "errors": ["InputError", "PluginWarning"],
    "results.fit": ["Fit"],
    "results.selection": ["Selection"],
    "simulate.study": ["study"],
    "plots": ["plot"],
    "storage.documents": ["load", "save"],
    "storage.tables": ["export"],
    "widgets": ["explore", "explore_design", "explore_shrinkage"],
    "verbs.checking": ["check"],
    "verbs.fitting": ["fit"],
    "verbs.reading": ["example", "read"],
    "verbs.scanning": ["scan"],
    "verbs.shrinking": ["shrink"],
    "verbs.inferring": ["infer"],
    "results.path": ["Path"],
    "verbs.selecting": ["compare", "select"],
}
_SUBMODULES = ["estimators", "plugin", "simulate", "testing"]
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"glmselect.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'glmselect' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"glmselect.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES, "__version__"]
