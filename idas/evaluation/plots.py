"""The kinds of plot that reports are made of."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike, NDArray

from idas.evaluation.figures import BINS, interval

Hits = Sequence[bool]
PLAIN: dict[str, Any] = {"parse_math": False}  # Names may hold dollar signs.


def canvas(
    title: str, x: str = "", y: str = "", size: tuple[float, float] = (5.6, 3.8)
) -> tuple[Figure, Axes]:
    figure = Figure(size, layout="constrained")
    axes = figure.subplots()
    axes.set_title(title, loc="left", fontsize=11, **PLAIN)
    axes.set(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _legend(axes: Axes) -> None:
    for text in axes.legend(frameon=False, fontsize=9).get_texts():
        text.set(**PLAIN)


def curves(title: str, x: str, y: str, lines: Mapping[str, ArrayLike]) -> Figure:
    """Each line is its values at 1, 2, 3 and so on."""
    figure, axes = canvas(title, x, y)
    for name, values in lines.items():
        axes.plot(np.arange(np.size(values)) + 1, values, ".-", label=name)
    axes.locator_params("x", integer=True)
    if len(lines) > 1:
        _legend(axes)
    return figure


def inclusion(ranks: Mapping[str, Sequence[int | None]], deepest: int) -> Figure:
    figure, axes = canvas("The answer is among the N best", "N")
    depths = np.arange(1, deepest + 1)
    for name, own in ranks.items():
        found = np.array([rank or np.inf for rank in own])
        axes.semilogx(depths, (found[:, None] <= depths).mean(axis=0), label=name)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.set_ylim(top=1.01)
    axes.grid(alpha=0.25)
    _legend(axes)
    return figure


def reliability(systems: Mapping[str, tuple[Sequence[float], Hits]]) -> Figure:
    figure, axes = canvas("Calibration; a larger dot has more trials", "Confidence", "Right")
    axes.plot([0, 1], [0, 1], color="lightgrey", zorder=0)
    for name, (sure, right) in systems.items():
        bins = np.minimum(np.multiply(sure, BINS).astype(int), BINS - 1)
        counts = np.bincount(bins)
        x, y = (np.bincount(bins, v)[counts > 0] / counts[counts > 0] for v in (sure, right))
        (line,) = axes.plot(x, y, label=name)
        axes.scatter(
            x, y, 8 + 600 * counts[counts > 0] / len(bins), color=line.get_color(), alpha=0.6
        )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, 0))
    _legend(axes)
    return figure


def grid(
    title: str, x: str, y: str, columns: Sequence[str], rows: Sequence[str]
) -> tuple[Figure, Axes]:
    """For a table of colours, with a label on every row and column."""
    figure, axes = canvas(title, x, y, (max(5.6, 0.19 * len(columns)), max(5, 0.17 * len(rows))))
    wide = max(map(len, columns)) > 1
    axes.set_xticks(range(len(columns)), columns, fontsize=8, rotation=90 * wide, **PLAIN)
    axes.set_yticks(range(len(rows)), rows, fontsize=8, **PLAIN)
    return figure, axes


def confusions(title: str, counts: NDArray[np.float64], labels: Sequence[str]) -> Figure:
    """Counts (said, heard), as shares of their rows."""
    figure, axes = grid(title, "Heard", "Said", labels, labels)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    image = axes.imshow(shares, cmap="Blues", norm=PowerNorm(0.6, 0, 1))
    figure.colorbar(image, format=PercentFormatter(1, 0), shrink=0.6)
    return figure


def error_rates(title: str, systems: Mapping[str, Mapping[str, Hits]]) -> Figure:
    """A row for each system, and in it a point with its interval for each set of trials."""
    sets = list(next(iter(systems.values())))
    figure, axes = canvas(title, "Errors", size=(8, 1.3 + len(systems) * (0.2 + 0.1 * len(sets))))
    for place, name in enumerate(sets):
        misses = [np.logical_not(own[name]).tolist() for own in systems.values()]
        rates, spans = np.array(list(map(np.mean, misses))), np.array(list(map(interval, misses)))
        rows = np.arange(len(systems)) + 0.6 * ((place + 0.5) / len(sets) - 0.5)
        axes.errorbar(rates, rows, xerr=np.abs(spans.T - rates), fmt="o", ms=4, label=name)
    axes.set_yticks(range(len(systems)), list(systems), **PLAIN)
    axes.set_ylim(len(systems) - 0.5, -0.5)
    axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.grid(axis="x", alpha=0.25)
    _legend(axes)
    return figure
