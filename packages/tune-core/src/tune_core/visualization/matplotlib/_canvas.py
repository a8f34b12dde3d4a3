"""Figures, colours and text, the same in every plot. No global setting is changed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from ..._extras import import_extra

if TYPE_CHECKING:
    import matplotlib.axes

Axes: TypeAlias = "matplotlib.axes.Axes"

COLOURS = {
    "Complete": "tab:blue",
    "Pruned": "tab:orange",
    "Failed": "tab:red",
    "Running": "tab:green",
    "Infeasible": "0.7",
}
AS_WRITTEN: dict[str, Any] = {"parse_math": False, "usetex": False}
"""For every text that comes from a user, in which a dollar sign is just that."""

NO_TRIALS = "No complete trials with a finite value"

_MAX_CHARACTERS = 48


def library(module: str) -> Any:
    """One of matplotlib's modules."""
    return import_extra(f"matplotlib.{module}", "plot")


def new_figure(title: str, width: float = 7.2, height: float = 4.6) -> Any:
    """An empty figure, which pyplot knows of."""
    figure = library("pyplot").figure(figsize=(width, height), layout="constrained")
    figure.suptitle(title)
    return figure


def new_axes(title: str, width: float = 7.2, height: float = 4.6) -> Axes:
    """A figure with one plot."""
    axes: Axes = new_figure(title, width, height).add_subplot()
    return axes


def blank(axes: Axes, reason: str = NO_TRIALS) -> Axes:
    """Say why there is nothing to see."""
    axes.text(0.5, 0.5, reason, transform=axes.transAxes, ha="center", va="center", color="0.4")
    return axes


def shortened(text: str, limit: int = _MAX_CHARACTERS) -> str:
    """`text` without its middle, if it would crowd out the plot."""
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[1 - limit // 2 :]}"


def name_axis(axis: Any, name: str) -> None:
    """Label an axis."""
    axis.set_label_text(shortened(name), **AS_WRITTEN)


def add_legend(axes: Axes, entries: Sequence[tuple[Any, str]]) -> None:
    """Explain each artist, beside the plot."""
    # Labelled afterwards, since a legend may drop a label that starts with an underscore.
    handles = [handle for handle, _ in entries]
    legend = axes.legend(handles, ["-"] * len(handles), loc="upper left", bbox_to_anchor=(1.02, 1))
    for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=shortened(label), **AS_WRITTEN)


def add_colour_bar(figure: Any, colours: Any, name: str) -> None:
    """Explain a colouring, beside all the figure's plots."""
    name_axis(figure.colorbar(colours, ax=figure.axes, aspect=30, pad=0.02).ax.yaxis, name)


def colouring(low: float, high: float, colours: str = "viridis") -> Any:
    """Maps numbers from `low` to `high` to colours."""
    return library("cm").ScalarMappable(library("colors").Normalize(low, high), colours)


def dot_size(n_dots: int) -> float:
    """Smaller dots where there are more."""
    return min(24.0, max(3.0, 6000 / max(n_dots, 1)))


def mark_failures(axes: Axes, positions: Any) -> Any:
    """Tick the bottom edge where trials failed, as they have no value."""
    heights, edge = [0.02] * len(positions), axes.get_xaxis_transform()
    return axes.plot(positions, heights, "|", color=COLOURS["Failed"], transform=edge)[0]
