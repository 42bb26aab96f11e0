"""Figures of results. matplotlib is imported when the first one is drawn."""

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING

import xarray as xr

from .. import results
from .layout import Kind, choose_layout

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot(
    ds: xr.Dataset | xr.DataArray | str | PathLike[str],
    variables: str | Sequence[str] | None = None,
    *,
    kind: Kind | None = None,
    x: str | None = None,
    logx: bool | None = None,
    logy: bool | None = None,
    output: str | PathLike[str] | None = None,
) -> "Figure":
    """Draws a result or its file, with a panel for each variable, and returns the matplotlib figure.

    variables: observables, histograms such as "weight_density", or "all"; by default the model's headlines.
    kind: "curves", "heatmap" or "histogram".
    x: the swept key, or "time", for the horizontal axis.
    logx, logy: force or forbid a logarithmic axis.
    output: a .png, .pdf or .svg file to write. The figure is then not handed to pyplot.

    Whatever is left out is chosen from the data. To draw a part of them, pass ds.sel(...).
    """
    from . import drawing, files

    if isinstance(ds, str | PathLike):
        ds = results.open(ds)
    elif isinstance(ds, xr.DataArray):
        variables = str(ds.name or "value")
        ds = ds.to_dataset(name=variables)
    destination = None if output is None else files.checked(output)
    figure = drawing.draw(choose_layout(ds, variables, kind, x), logx, logy, in_pyplot=destination is None)
    if destination:
        files.write(figure, destination)
    return figure
