"""The explorer of selections."""

from typing import Any

import ipywidgets as w

from glmselect.host.registry import registry
from glmselect.results.selection import Selection
from glmselect.widgets.analysis import Analysis, verb
from glmselect.widgets.app import Plan, View, picture, titled
from glmselect.widgets.calls import Named
from glmselect.widgets.forms import Picker, control, names_of, several
from glmselect.widgets.runner import Report
from glmselect.widgets.source import Source

KINDS = ("statistic", "penalty", "search")


class Explorer(Analysis):
    def __init__(self, source: Source, options: dict[str, Any]) -> None:
        own: dict[str, Any] = {
            # Left to itself, the search is the one that suits the penalty.
            kind: Picker(kind, options.pop(kind, None), self.update, optional=kind == "search")
            for kind in KINDS
        }
        own["interactions"] = control(w.Checkbox, "Interactions")
        own["hierarchy"] = control(w.Checkbox, "Pairs need main effects")
        rivals = registry().defaults["comparison"][1:]
        own["rivals"] = several("Compare to", names_of("penalty"), rivals, 4)
        super().__init__(source, options, own, ["Loci", "Effects", "Search", "Compare"])

    def ask(self, data: Named, trait: Any, question: dict[str, Any]) -> Plan:
        chosen, rivals = self.settings(*KINDS), self.controls["rivals"].value
        question |= {k: v for k, v in self.settings("interactions", "hierarchy").items() if v}

        def side_by_side(_: Selection, report: Report) -> str:
            components = {"statistics": [chosen["statistic"]], "searches": [chosen["search"]]}
            penalties = list(dict.fromkeys([chosen["penalty"], *rivals]))
            call = verb("compare", data, trait, penalties=penalties, **components | question)
            comparison = self.answer(call, report)
            return picture(comparison) + titled("Selections", comparison.table.drop("terms"))

        views: dict[str, View] = {
            "Loci": lambda result, _: picture(result) + result._repr_html_(),
            "Effects": lambda result, _: picture(result, "effects") + result.fit._repr_html_(),
            "Search": _search,
            "Compare": side_by_side,
        }
        return Plan(verb("select", data, trait, **chosen | question), views)


def _search(result: Selection, _: Report) -> str:
    tables = titled("Near misses", result.near_misses), titled("Runners-up", result.runners_up)
    return picture(result, "trace") + "".join(tables)
