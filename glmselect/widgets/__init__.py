"""The front-ends for JupyterLab. They only call the verbs, and hold no statistics of their own."""

import inspect
from typing import Any

from glmselect.widgets.design import DesignExplorer
from glmselect.widgets.selecting import Explorer
from glmselect.widgets.shrinking import ShrinkageExplorer
from glmselect.widgets.source import Source


def explore(data: Any = None, response: Any = None, **options: Any) -> Explorer:
    """Choose criteria, and watch the selection change.

    Args:
        data: Anything that `select` takes. Without it, start from an upload or an example.
        response: The trait to start with: a column name, or a vector.
        options: Starting values, such as `interactions=True`, or other options of `select`.
    """
    return Explorer(_source(data, response), options)


def explore_shrinkage(data: Any = None, response: Any = None, **options: Any) -> ShrinkageExplorer:
    """Move along a lasso or ridge path. The arguments are those of `explore`."""
    return ShrinkageExplorer(_source(data, response), options)


def explore_design(**options: Any) -> DesignExplorer:
    """Design a cross, and see the power and the false discovery rate that criteria would have."""
    return DesignExplorer(options)


def _source(data: Any, response: Any) -> Source:
    """The generated code calls the data by the name that the caller has for it."""
    frame: Any = inspect.currentframe()
    caller = frame.f_back.f_back
    return Source(data, response, {**caller.f_globals, **caller.f_locals})
