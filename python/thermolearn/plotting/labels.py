"""Text for figures, from a result's attributes. Only `symbol` is read as mathematics."""

import re
import textwrap
from typing import Any

import numpy as np
import xarray as xr


def literal(text: object) -> str:
    return str(text).replace("$", r"\$")


def number(value: Any) -> str:
    if isinstance(value, str):
        return literal(value)
    if np.isinf(value):
        return r"$\infty$" if value > 0 else r"$-\infty$"
    if isinstance(value, int | np.integer) and (int(value) < 100_000 or value % 1000):
        return f"${value}$"
    digits, _, exponent = f"{value:.4g}".partition("e")
    if not exponent:
        return f"${digits}$"
    factor = "" if digits == "1" else rf"{digits}\times"
    return f"${factor}10^{{{int(exponent)}}}$"


def _words(variable: xr.DataArray) -> str:
    return literal(variable.name).replace("_", " ")


def _symbol(variable: xr.DataArray) -> str:
    return f"${variable.attrs['symbol']}$" if "symbol" in variable.attrs else ""


def with_units(text: str, variable: xr.DataArray) -> str:
    units = variable.attrs.get("units", "1")
    if units in ("1", variable.name):
        return text
    raised = re.sub(r"\^(-?[0-9]+)", r"$^{\1}$", literal(units))
    return f"{text} ({raised})"


def of_key(key: xr.DataArray) -> str:
    """Such as "ramp time τ (time)"."""
    words = "" if key.attrs.get("symbol") == f"\\{key.name}" else _words(key)
    return with_units(f"{words} {_symbol(key)}".strip(), key)


def of_quantity(variable: xr.DataArray) -> str:
    return with_units(_symbol(variable) or _words(variable), variable)


def of_density(density: xr.DataArray, bins: xr.DataArray) -> str:
    return with_units(f"$p({bins.attrs['symbol']})$" if "symbol" in bins.attrs else "density", density)


def of_value(key: xr.DataArray, value: Any) -> str:
    """Such as "τ = 10"."""
    return f"{_symbol(key) or _words(key)} = {number(value)}"


def title(variable: xr.DataArray) -> str:
    """In lines of about equal length that fit a panel."""
    text = literal(variable.attrs.get("long_name", ""))
    lines = len(textwrap.wrap(text, 46)) or 1
    return textwrap.fill(text, min(46, len(text) // lines + 7))


def caption(ds: xr.Dataset) -> str:
    """The model, and every coordinate that is the same throughout the figure."""
    parts = [literal(ds.attrs["model"])] if "model" in ds.attrs else []
    for name, key in ds.coords.items():
        if name not in ds.dims and len(values := np.unique(key.values)) == 1:
            parts.append(of_value(key, values[0]))
        elif name == "time" and "record" not in ds.coords and name not in ds.dims:
            parts.append("at the end of each run")
    if "extrapolated" in ds.attrs:
        parts.append(f"extrapolated in {literal(ds.attrs['extrapolated']).replace(' ', ' and ')}")
    return ", ".join(parts)
