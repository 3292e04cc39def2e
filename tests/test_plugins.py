"""The host: discovery, isolation, name clashes, the off switch and the conformance checks."""

import os
import subprocess
import sys
from dataclasses import dataclass
from itertools import permutations
from types import SimpleNamespace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import log_ndtr, ndtr, ndtri

import glmselect as gs
from glmselect import testing
from glmselect.host.registry import Registry, registry
from glmselect.plugin import Family, Measure, Penalty, Search, Statistic, hookimpl
from glmselect_builtin.families import Poisson
from samples import EXAMPLE, ROOT

CHECKED = ("family", "statistic", "penalty", "search", "shrinkage", "inference")
BUILT_IN = [
    e.component for e in registry().entries if e.plugin == "builtin" and e.component.kind in CHECKED
]


@pytest.mark.parametrize("component", BUILT_IN, ids=lambda component: component.name)
def test_built_ins_conform(component):
    samples = (
        [np.random.default_rng(0).gamma(2, size=300)] if component.name == "statsmodels" else []
    )
    getattr(testing, f"check_{component.kind}")(component(), *samples)


class WrongScore(Poisson):
    """Its derivative is off."""

    def evaluate(self, y, eta):
        loglik, score, weight = super().evaluate(y, eta)
        return loglik, 2 * score, weight


class NeverFree(Penalty):
    """Charges for the empty model."""

    name = "never_free"

    def cost(self, size, space):
        return 1.0 + size.columns


class Backwards(Statistic):
    """Prefers the worse fit."""

    name = "backwards"

    def measure(self, models):
        return Measure(lambda drop: -drop)


class Unsorted(Search):
    """Yields its terms out of order."""

    name = "unsorted"

    def explore(self, objective):
        yield (4, 1)


@pytest.mark.parametrize(
    ("component", "complaint"),
    [
        (WrongScore(), "derivative"),
        (NeverFree(), "cost 0"),
        (Backwards(), "large effects"),
        (Unsorted(), "sorted"),
    ],
)
def test_the_checks_catch_faults(component, complaint):
    with pytest.raises(AssertionError, match=complaint):
        getattr(testing, f"check_{component.kind}")(component)


@dataclass(frozen=True)
class Probit(Family):
    """A family in plain numpy, with a link that is not canonical."""

    name = "probit"
    binary = True

    def link(self, mean):
        return ndtri(mean)

    def mean(self, eta):
        return ndtr(eta)

    def evaluate(self, y, eta):
        sign, density = 2 * y - 1, -0.5 * eta**2 - 0.5 * np.log(2 * np.pi)
        loglik = log_ndtr(sign * eta)
        return (
            loglik,
            sign * np.exp(density - loglik),
            np.exp(2 * density - log_ndtr(eta) - log_ndtr(-eta)),
        )


def test_a_numpy_family_gets_the_shortlisted_path():
    testing.check_family(Probit(), y=np.arange(200) % 3 == 0)
    data = gs.simulate.slides().draw(0).data
    selection = gs.select(data, "y", family=Probit(), interactions=True, statistic="lrt")
    columns = selection.fit.predictor.evaluate(data)[0].T
    expected = sm.Probit(data["y"].to_numpy(), columns).fit(disp=0, tol=1e-12)
    assert selection.fit.coef == pytest.approx(expected.params, abs=1e-5)
    assert selection.fit.loglik == pytest.approx(expected.llf, abs=1e-8)
    assert len(selection.report.objective.visited) < 561


def plugin_with(name):
    @dataclass(frozen=True)
    class Flat(Penalty):
        def cost(self, size, space):
            return 5.0 * size.columns

    Flat.name = name
    return SimpleNamespace(glmselect_penalties=hookimpl(lambda: [Flat]))


def fail(error):
    raise error


BROKEN = {
    "import error": lambda: fail(ImportError("no such module")),
    "exit": lambda: sys.exit(1),
    "wrong signature": lambda: SimpleNamespace(glmselect_penalties=hookimpl(lambda extra: [])),
    "hook that raises": lambda: SimpleNamespace(glmselect_penalties=hookimpl(lambda: 1 / 0)),
    "misspelled hook": lambda: SimpleNamespace(glmselect_penaltys=hookimpl(lambda: [])),
    "no decorator": lambda: SimpleNamespace(glmselect_penalties=lambda: [NeverFree]),
    "wrong kind": lambda: SimpleNamespace(
        glmselect_penalties=hookimpl(lambda: [NeverFree, Unsorted])
    ),
    "abstract": lambda: SimpleNamespace(glmselect_penalties=hookimpl(lambda: [Penalty])),
}


@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_plugin_is_reported_and_skipped(fault):
    found = Registry()
    with pytest.warns(gs.PluginWarning, match="'broken' was skipped"):
        found.load("broken", BROKEN[fault])
    found.load("sound", lambda: plugin_with("flat"))
    assert list(found.names("penalty")) == ["flat"]


@pytest.mark.filterwarnings("ignore::glmselect.PluginWarning")
@pytest.mark.parametrize("order", list(permutations(["builtin", "one", "two"])))
def test_load_order_never_settles_a_clash(order):
    plugins = {name: (plugin_with("mbic"), plugin_with("flat")) for name in order}
    found = Registry()
    for name in order:
        for plugin in plugins[name][: 1 if name == "builtin" else 2]:
            found.load(name, lambda plugin=plugin: plugin)
    assert found.find("penalty", "mbic") is plugins["builtin"][0].glmselect_penalties()[0]
    assert found.find("penalty", "two/flat") is plugins["two"][1].glmselect_penalties()[0]
    with pytest.raises(gs.InputError, match="one/flat, two/flat"):
        found.find("penalty", "flat")


@pytest.mark.parametrize(
    ("penalty", "message"),
    [
        ("mbci", "Did you mean 'mbic'"),
        ("mbic(main=3)", "Did you mean 'mains'"),
        ("mbic(mains=-1)", "above 0"),
        ("mbic(mains=many)", "of type float"),
        ("mbic(3)", "Write options by name"),
        (3, "must be a name or a Penalty"),
    ],
)
def test_a_wrong_component_is_explained(penalty, message):
    with pytest.raises(gs.InputError, match=message):
        gs.select(EXAMPLE, "sick", penalty=penalty)


def test_the_example_plugin_installs_through_its_entry_point(tmp_path):
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-build-isolation",
        "--target",
        tmp_path,
    ]
    subprocess.run([*pip, ROOT / "plugins" / "glmselect-example"], check=True)

    def run(*arguments, **variables):
        environment = os.environ | {"PYTHONPATH": str(tmp_path)} | variables
        return subprocess.run(
            [sys.executable, *arguments], env=environment, capture_output=True, text=True
        )

    command = ["-m", "glmselect", "select", EXAMPLE, "--trait", "sick", "--penalty", "ric"]
    assert "penalty ric" in run(*command).stdout
    assert "[from example]" in run("-m", "glmselect", "plugins").stdout
    for switch in ("all", "other,example"):
        assert "no penalty named 'ric'" in run(*command, GLMSELECT_DISABLE_PLUGINS=switch).stderr
    check = "import glmselect_example as e, glmselect.testing as t; t.check_penalty(e.RIC())"
    assert run("-c", check).returncode == 0
