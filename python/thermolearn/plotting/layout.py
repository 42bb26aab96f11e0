"""Decides what a figure shows: its kind, its panels, and which dimension goes where."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ..results import names_in

Kind = Literal["curves", "heatmap", "histogram"]

MOST_IN_LEGEND = 8
_CLOCKS = ("time", "record")
# The line style and the legend's text for each theory beside X_theory.
OTHER_THEORIES: dict[str, tuple[Literal["--", ":"], str]] = {
    "_annealed": ("--", "annealed"),
    "_high_temperature": (":", "high temperature"),
}
_COMPANIONS = ("", "_stderr", "_theory", "_status", *OTHER_THEORIES)
_MOST_ROWS = 4


@dataclass(frozen=True)
class Layout:
    """`ds` keeps only the dimensions named here, and those of a histogram or of kept trajectories."""

    ds: xr.Dataset
    kind: Kind
    names: list[str]
    x: str | None  # None for histograms
    second: str | None  # the colour of curves, or the vertical axis of a heat map
    rows: str | None  # a row of panels for each of its values


def is_scale(values: NDArray[Any]) -> bool:
    """Whether they have places on an axis of numbers."""
    return values.dtype.kind in "iuf" and not np.isinf(values).any()


def is_geometric(values: NDArray[Any]) -> bool:
    """Whether they are clearly more evenly spaced in their logarithm."""
    if not is_scale(values) or len(values := np.unique(values[~np.isnan(values)])) < 3 or values[0] <= 0:
        return False
    steps, log_steps = np.diff(values), np.diff(np.log(values))
    return bool(log_steps.std() / log_steps.mean() < 0.5 * steps.std() / steps.mean())


def choose_layout(
    ds: xr.Dataset, variables: str | Sequence[str] | None, kind: Kind | None, x: str | None
) -> Layout:
    if kind not in (None, *get_args(Kind)):
        raise ValueError(f"unknown kind '{kind}'. Use one of: {', '.join(get_args(Kind))}.")
    names = _chosen_names(ds, variables, kind)
    if variables is None and kind is None and _histograms(ds) and _whole(ds, names[0]).size == 1:
        names = _histograms(ds)
    binned = {name in _histograms(ds) for name in names}
    if len(binned) > 1 or (True in binned and kind not in (None, "histogram")):
        raise ValueError("histograms need a figure of their own, of kind 'histogram'.")
    if True not in binned and len({frozenset(_whole(ds, name).dims) - {"trajectory"} for name in names}) > 1:
        raise ValueError(f"{', '.join(names)} differ in their dimensions. Draw them in separate figures.")
    if _whole(ds, names[0]).size == 0:
        raise ValueError("the selection is empty.")

    drawn = names + (["reversed_work_density", "free_energy_bennett"] if "work_density" in names else [])
    wanted = [name + suffix for name in drawn for suffix in _COMPANIONS]
    wanted += [bins_of(name) for name in drawn] + ["time_reached"]
    ds = ds[[name for name in dict.fromkeys(wanted) if name in ds]]
    clock = next((name for name in _CLOCKS if name in ds.dims), None)
    inner = {clock, "trajectory", *(["label", *map(bin_axis_of, names)] if True in binned else [])}
    keys = [str(key) for key in _whole(ds, names[0]).dims if key not in inner]
    ds = ds.sortby([key for key in keys if ds[key].dtype.kind in "iuf"])
    # The longest scale comes first.
    keys.sort(key=lambda key: (not is_scale(ds[key].values), -ds.sizes[key]))
    varied = [key for key in keys if ds.sizes[key] > 1]

    if True in binned:
        kind, x = "histogram", None
    elif x is None:
        x = _default_x(ds, varied or keys, clock, kind)
    elif x in _CLOCKS and clock:
        x = clock
    elif x not in keys:
        choices = ", ".join(keys + (["time"] if clock else [])) or "none, as this is a single number"
        raise ValueError(f"'{x}' cannot be the horizontal axis. Use one of: {choices}.")
    others = [key for key in varied if key != x]
    if kind == "heatmap" and not others and x != clock and clock and ds.sizes[clock] > 1:
        others = [clock]
    if kind is None:
        grid = x != clock and others and all(_is_long_scale(ds, str(key), 3) for key in (x, others[0]))
        # With a third key, a few curves are easier to compare between rows than maps are.
        few_curves = len(others) > 1 and ds.sizes[others[0]] <= MOST_IN_LEGEND
        kind = "heatmap" if grid and not few_curves and "trajectory" not in ds.dims else "curves"
    if kind == "heatmap" and (not others or "trajectory" in ds.dims):
        raise ValueError(
            "a heat map needs one number for each cell of two swept keys, or of one and the time."
        )

    if kind != "heatmap":
        others.sort(key=lambda key: -ds.sizes[key])
    second = others[0] if others else None
    rows = next((key for key in others[1:] if ds.sizes[key] <= _MOST_ROWS), None)
    ds = ds.isel({key: -1 for key in keys if key not in (x, second, rows)})
    if clock and clock not in (x, second):
        ds = _at_last_record(ds, clock)
    return Layout(ds, kind, names, x, second, rows)


def bins_of(density: str) -> str:
    return density.removesuffix("_density") + "_bins"


def bin_axis_of(density: str) -> str:
    return density.removesuffix("_density") + "_bin"


def _whole(ds: xr.Dataset, name: str) -> xr.DataArray:
    return ds[name if name in ds else f"{name}_theory"]


def _histograms(ds: xr.Dataset) -> list[str]:
    return [name for name in map(str, ds.data_vars) if name.endswith("_density") and bins_of(name) in ds]


def _chosen_names(ds: xr.Dataset, variables: str | Sequence[str] | None, kind: Kind | None) -> list[str]:
    histograms, observables = _histograms(ds), names_in(ds, "observables")
    asked = [variables] if isinstance(variables, str) else list(variables or [])
    if asked in ([], ["all"]):
        headlines = [] if asked else names_in(ds, "headline_observables")
        if names := histograms if kind == "histogram" else headlines or observables:
            return names
        raise ValueError(
            f"the dataset has no {'histograms' if kind == 'histogram' else 'observables'} to draw."
        )

    def resolved(name: str) -> str:
        if name in histograms:
            return name
        if name in ds and bin_axis_of(name) in ds[name].dims and bins_of(name) not in ds:
            raise ValueError(f"'{name}' needs '{bins_of(name)}'. Pass the whole dataset, and the name.")
        if kind != "histogram" and (name in ds.data_vars or f"{name}_theory" in ds):
            inner = {"group", "power", *map(bin_axis_of, histograms)} & set(_whole(ds, name).dims)
            if inner:
                raise ValueError(f"'{name}' has the dimension '{inner.pop()}'. Select one value of it first.")
            return name
        if f"{name}_density" in histograms:
            return f"{name}_density"
        known = histograms if kind == "histogram" else observables + histograms
        raise ValueError(f"there is no '{name}' to draw. Use all, or some of: {', '.join(known)}.")

    return [resolved(name) for name in asked]


def _is_long_scale(ds: xr.Dataset, key: str, length: int) -> bool:
    return ds.sizes[key] >= length and is_scale(ds[key].values)


def _default_x(ds: xr.Dataset, keys: list[str], clock: str | None, kind: Kind | None) -> str:
    """A sweep, unless it is too short for a curve or a map and the records make better ones."""
    if keys:
        longest = max(keys, key=lambda key: (ds[key].dtype.kind in "iuf", ds.sizes[key]))
        is_grid = sum(_is_long_scale(ds, key, 3) for key in keys) > 1
        is_curve = ds[longest].dtype.kind in "iuf" and ds.sizes[longest] > 3
        if is_grid or is_curve or not clock or ds.sizes[clock] <= 3 or (kind == "heatmap" and len(keys) > 1):
            return longest
    if not clock:
        raise ValueError("there is only one number to draw. Keep a swept key, or the time.")
    return clock


def _at_last_record(ds: xr.Dataset, clock: str) -> xr.Dataset:
    """Points with fewer records than others end in padding."""
    if clock == "time" or "time" not in ds.coords:
        return ds.isel({clock: -1})
    return ds.isel(record=ds["time"].count("record").variable - 1).drop_vars("record")
