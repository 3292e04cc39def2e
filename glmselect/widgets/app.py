"""What the front-ends share: controls on the left, views on the right, and a script of it all."""

import io
from collections.abc import Callable
from html import escape
from typing import Any, NamedTuple

import ipywidgets as w
import polars as pl

from glmselect.errors import InputError
from glmselect.plots.style import DRAWING, INK
from glmselect.results.display import NO_MATH, as_html
from glmselect.widgets.calls import Call
from glmselect.widgets.forms import Picker
from glmselect.widgets.runner import Report, Runner, alert, explain

#: From the result, and a way to report progress, to HTML.
View = Callable[[Any, Report], str]
STYLE = """<style>
.glmselect .widget-html-content { line-height: 1.5; overflow-x: auto; min-width: 0 }
.glmselect svg { max-width: 100%; height: auto; display: block }
.glmselect table { border-collapse: collapse; margin: 6px 0; font-size: 12px }
.glmselect thead { border-bottom: 1px solid var(--jp-border-color1, grey) }
.glmselect td { white-space: nowrap }
.glmselect .lm-TabBar-tab { flex: 0 1 auto !important; padding: 0 12px !important }
.glmselect .widget-readout { min-width: 44px }
</style>"""


class Plan(NamedTuple):
    """What the controls asked for at one moment."""

    #: The slow part, whose answer is kept for as long as it reads the same.
    call: Call
    views: dict[str, View]
    #: Lines of code that come first.
    setup: str = ""
    #: A quick last step: from the call's answer to the result, and the code that follows the call.
    finish: Callable[[Any], tuple[Any, str]] = lambda answer: (answer, "")


class App(w.VBox):  # type: ignore[misc]
    controls: dict[str, Any]

    def __init__(self, sidebar: list[Any], titles: list[str]) -> None:
        self._runner = Runner(self._clear, self.update)
        self._shown: tuple[Any, str] = None, ""
        self._answers: dict[str, Any] = {}
        self.pages = {title: w.HTML() for title in [*titles, "Code"]}
        self.tabs = w.Tab(list(self.pages.values()), titles=list(self.pages))
        self.tabs.observe(self.update, "selected_index")
        left = w.VBox(sidebar, layout={"width": "290px", "flex": "none", "margin": "0 12px 0 0"})
        right = w.VBox(
            [self._runner.widget, self.tabs], layout={"flex": "1 1 480px", "min_width": "0"}
        )
        super().__init__(
            [
                w.HTML(STYLE, layout={"display": "none"}),
                w.HBox([left, right], layout={"flex_flow": "row wrap"}),
            ]
        )
        for name in ("glmselect", *NO_MATH.split()):
            self.add_class(name)
        for each in self.controls.values():
            if not isinstance(each, Picker):
                each.observe(self.update, "value")

    @property
    def result(self) -> Any:
        """The ordinary result for the controls as they stand, once ready. None if it failed."""
        self._runner.wait()
        return self._shown[0]

    @property
    def code(self) -> str:
        """A script that makes `result` again."""
        self._runner.wait()
        return self._shown[1]

    def plan(self) -> Plan:
        raise NotImplementedError

    def published(self, result: Any) -> None:
        """Bring any controls that depend on the result up to date."""

    def update(self, _: Any = None) -> None:
        if self._runner.is_working_here:  # the app moved a control itself
            return
        try:
            plan = self.plan()
        except Exception as error:
            return self._runner.stop(explain(error), error=True)
        title = self.title
        self._runner.submit(lambda report: self._work(plan, title, report))

    @property
    def title(self) -> str:
        return list(self.pages)[self.tabs.selected_index or 0]

    def answer(self, call: Call, report: Report) -> Any:
        """A call's answer, which is kept while it is among the last few."""
        key = repr(call)
        found = self._answers.pop(key) if key in self._answers else call(progress=report)
        self._answers = dict([*self._answers.items(), (key, found)][-3:])
        return found

    def _work(self, plan: Plan, title: str, report: Report) -> Callable[[], None]:
        result, ending = plan.finish(self.answer(plan.call, report))
        code = (
            f"import glmselect as gs\n\n{plan.setup}result = {plan.call!r}{ending}\nprint(result)\n"
        )
        try:
            html = preformatted(code) if title == "Code" else plan.views[title](result, report)
        except InputError as error:
            html = alert(str(error))

        def publish() -> None:
            self._shown = result, code
            self._fill(title, html)
            self.published(result)

        return publish

    def _fill(self, title: str, html: str) -> None:
        for name, page in self.pages.items():  # no page is left showing an older result
            page.value = html if name == title else ""

    def _clear(self) -> None:
        self._shown = None, ""
        self._fill("", "")


def picture(result: Any, kind: str | None = None) -> str:
    """A plot as SVG, whose ink follows the page's text, so that it suits a dark theme too."""
    with DRAWING:
        result.plot(kind).savefig(content := io.StringIO(), format="svg", transparent=True, dpi=150)
    svg = content.getvalue()
    return svg[svg.index("<svg") :].replace(INK, "currentColor")


def preformatted(text: str) -> str:
    return f"<pre style='white-space:pre-wrap;line-height:1.4'>{escape(text)}</pre>"


def titled(title: str, table: pl.DataFrame | None) -> str:
    return (
        f"<p><b>{escape(title)}</b></p>{as_html(table)}"
        if table is not None and table.height
        else ""
    )
