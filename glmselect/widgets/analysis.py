"""A front-end that asks a question of a data set."""

from collections.abc import Callable
from typing import Any

import ipywidgets as w

from glmselect.data import values
from glmselect.data.dataset import Dataset
from glmselect.errors import InputError, unknown
from glmselect.widgets.app import App, Plan, titled
from glmselect.widgets.calls import Call, Named
from glmselect.widgets.forms import Picker, control, several
from glmselect.widgets.runner import Report
from glmselect.widgets.source import Source

MOST_TRAITS = 2000  # in a menu


class Analysis(App):
    """`controls` holds each control under the name of the option that it sets."""

    def __init__(
        self, source: Source, options: dict[str, Any], own: dict[str, Any], titles: list[str]
    ) -> None:
        self._source, self._loaded = source, None
        self._data: Dataset | None = None
        self._covariates = options.pop("covariates", None) or []
        # A status that is a vector has no place in a menu, and is passed on as it is.
        self._status = options.pop("status") if isinstance(options.get("status"), str) else None
        event, levels = options.pop("event", None), options.pop("levels", None)
        self.controls = {
            "trait": control(w.Dropdown, "Trait"),
            "covariates": several("Covariates", []),
            "family": Picker("family", options.pop("family", None), self.update, optional=True),
            "status": control(
                w.Dropdown, "Status", tooltip="For a survival time, its column of events"
            ),
            "event": control(
                w.Text,
                "Event",
                value="" if event is None else values.spell(event),
                placeholder="automatic",
                tooltip="Which value of a binary trait, or of the status, is the event",
                continuous_update=False,
            ),
            "levels": control(
                w.Textarea,
                "Levels",
                value="" if levels is None else "\n".join(map(values.spell, levels)),
                placeholder="if ordered: one a line, lowest first",
                rows=2,
                continuous_update=False,
            ),
        } | own
        for name in own.keys() & options.keys():
            self.controls[name].value = options.pop(name)
        self._fixed = {name: source.literal(value, name) for name, value in options.items()}
        super().__init__(
            [*source.controls(self.update), *self.controls.values()], [*titles, "Data"]
        )
        self.update()

    def ask(self, data: Named, trait: Any, question: dict[str, Any]) -> Plan:
        raise NotImplementedError

    def update(self, _: Any = None) -> None:
        wanted = self._source.wanted
        if wanted is None:
            self._fill(
                self.title, "<p>Upload a table, a cross or PLINK files, or use the example.</p>"
            )
        elif wanted is self._loaded:
            super().update()
        elif not self._runner.is_working_here:
            title = self.title
            self._runner.submit(lambda report: self._load(wanted, title, report))

    def _load(self, wanted: Any, title: str, report: Report) -> Callable[[], None]:
        data = self._source.dataset(wanted)
        report("Reading", 1, 1)
        self._offer(data)
        self._data, self._loaded, self._answers = data, wanted, {}
        return self._work(self.plan(), title, report)

    def _offer(self, data: Dataset) -> None:
        """Fill the menus with this data's columns."""
        trait, given = self.controls["trait"], self._source.response
        # In a wide table a binary trait is packed with the SNPs, and stands at one end of them.
        ends = [*data.header[:10], *data.header[-10:]]
        every = (
            name
            for name in dict.fromkeys([*data.traits, *ends])
            if name in data.traits or name in getattr(data.panel, "index", ())
        )
        names = [name for name in every if not values.is_identifier(name)][:MOST_TRAITS]
        covariates = (
            [self._covariates] if isinstance(self._covariates, str) else list(self._covariates)
        )
        for name in (given, self._status, *covariates):
            if isinstance(name, str) and name not in names:
                if name not in data.names:
                    raise unknown("column", name, data.names)
                names.append(name)
        choices: list[Any] = [(given.code, given)] if isinstance(given, Named) else []
        choices += [(name, name) for name in names]
        if not choices:
            raise InputError("The data has no traits. Give a response, or add a file of traits.")
        usable = (n for n in names if n.lower() not in ("sex", "pgm") and _can_be_response(data, n))
        start = given or (trait.value if trait.value in names else next(usable, choices[0][1]))
        trait.options, trait.value = choices, start
        self.controls["covariates"].options, self.controls["covariates"].value = names, covariates
        status = self.controls["status"]
        status.options, status.value = [("none", None), *zip(names, names)], self._status

    def plan(self) -> Plan:
        question = {
            "family": self.controls["family"].value,
            "covariates": list(self.controls["covariates"].value),
            "status": self.controls["status"].value,
            "event": self.controls["event"].value.strip(),
            "levels": [*filter(None, map(str.strip, self.controls["levels"].value.splitlines()))],
        }
        question = {name: value for name, value in question.items() if value} | self._fixed
        wanted, data = self._loaded, self._data
        assert data is not None
        in_memory = isinstance(wanted, Named) and wanted.code.isidentifier()
        named = Named(data, repr(wanted) if in_memory else "data")
        plan = self.ask(named, self.controls["trait"].value, question)
        summary = data._repr_html_() + titled("The first rows", data.table[:8, :12])
        setup = (
            f"# {named!r} is the data that this front-end was given.\n"
            if in_memory
            else f"data = {wanted!r}\n"
        )
        return plan._replace(views=plan.views | {"Data": lambda *_: summary}, setup=setup)

    def settings(self, *names: str) -> dict[str, Any]:
        return {name: self.controls[name].value for name in names}


def _can_be_response(data: Dataset, name: str) -> bool:
    count = data[name].drop_nulls().n_unique()
    return count == 2 or (count > 2 and values.is_numeric(data[name]))


def verb(name: str, data: Named, trait: Any, **options: Any) -> Call:
    return Call(name, (data, trait), options)
