"""Assembles a figure from its layout: the grid of panels, their labels and one legend."""

import math
from typing import Any

import matplotlib
import numpy as np
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from . import labels, panels
from .colours import OKABE_ITO, Palette
from .layout import OTHER_THEORIES, Layout, bins_of

_PANEL_INCHES = (3.4, 2.8)
_NEUTRAL = "0.4"


class _ShownOnce(Figure):
    """A notebook shows a cell's value and then every open figure, which would be this one twice."""

    def _repr_mimebundle_(self, **_: object) -> None:
        if "inline" in matplotlib.get_backend():
            from matplotlib import pyplot

            pyplot.close(self)


def draw(layout: Layout, logx: bool | None, logy: bool | None, *, in_pyplot: bool) -> Figure:
    cells = _cells(layout)
    across = len(layout.names) if layout.rows else 2 if len(cells) == 4 else min(len(cells), 3)
    down = math.ceil(len(cells) / across)
    width = _PANEL_INCHES[0] * across + (0.5 * across if layout.kind == "heatmap" else 0)
    options: dict[str, Any] = {
        "figsize": (max(width, 4.6), _PANEL_INCHES[1] * down + 0.8),
        "layout": ConstrainedLayoutEngine(wspace=0.06, hspace=0.04),
    }
    if in_pyplot:
        from matplotlib import pyplot

        figure = pyplot.figure(FigureClass=_ShownOnce, **options)
    else:
        figure = Figure(**options)

    hue = layout.second or ("label" if layout.kind == "histogram" and "label" in layout.ds.dims else None)
    palette = Palette(layout.ds[hue]) if hue and layout.kind != "heatmap" else None
    for place, (name, ds, detail) in enumerate(cells, 1):
        axes = figure.add_subplot(down, across, place)
        title = labels.title(panels.described(ds, name))
        axes.set_title("\n".join(filter(None, [title, ", ".join(detail)])), fontsize="small")
        if layout.kind == "heatmap":
            norm = panels.colour_scale(panels.described(layout.ds, name).values)
            panels.heat_map(axes, ds, name, str(layout.x), str(layout.second), logx, logy, norm)
        else:
            _draw_lines(axes, layout, ds, name, palette, logx, logy)
    if palette and palette.bar:
        figure.colorbar(palette.bar, ax=figure.axes, label=labels.of_key(palette.key), aspect=20 * down)
    figure.suptitle(labels.caption(layout.ds), fontsize="medium")
    if entries := _legend_entries(layout, palette):
        handles, texts = zip(*entries, strict=True)
        fitting = int(figure.get_figwidth() / 1.25)
        columns = math.ceil(len(entries) / math.ceil(len(entries) / fitting))
        figure.legend(
            handles, texts, loc="outside lower center", ncols=columns, frameon=False, fontsize="small"
        )
    return figure


def _cells(layout: Layout) -> list[tuple[str, xr.Dataset, list[str]]]:
    """For each panel its variable, its data, and the values that set it apart."""

    def split(ds: xr.Dataset, key: str | None, detail: list[str]) -> list[tuple[xr.Dataset, list[str]]]:
        if key is None:
            return [(ds, detail)]
        values = enumerate(ds[key].values)
        return [
            (ds.isel({key: index}), [*detail, labels.of_value(ds[key], value)]) for index, value in values
        ]

    def label_apart(name: str) -> str | None:
        """Once the colours are taken, each label needs a panel."""
        split_by_label = layout.kind == "histogram" and "label" in layout.ds[name].dims
        return "label" if layout.second and split_by_label else None

    return [
        (name, *part)
        for row, detail in split(layout.ds, layout.rows, [])
        for name in layout.names
        for part in split(row, label_apart(name), detail)
    ]


def _draw_lines(
    axes: Axes,
    layout: Layout,
    ds: xr.Dataset,
    name: str,
    palette: Palette | None,
    logx: bool | None,
    logy: bool | None,
) -> None:
    variable = panels.described(ds, name)
    lines = [(ds, _NEUTRAL if palette else OKABE_ITO[0], "o")]
    if palette and palette.key.name in variable.dims:
        colours = enumerate(palette.colours)
        lines = [
            (ds.isel({palette.key.name: index}), colour, palette.marker(index)) for index, colour in colours
        ]
    axes.tick_params(which="both", direction="in", top=True, right=True)
    if layout.x:
        for line, colour, marker in lines:
            panels.curve(axes, line, name, layout.x, colour, marker)
        panels.scale_axis(axes, axes.xaxis, panels.coordinate(ds, layout.x), logx)
        axes.set_ylabel(labels.of_quantity(variable))
        if logy is None:
            logy = panels.spans_decades(panels.described(layout.ds, name).values)
    else:
        for line, colour, _ in lines:
            panels.histogram(axes, line, name, colour)
            if name == "work_density" and "reversed_work_density" in ds:
                panels.crooks(axes, line, colour if palette else OKABE_ITO[1], labelled=not palette)
        bins = ds[bins_of(name)]
        axes.set(xlabel=labels.of_quantity(bins), ylabel=labels.of_density(variable, bins))
        if logx:
            axes.set_xscale("log")
        # A theory's tails reach far below the rarest sample.
        if logy and (variable > 0).any():
            axes.set_ylim(float(variable.where(variable > 0).min()) / 2, float(variable.max()) * 2)
        elif not logy:
            axes.set_ylim(bottom=0)
    if logy:
        axes.set_yscale("log")


def _legend_entries(layout: Layout, palette: Palette | None) -> list[tuple[Artist | tuple[Artist, ...], str]]:
    series = [panels.Series.of(layout.ds, name) for name in layout.names]
    markers = (
        layout.x is not None
        and panels.has_markers(layout.ds, layout.x)
        and "trajectory" not in layout.ds.dims
    )
    simulated = any(name in layout.ds for name in layout.names)

    def sample(colour: str, marker: str) -> Line2D:
        if markers and simulated:
            return Line2D([], [], color=colour, marker=marker, markersize=4, linestyle="none")
        return Line2D([], [], color=colour, **(panels.DENSE_CURVE if simulated and layout.x else {}))

    entries: list[tuple[Artist | tuple[Artist, ...], str]] = []
    if palette and not palette.bar:
        for index, value in enumerate(palette.key.values):
            entries.append(
                (sample(palette.colours[index], palette.marker(index)), labels.of_value(palette.key, value))
            )
    if layout.kind != "heatmap":
        ink = _NEUTRAL if palette else OKABE_ITO[0]
        if any(np.isfinite(each.error).any() for each in series):
            entries.append(
                ((Patch(color=ink, alpha=0.25, linewidth=0), sample(ink, "o")), "simulation ± s.e.")
            )
        elif simulated and any(np.isfinite(each.theory).any() for each in series):
            entries.append((sample(ink, "o"), "simulation"))
        if any(np.isfinite(each.theory).any() for each in series):
            style = {"color": ink, "linewidth": 1.1} if layout.x else panels.EXACT_DENSITY
            entries.append((Line2D([], [], **style), "theory"))
        for suffix, (dashes, text) in OTHER_THEORIES.items():
            if any(name + suffix in layout.ds for name in layout.names):
                entries.append((Line2D([], [], color=ink, linewidth=0.8, linestyle=dashes), text))
    elif any(np.isnan(each.value if simulated else each.theory).any() for each in series):
        entries.append((Patch(color="0.85"), "no value"))
    if any(each.flagged.any() for each in series):
        hollow = Line2D(
            [], [], color=_NEUTRAL, marker="o", markersize=4.5, markerfacecolor="white", linestyle="none"
        )
        entries.append((hollow, "flagged"))
    return entries
