"""The charts in reports. Each is an SVG image, so that no label can become part of the page."""

import base64
import io
import textwrap
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from firstlight.reports.metrics import Estimate
from firstlight.reports.page import Chart

_STYLE: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
Series = Mapping[str, tuple[Sequence[Any], Sequence[float]]]


def _chart(title: str, draw: Callable[[Axes], object], size: tuple[float, float]) -> Chart:
    with rc_context(_STYLE), warnings.catch_warnings(action="ignore"):  # about missing glyphs
        figure, saved = Figure(size, layout="constrained"), io.BytesIO()
        axes = figure.subplots()
        axes.set_title(textwrap.fill(title, int(12 * size[0])))
        draw(axes)
        figure.savefig(saved, format="svg", metadata={"Date": None, "Creator": None})
    return Chart(title, base64.b64encode(saved.getvalue()).decode())


def lines(title: str, series: Series, x: str, y: str, *, diagonal: bool = False) -> Chart:
    def draw(axes: Axes) -> None:
        if diagonal:
            axes.plot([0, 1], [0, 1], ":", color="grey")
        drawn = [axes.plot(*points, marker="o", markersize=3)[0] for points in series.values()]
        axes.set(xlabel=x, ylabel=y)
        axes.legend(drawn, [_short(name) for name in series], frameon=False)

    return _chart(title, draw, (4, 3.3))


def bars(title: str, counts: Mapping[str, float], x: str) -> Chart:
    def draw(axes: Axes) -> None:
        axes.bar_label(axes.barh(range(len(counts)), list(counts.values())), padding=3)
        axes.set_yticks(range(len(counts)), map(_short, counts))
        axes.set(xlabel=x)
        axes.invert_yaxis()

    return _chart(title, draw, (6, 1 + 0.3 * len(counts)))


def intervals(title: str, estimates: Mapping[str, Estimate], x: str, band: float = 0) -> Chart:
    """`band` shades that much on each side of zero."""

    def draw(axes: Axes) -> None:
        values, lows, highs = np.transpose([(e.value, e.low, e.high) for e in estimates.values()])
        axes.axvspan(-band, band, color="#e4e8ee")
        axes.hlines(range(len(values)), lows, highs)
        axes.plot(values, range(len(values)), "o")
        axes.set_yticks(range(len(values)), map(_short, estimates))
        axes.set(xlabel=x, ylim=(len(values) - 0.5, -0.5))

    return _chart(title, draw, (6 if band else 2.9, 0.9 + 0.28 * len(estimates)))


def histograms(title: str, samples: Mapping[str, Any]) -> Chart:
    def draw(axes: Axes) -> None:
        top = np.quantile(np.concatenate(list(samples.values())), 0.99)
        for name, values in samples.items():
            weights = np.full(len(values), 1 / len(values))
            axes.hist(
                values.clip(max=top), 20, range=(0, top), weights=weights, alpha=0.5, label=name
            )
        axes.set(ylabel="share of posts")
        axes.legend(frameon=False)

    return _chart(title, draw, (3.8, 2.4))


def confusion(title: str, table: Any, down: Sequence[str], across: Sequence[str]) -> Chart:
    def draw(axes: Axes) -> None:
        shares = table / table.sum(axis=1, keepdims=True).clip(min=1)
        axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
        for (row, column), count in np.ndenumerate(table):
            colour = "white" if shares[row, column] > 0.55 else "black"
            axes.text(
                column + 0.5, row + 0.5, f"{count:.0f}", ha="center", va="center", color=colour
            )
        axes.set_xticks(np.arange(len(across)) + 0.5, map(_short, across), rotation=30, ha="right")
        axes.set_yticks(np.arange(len(down)) + 0.5, map(_short, down))
        axes.set(xlabel="answered", ylabel="true")
        axes.invert_yaxis()

    side = 1.9 + 0.4 * len(across)
    return _chart(title, draw, (side, side * 0.9))


def overlays(title: str, images: Any, labels: Sequence[str], heats: Mapping[str, Any]) -> Chart:
    """The grey images in a row, and below them a row for each heat map."""

    def draw(axes: Axes) -> None:
        side = images.shape[-1]
        scaled = [
            (each / np.quantile(each, 0.99, (1, 2), keepdims=True).clip(min=1e-9)).clip(max=1)
            for each in heats.values()
        ]
        heat = np.vstack([np.hstack(list(row)) for row in (np.zeros(images.shape), *scaled)])
        axes.imshow(np.tile(np.hstack(images), (len(heats) + 1, 1)), cmap="gray")
        axes.imshow(heat, cmap="autumn_r", alpha=0.75 * heat)
        axes.set_xticks((np.arange(len(labels)) + 0.5) * side, map(_short, labels))
        axes.set_yticks((np.arange(len(heats) + 1) + 0.5) * side, ["", *heats])

    return _chart(title, draw, (2 + len(labels), 1.8 + len(heats)))


def _short(label: str) -> str:
    plain = "".join(c for c in label if c.isprintable())
    return plain if len(plain) <= 32 else f"{plain[:31]}…"
