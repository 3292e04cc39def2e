"""The one style. It is set on each figure, so that matplotlib's own settings are left alone."""

import io
from collections.abc import Iterable
from threading import RLock
from typing import Any

from matplotlib.figure import Figure

#: Okabe and Ito's colours, which stay distinct under every common colour blindness.
BLUE, VERMILION, GREEN, ORANGE, SKY, PURPLE = COLOURS = (
    *("#0072b2", "#d55e00", "#009e73"),
    *("#e69f00", "#56b4e9", "#cc79a7"),
)
MARKERS = "osD^vP"
INK, GREY = "#222223", "#999999"
WIDTH, SMALL = 7.2, 8
#: matplotlib's fonts and caches are not safe in two threads at once.
DRAWING = RLock()


class Picture(Figure):
    """A figure that shows itself in a notebook without pyplot."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        with DRAWING:
            self.savefig(content := io.BytesIO(), format="png", dpi=200)
        return content.getvalue(), {"width": round(100 * self.get_figwidth())}


class Canvas:
    """Hands out styled axes: of a new figure, or in the place of the user's own."""

    def __init__(self, ax: Any) -> None:
        self._given = ax
        self.figure: Any = Picture(layout="constrained") if ax is None else ax.figure

    def panels(self, count: int, height: float, width: float = WIDTH, **shared: Any) -> list[Any]:
        columns = min(count, 3)
        rows = -(-count // columns)
        if self._given is None:
            self.figure.set_size_inches(width, height * rows)
            grid = self.figure.add_gridspec(rows, columns)
        elif count == 1:
            return [_styled(self._given)]
        else:
            grid = self._given.get_subplotspec().subgridspec(rows, columns)
            self._given.remove()
        axes = grid.subplots(squeeze=False, **shared).ravel().tolist()
        for spare in axes[count:]:
            spare.remove()
        return [_styled(ax) for ax in axes[:count]]

    def axes(self, height: float = 3.0, width: float = WIDTH) -> Any:
        return self.panels(1, height, width=width)[0]

    def square(self) -> Any:
        """Axes for two quantities that should agree, with the line on which they do."""
        ax = self.axes(3.4, 3.6)
        ax.axline((0, 0), slope=1, color=GREY, linewidth=0.8, linestyle="--")
        return ax

    def say(self, message: str) -> None:
        """In place of a plot that would be empty."""
        ax = self.axes(1.0)
        ax.set_axis_off()
        ax.text(0.5, 0.5, message, ha="center", va="center", color=INK)


def _styled(ax: Any) -> Any:
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color(INK)
    ax.tick_params(which="both", colors=INK, labelsize=SMALL)
    return ax


def literal(name: object, most: int = 40) -> str:
    """A user's text, shortened, and with nothing that matplotlib would typeset."""
    text = str(name)
    return (text if len(text) <= most else text[: most - 1] + "\u2026").replace("$", r"\$")


def label(ax: Any, x: str = "", y: str = "", title: str = "") -> None:
    ax.set_xlabel(literal(x, 90), color=INK, fontsize=SMALL + 1)
    ax.set_ylabel(literal(y, 50), color=INK, fontsize=SMALL + 1)
    ax.set_title(literal(title, 90), color=INK, fontsize=SMALL + 1, loc="left")


def legend(ax: Any, handles: Iterable[Any], names: Iterable[object], **place: Any) -> None:
    ax.legend(
        list(handles),
        [literal(name) for name in names],
        frameon=False,
        fontsize=SMALL,
        labelcolor=INK,
        **place,
    )


def guide(ax: Any, *, x: float | None = None, y: float | None = None) -> None:
    """A reference line."""
    line, at = (ax.axhline, y) if x is None else (ax.axvline, x)
    line(at, color=GREY, linewidth=0.8, linestyle="--", zorder=1)
