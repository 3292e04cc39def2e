"""The hooks. Each only registers classes, and none runs during a fit."""

from collections.abc import Iterable, Mapping, Sequence

import pluggy

from glmselect.contracts.family import Family
from glmselect.contracts.inference import Inference
from glmselect.contracts.penalty import Penalty
from glmselect.contracts.reader import Reader
from glmselect.contracts.search import Search
from glmselect.contracts.shrinkage import Shrinkage
from glmselect.contracts.statistic import Statistic

hookspec = pluggy.HookspecMarker("glmselect")
hookimpl = pluggy.HookimplMarker("glmselect")


@hookspec
def glmselect_families() -> Iterable[type[Family]]:
    """Distributions of the response, each with its link."""
    return ()


@hookspec
def glmselect_statistics() -> Iterable[type[Statistic]]:
    """Measures of what a model gains over the base model."""
    return ()


@hookspec
def glmselect_penalties() -> Iterable[type[Penalty]]:
    """Costs of a model's size."""
    return ()


@hookspec
def glmselect_searches() -> Iterable[type[Search]]:
    """Ways of moving among models."""
    return ()


@hookspec
def glmselect_shrinkages() -> Iterable[type[Shrinkage]]:
    """Penalties on the sizes of coefficients."""
    return ()


@hookspec
def glmselect_inferences() -> Iterable[type[Inference]]:
    """Tests and intervals for coefficients."""
    return ()


@hookspec
def glmselect_readers() -> Iterable[type[Reader]]:
    """File formats."""
    return ()


@hookspec
def glmselect_defaults() -> Mapping[str, str | Sequence[str]]:
    """The component for each role, when the user names none.

    Only the built-in plugin is asked, so that installing another never changes a result.
    """
    return {}


#: The base class of what each hook returns.
KINDS = {
    "glmselect_families": Family,
    "glmselect_statistics": Statistic,
    "glmselect_penalties": Penalty,
    "glmselect_searches": Search,
    "glmselect_shrinkages": Shrinkage,
    "glmselect_inferences": Inference,
    "glmselect_readers": Reader,
}
