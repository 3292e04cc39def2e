"""Plots draw what the result says, for every result and any names."""

import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.stats import chi2

import glmselect as gs
from glmselect.cli import main
from glmselect.plots import KINDS
from samples import EXAMPLE
from test_saving import RESULTS, table


def drawn(figure):
    figure.savefig(content := io.StringIO(), format="svg")
    return content.getvalue()


@pytest.mark.parametrize("name", RESULTS)
def test_every_kind_of_plot_draws(name):
    result = RESULTS[name]()
    for kind in KINDS[type(result)]:
        if kind == "roc" and name in ("counts", "cox", "zero-inflated", "groups"):
            with pytest.raises(gs.InputError, match="binary"):
                result.plot(kind)
        else:
            assert "<path" in drawn(result.plot(kind))


def test_the_genome_plot_shows_the_scan_the_threshold_and_the_loci(tmp_path):
    gs.select(EXAMPLE, "sick", interactions=True, penalty="bayes(step=0)").save(tmp_path / "s.json")
    selection = gs.load(tmp_path / "s.json")
    (ax,) = selection.plot().axes
    heights = np.concatenate([line.get_ydata() for line in ax.lines[:2]])
    assert sorted(heights[~np.isnan(heights)]) == pytest.approx(
        sorted(gs.scan(EXAMPLE, "sick").table["lod"])
    )
    assert ax.lines[2].get_ydata()[0] == pytest.approx(chi2.isf(0.025 / 36, 1) / np.log(100))
    assert [text.get_text() for text in ax.texts] == selection.loci["term"].to_list()


def test_the_effects_are_group_means():
    data = gs.read(EXAMPLE)
    groups = gs.select(data, "weight").groups.filter(term="c3m6")
    means = [data["weight"].filter(data["c3m6"] == code).mean() for code in (-0.5, 0.5)]
    assert groups["mean"].to_list() == pytest.approx(means)


def test_the_observed_means_allow_for_weights():
    x, y, counts = np.repeat([0, 1], 6), np.tile([0, 1, 2], 4), [3, 1, 1] * 2 + [1, 1, 3] * 2
    axes = gs.fit({"x": x}, y, family="ordinal", weights=counts).plot("curve").axes[0]
    assert axes.lines[-1].get_ydata() == pytest.approx([0.6, 1.4])


def test_a_crowded_plot_keeps_its_peak():
    data = gs.simulate.SNPs(n=200, p=60_000, block=3000, effects={"x12345": 3}).draw(0).data
    scan = gs.scan(data, "y", exact=False)
    heights = np.concatenate([line.get_ydata() for line in scan.plot().axes[0].lines[:2]])
    assert len(heights) <= 20_000
    assert heights.max() == pytest.approx(-np.log10(scan.table["p_value"].min()))


@pytest.mark.parametrize("name", [r"$\frac$", "<b>x</b>", "_a"])
def test_names_stay_text(name):
    data = table().rename({"a": name}).drop("count")
    for result in (gs.select(data, "y"), gs.shrink(data, "y", n_lambdas=5), gs.infer(data, "y")):
        figure = result.plot()
        assert "<b>" not in drawn(figure)
        texts = figure.findobj(lambda artist: hasattr(artist, "get_text"))
        assert name.replace("$", r"\$") in [text.get_text() for text in texts]


def test_drawing_in_given_axes_and_from_the_command(tmp_path):
    left, right = Figure().subplots(1, 2)
    selection = gs.select(EXAMPLE, "sick", interactions=True)
    assert selection.plot(ax=left) is selection.plot("effects", ax=right) is left.figure
    assert len(left.figure.axes) == 4
    assert (
        main(
            [
                "scan",
                str(EXAMPLE),
                "--trait",
                "sick",
                "--plot",
                str(tmp_path / "p.png"),
                "--kind",
                "qq",
            ]
        )
        == 0
    )
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("plot", [[], ["--plot", "p.png"]])
@pytest.mark.parametrize("verb", ["scan", "select", "compare", "fit", "shrink", "infer"])
def test_a_wrong_kind_of_plot_is_refused_before_the_work(capsys, verb, plot):
    assert main([verb, "absent.csv", "--trait", "sick", "--kind", "calibration", *plot]) != 0
    assert "kind" in capsys.readouterr().err
