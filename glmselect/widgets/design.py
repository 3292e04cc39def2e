"""The explorer of study designs."""

from typing import Any

import ipywidgets as w

from glmselect.errors import InputError, unknown
from glmselect.host.registry import registry
from glmselect.simulate.scenario import read_effects
from glmselect.widgets.app import App, Plan, View, picture
from glmselect.widgets.calls import Call
from glmselect.widgets.forms import Picker, control, names_of, several

CROSSES = [("Backcross", "Backcross"), ("F2", "F2"), ("Inbred lines", "InbredLines")]


class DesignExplorer(App):
    def __init__(self, options: dict[str, Any]) -> None:
        calm, defaults = {"continuous_update": False}, registry().defaults
        hint = "One a line: chromosome@cM=size, with a colon between the loci of a pair"
        self.controls = {
            "cross": control(w.Dropdown, "Cross", options=CROSSES),
            "chromosomes": control(w.IntSlider, "Chromosomes", value=3, min=1, max=25, **calm),
            "length": control(
                w.IntSlider, "Length, cM", value=100, min=20, max=250, step=10, **calm
            ),
            "spacing": control(w.IntSlider, "Spacing, cM", value=10, min=1, max=30, **calm),
            "family": Picker("family", options.pop("family", defaults["binary"]), self.update),
            "effects": control(
                w.Textarea,
                "Effects",
                value="1@20=1.2\n2@55=1\n1@20:3@80=2.5",
                rows=3,
                tooltip=hint,
                **calm,
            ),
            "sample_sizes": control(w.Text, "Individuals", value="100 200 400", **calm),
            "statistics": several("Statistics", names_of("statistic"), [defaults["statistic"]]),
            "penalties": several("Penalties", names_of("penalty"), defaults["comparison"][:2], 4),
            "searches": several("Searches", names_of("search"), [defaults["search"]]),
            "replicates": control(w.BoundedIntText, "Replicates", value=100, min=2, max=100_000),
        }
        for name, value in options.items():
            if name not in self.controls:
                raise unknown("control", name, self.controls)
            self.controls[name].value = value
        super().__init__(list(self.controls.values()), ["Power"])
        self.update()

    def plan(self) -> Plan:
        given = {name: each.value for name, each in self.controls.items()}
        sizes = given["sample_sizes"].replace(",", " ").split()
        if not sizes or not all(size.isdecimal() for size in sizes):
            raise InputError("Give the individuals as whole numbers, as in 100 200 400.")
        genome = {
            "chromosomes": [given["length"]] * given["chromosomes"],
            "spacing": given["spacing"],
        }
        trait = {"family": given["family"], "effects": read_effects(given["effects"].splitlines())}
        options = {name: list(given[name]) for name in ("statistics", "penalties", "searches")}
        options |= {"sample_sizes": list(map(int, sizes)), "replicates": given["replicates"]}
        views: dict[str, View] = {"Power": lambda study, _: picture(study) + study._repr_html_()}
        return Plan(
            Call("study", (Call(f"simulate.{given['cross']}", (), genome | trait),), options), views
        )
