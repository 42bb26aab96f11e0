"""Draws one variable into one pair of axes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LogNorm, Normalize
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator
from numpy.typing import NDArray

from .. import _core
from . import labels
from .layout import OTHER_THEORIES, bins_of, is_geometric, is_scale

Array = NDArray[Any]

DENSE_CURVE: dict[str, Any] = {"linewidth": 2.5, "alpha": 0.45}
EXACT_DENSITY: dict[str, Any] = {"color": "black", "linewidth": 0.9, "linestyle": "--"}
_TRUSTED = [_core.STATUS_NAMES.index(name) for name in ("ok", "no_error_bar")]
_MOST_MARKERS = 50
_MOST_TICKS = 7


@dataclass(frozen=True)
class Series:
    """A variable with its companions, which are NaN where the dataset has none."""

    value: Array
    error: Array
    theory: Array
    flagged: Array

    @classmethod
    def of(cls, ds: xr.Dataset, name: str, *order: str) -> "Series":
        whole = described(ds, name).transpose(*order, ...)

        def companion(suffix: str, missing: float = np.nan) -> Array:
            if name + suffix not in ds:
                return np.full(whole.shape, missing)
            return np.asarray(ds.variables[name + suffix].transpose(*whole.dims).values)

        value = companion("")
        flagged = ~np.isin(companion("_status", 0), _TRUSTED) & np.isfinite(value)
        return cls(value, companion("_stderr"), companion("_theory"), flagged)


def described(ds: xr.Dataset, name: str) -> xr.DataArray:
    """The variable that has the attributes and the shape."""
    return ds[name] if name in ds else ds[f"{name}_theory"].rename(name)


def coordinate(ds: xr.Dataset, dimension: str) -> xr.DataArray:
    return ds["time" if dimension == "record" and "time" in ds.coords else dimension]


def spans_decades(values: Array) -> bool:
    """Whether a linear scale would flatten half of them."""
    values = values[np.isfinite(values)]
    return bool(values.size and values.min() > 0 and values.max() > 30 * np.median(values))


def colour_scale(values: Array) -> Normalize:
    scale = LogNorm() if spans_decades(values) else Normalize()
    if np.isfinite(values).any():
        scale.autoscale(values[np.isfinite(values)])
    return scale


def _round_ticks(values: Array) -> Array:
    """The values themselves if they are few and short, else 1, 2 and 5 times powers of ten."""
    low, high = values.min(), values.max()
    if len(values) <= _MOST_TICKS and all(float(f"{value:.3g}") == value for value in values):
        return values
    ticks = np.asarray(LogLocator(subs=(1, 2, 5), numticks=_MOST_TICKS).tick_values(low, high))
    inside = ticks[(low <= ticks) & (ticks <= high)]
    return inside if len(inside) > 1 else np.array([low, high])


def scale_axis(axes: Axes, axis: Axis, key: xr.DataArray, log: bool | None) -> None:
    values = key.values
    axis.set_label_text(labels.of_key(key))
    if not is_scale(values):
        axis.set_ticks(range(len(values)), [labels.number(value) for value in values])
    elif key.ndim == 1 and is_geometric(values) if log is None else log:
        axes.set(**{"xscale" if axis is axes.xaxis else "yscale": "log"})
        # Under two decades have too few powers of ten to read values from.
        if key.ndim == 1 and 0 < values.max() < 100 * values.min():
            ticks = _round_ticks(values)
            axis.set_ticks(ticks, [labels.number(tick) for tick in ticks])
            axis.set_minor_locator(NullLocator())
    elif values.dtype.kind in "iu":
        axis.set_major_locator(MaxNLocator("auto", integer=True))


def _places(key: xr.DataArray) -> Array:
    return key.values if is_scale(key.values) else np.arange(key.size)


def _isolated(values: Array) -> Array:
    """The numbers that a line would not show, for want of a neighbour."""
    finite = np.pad(np.isfinite(values), 1)
    return np.asarray(finite[1:-1] & ~finite[:-2] & ~finite[2:])


def has_markers(ds: xr.Dataset, x: str) -> bool:
    return ds.sizes[x] <= _MOST_MARKERS


def curve(axes: Axes, ds: xr.Dataset, name: str, x: str, colour: str, marker: str) -> None:
    key = coordinate(ds, x)
    places = ds["time_reached"].values if key.name == "time" and "time_reached" in ds else _places(key)
    series = Series.of(ds, name, x)
    if series.value.ndim > 1:
        axes.plot(places, series.value, color=colour, linewidth=0.6, alpha=0.6)
        return

    def mark(where: Array, values: Array, **style: Any) -> None:
        if where.any():
            axes.plot(places[where], values[where], linestyle="none", color=colour, **style)

    joined, sparse = is_scale(key.values), has_markers(ds, x)
    low, high = series.value - series.error, series.value + series.error
    if joined and np.isfinite(low).any():
        axes.fill_between(places, low, high, color=colour, alpha=0.25, linewidth=0)
    if (alone := _isolated(low) if joined else np.isfinite(low)).any():
        axes.vlines(places[alone], low[alone], high[alone], color=colour, linewidth=1)
    if joined and not sparse and name in ds:
        axes.plot(places, series.value, color=colour, **DENSE_CURVE)
    if joined:
        axes.plot(places, series.theory, color=colour, linewidth=1.1)
        for suffix, (dashes, _) in OTHER_THEORIES.items():
            if name + suffix in ds:
                axes.plot(places, ds[name + suffix].values, color=colour, linewidth=0.8, linestyle=dashes)
    mark(
        _isolated(series.theory) if joined else np.isfinite(series.theory),
        series.theory,
        marker="_",
        markersize=14,
    )
    shown = np.isfinite(series.value) if sparse or not joined else _isolated(series.value)
    size = 4 if len(places) <= 20 else 2.8
    mark(shown & ~series.flagged, series.value, marker=marker, markersize=size)
    mark(series.flagged, series.value, marker=marker, markersize=size + 0.5, markerfacecolor="white")


def histogram(axes: Axes, ds: xr.Dataset, name: str, colour: str) -> None:
    series = Series.of(ds, name)
    occupied = np.flatnonzero(series.value > 0)
    if not occupied.size:
        return
    filled = slice(max(occupied[0] - 1, 0), occupied[-1] + 2)
    centres, value, error = ds[bins_of(name)].values[filled], series.value[filled], series.error[filled]
    axes.fill_between(
        centres, value - error, value + error, step="mid", color=colour, alpha=0.25, linewidth=0
    )
    axes.step(centres, value, where="mid", color=colour, linewidth=1.4)
    axes.plot(centres, series.theory[filled], **EXACT_DENSITY)


def crooks(axes: Axes, ds: xr.Dataset, colour: str, *, labelled: bool) -> None:
    """Adds the reversed run to a histogram of work. The two cross at the change of free energy."""
    histogram(axes, ds, "reversed_work_density", colour)
    entries = [Line2D([], [], color=colour, label=r"reversed run, $-W_\mathrm{R}$")]
    if "free_energy_bennett" in ds and (found := ds.free_energy_bennett.values.ravel()[-1:]).size:
        entries.append(axes.axvline(found[0], color="0.4", linewidth=0.8, label=r"$\Delta F$, Bennett"))
    if labelled:
        axes.legend(handles=entries, frameon=False, fontsize="small")


def _edges(key: xr.DataArray, log: bool) -> Array:
    places = np.log(_places(key)) if log else _places(key).astype(float)
    padded = (
        np.pad(places, 1, "reflect", reflect_type="odd") if len(places) > 1 else places + np.arange(-1, 2)
    )
    edges = (padded[1:] + padded[:-1]) / 2
    return np.exp(edges) if log else edges


def heat_map(
    axes: Axes,
    ds: xr.Dataset,
    name: str,
    x: str,
    y: str,
    logx: bool | None,
    logy: bool | None,
    norm: Normalize,
) -> None:
    series = Series.of(ds, name, y, x)
    values = series.value if name in ds else series.theory
    for axis, key, log in (axes.xaxis, ds[x], logx), (axes.yaxis, ds[y], logy):
        if log and not (is_scale(key.values) and key.min() > 0):
            raise ValueError(f"a logarithmic axis needs positive values of {key.name}.")
        scale_axis(axes, axis, key, log)
    mesh = axes.pcolormesh(
        _edges(ds[x], axes.get_xscale() == "log"),
        _edges(ds[y], axes.get_yscale() == "log"),
        np.ma.masked_invalid(values),
        cmap=colormaps["viridis"].with_extremes(bad="0.85"),
        norm=norm,
        rasterized=True,
    )
    rows, columns = np.nonzero(series.flagged)
    size = min(4, 120 / max(values.shape))
    axes.plot(
        _places(ds[x])[columns],
        _places(ds[y])[rows],
        "o",
        markersize=size,
        color="0.3",
        markerfacecolor="white",
        markeredgewidth=size / 4,
    )
    axes.figure.colorbar(mesh, ax=axes, label=labels.of_quantity(described(ds, name)))
