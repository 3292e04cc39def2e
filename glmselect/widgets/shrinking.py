"""The explorer of penalised paths."""

from typing import Any

import ipywidgets as w

from glmselect.models.posing import Question
from glmselect.results.path import Path
from glmselect.widgets.analysis import Analysis, verb
from glmselect.widgets.app import Plan, View, picture
from glmselect.widgets.calls import Named
from glmselect.widgets.forms import Picker, control
from glmselect.widgets.runner import Report
from glmselect.widgets.source import Source


class ShrinkageExplorer(Analysis):
    def __init__(self, source: Source, options: dict[str, Any]) -> None:
        own = {
            "method": Picker("shrinkage", options.pop("method", None), self.update, "Method"),
            "measure": control(
                w.Dropdown, "Judge by", options=["deviance", "misclassification", "auc"]
            ),
            "rule": control(w.Dropdown, "Choose", options=["min", "1se", "by hand"]),
            "place": control(
                w.IntSlider, "\u03bb", max=99, readout=False, tooltip="Smaller to the right"
            ),
            "threshold": control(w.FloatSlider, "Threshold", value=0.5, max=1, step=0.01),
            "inference": Picker(
                "inference", options.pop("inference", None), self.update, "P-values by"
            ),
        }
        own["place"].observe(self._by_hand, "value")
        super().__init__(source, options, own, ["Path", "Validation", "Classes", "P-values"])

    def _by_hand(self, _: Any) -> None:
        if not self._runner.is_working_here:
            self.controls["rule"].value = "by hand"

    def published(self, result: Path) -> None:
        if self.controls["rule"].value != "by hand":
            self.controls["place"].max = len(result.lambdas) - 1
            self.controls["place"].value = result.nearest

    def ask(self, data: Named, trait: Any, question: dict[str, Any]) -> Plan:
        rule, place, threshold, method = self.settings(
            "rule", "place", "threshold", "inference"
        ).values()

        def finish(path: Path) -> tuple[Path, str]:
            choice = (
                path.lambdas.item(min(place, len(path.lambdas) - 1)) if rule == "by hand" else rule
            )
            return (
                (path.at(choice), f".at({choice!r})")
                if rule in path.picks or rule == "by hand"
                else (path, "")
            )

        def classes(path: Path, _: Report) -> str:
            assessment = path.assess(
                data.value, getattr(trait, "value", trait), round(threshold, 2)
            )
            warning = "<p>On the training rows, which flatter the model.</p>"
            return picture(assessment) + warning + assessment._repr_html_()

        def p_values(_: Path, report: Report) -> str:
            shared = {
                name: value
                for name, value in question.items()
                if name in (*Question.__annotations__, "structure")
            }
            tests = self.answer(verb("infer", data, trait, method=method, **shared), report)
            return picture(tests) + tests._repr_html_()

        views: dict[str, View] = {
            "Path": lambda path, _: picture(path) + path._repr_html_(),
            "Validation": lambda path, _: picture(path, "cv"),
            "Classes": classes,
            "P-values": p_values,
        }
        call = verb("shrink", data, trait, **self.settings("method", "measure") | question)
        return Plan(call, views, finish=finish)
