"""The front-ends, driven through their controls. test_browser.py drives them in JupyterLab."""

import threading
from dataclasses import dataclass

import pytest

import glmselect as gs
from glmselect.host.registry import registry
from glmselect.plugin import Search
from samples import EXAMPLE
from test_saving import table


def rerun(app, **names):
    code = app.code
    exec(code, names)
    return names["result"]


def message(app):
    assert app.result is None
    return app._runner.widget.children[-1].value


def test_controls_change_the_result_and_the_code_reproduces_it():
    app = gs.explore(gs.read(EXAMPLE, cross="dh"))
    assert app.result.loci["chromosome"].to_list() == ["1", "3"]
    app.controls["interactions"].value = True
    assert len(app.result.terms) == 3
    app.controls["penalty"].value = "guarded_mbic"
    app.controls["penalty"].fields["mains"].value = 0.07
    app.controls["trait"].value, app.controls["covariates"].value = "tumours", ["weight"]
    expected = gs.select(
        EXAMPLE,
        "tumours",
        penalty="guarded_mbic(mains=0.07)",
        covariates="weight",
        interactions=True,
    )
    assert (app.result.terms, app.result.criterion) == (expected.terms, expected.criterion)
    assert str(rerun(app)) == str(app.result)


@pytest.mark.parametrize("explore", [gs.explore, gs.explore_shrinkage])
def test_every_view_keeps_odd_names_as_text(explore):
    odd = table().drop("count").rename({"a": "<b>x</b>", "y": 'it\'s "$a$"\n'})
    app = explore(odd, odd.columns[-1], covariates=["=g"])
    for place, page in enumerate(app.pages.values()):
        app.tabs.selected_index = place
        assert str(rerun(app, odd=odd)) == str(app.result)
        assert len(page.value) > 100
        assert "<b>x" not in page.value
        assert "alert" not in page.value


def test_arrays_and_the_lambda_slider():
    x, y = table()["a", "b"].to_numpy(), table()["y"].to_numpy()
    app = gs.explore_shrinkage(x, y)
    assert (
        app.result.chosen
        == app.result.lambda_min
        == app.result.lambdas[app.controls["place"].value]
    )
    app.controls["place"].value = 0
    assert app.result.terms == ()
    assert rerun(app, x=x, y=y).chosen == app.result.chosen == app.result.lambdas[0]


def test_a_study_design():
    app = gs.explore_design(replicates=3, sample_sizes="50, 80", cross="F2")
    assert rerun(app).table.equals(app.result.table)
    app.controls["effects"].value = "9@20=1"
    assert "no chromosome named" in message(app)


def test_what_cannot_work_says_why():
    app = gs.explore(EXAMPLE, "weight")
    app.controls["family"].menu.value = "poisson"
    assert "needs whole numbers" in message(app)
    assert app.pages["Loci"].value == ""
    app.controls["family"].menu.value = "automatic"
    app.controls["penalty"].menu.value = "mbic"
    app.controls["penalty"].fields["alpha"].value = "five"
    assert "must be of type float" in message(app)
    assert "Did you mean" in message(gs.explore(EXAMPLE, "wieght"))


def test_a_superseded_run_never_overwrites_a_newer_one(monkeypatch):
    started, release = threading.Event(), threading.Event()

    @dataclass(frozen=True)
    class Stuck(Search):
        """It never reports progress, so it cannot be stopped."""

        name = "stuck"

        def explore(self, objective):
            started.set()
            release.wait(30)
            return iter(())

    monkeypatch.setattr(registry(), "entries", list(registry().entries))
    monkeypatch.setattr(registry(), "_names", {})
    gs.register(Stuck)
    app, shown = gs.explore(EXAMPLE, "sick", search="stuck"), []
    monkeypatch.setattr(app, "published", shown.append)
    assert started.wait(30)
    app.controls["search"].menu.value = "forward"
    threading.Timer(0.5, release.set).start()
    assert app.result.settings["search"] == "forward"
    assert shown == [app.result]


def test_instances_vectors_and_fixed_options():
    @dataclass(frozen=True)
    class Exits(Search):
        def explore(self, objective):
            raise SystemExit("enough")

    app = gs.explore(table()["a", "b"], table()["y"].to_list(), search=Exits())
    assert "SystemExit: enough" in message(app)
    app.controls["search"].value = "forward(overshoot=1)"
    assert app.result.settings["search"] == "forward(overshoot=1)"
    path = gs.explore_shrinkage(table(), "y", penalty="mbic", inference="ridge").result
    assert path.chosen == path.picks["penalty"]
