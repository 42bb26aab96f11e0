"""Colours that readers with any common colour blindness can tell apart, each with a marker of its own."""

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, LogNorm, Normalize, to_hex

from .layout import MOST_IN_LEGEND, is_geometric, is_scale

OKABE_ITO = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
_MARKERS = "osD^vP<X"
_FOR_LINES = ListedColormap(colormaps["viridis"](np.linspace(0, 0.85, 256)))  # its yellow is too faint


class Palette:
    """For the values of one key. A long scale has a colour bar in place of a legend."""

    def __init__(self, key: xr.DataArray) -> None:
        self.key = key
        values = key.values
        self.bar = None
        if len(values) > MOST_IN_LEGEND and is_scale(values):
            norm = (LogNorm if is_geometric(values) else Normalize)(values.min(), values.max())
            self.bar = ScalarMappable(norm, _FOR_LINES)
            self.colours = [to_hex(colour) for colour in self.bar.to_rgba(values)]
        elif len(values) > MOST_IN_LEGEND or (len(values) > 3 and values.dtype.kind in "iuf"):
            self.colours = [to_hex(colour) for colour in _FOR_LINES(np.linspace(0, 1, len(values)))]
        else:
            self.colours = list(OKABE_ITO[: len(values)])

    def marker(self, index: int) -> str:
        return "o" if self.bar else _MARKERS[index % len(_MARKERS)]
