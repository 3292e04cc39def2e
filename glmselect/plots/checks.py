"""The points behind a check's findings."""

from glmselect.plots.style import BLUE, VERMILION, Canvas, label
from glmselect.results.check import Check


def findings(canvas: Canvas, result: Check) -> None:
    if not result.figures:
        return canvas.say("There is nothing to draw.")
    count = len(result.figures)
    axes = canvas.panels(count, 2.4, width=min(3.4 * count, 9.6))
    for ax, (title, points) in zip(axes, result.figures.items()):
        x, y = points.columns[:2]
        for is_marked, colour, size in ((False, BLUE, 3), (True, VERMILION, 6)):
            some = points.filter(points["marked"] == is_marked)
            ax.plot(some[x], some[y], ".", color=colour, markersize=size, markeredgewidth=0)
        label(ax, x.removeprefix("x: "), y.removeprefix("y: "), title)
