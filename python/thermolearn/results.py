"""Between the engine's results, their files and xarray."""

from collections.abc import Hashable, Mapping
from os import PathLike, fspath
from os.path import expanduser
from typing import Any

import numpy as np
import xarray as xr

from . import _core


def open(path: str | PathLike[str]) -> xr.Dataset:
    """Reads a result file into memory. Raises ValueError if it is missing or no result."""
    return dataset_of(_core.load(located(path)))


def save(ds: xr.Dataset, path: str | PathLike[str], *, overwrite: bool = False) -> None:
    """Writes a result, or a selection from one. The file appears whole or not at all."""
    _core.check_output(located(path), overwrite)
    ds = ds.assign_coords({name: np.arange(size) for name, size in ds.sizes.items() if name not in ds.coords})
    result = _core.Result()
    result.attributes = _plain_attributes(ds.attrs)
    auxiliary = [name for name in ds.coords if name not in ds.dims]
    for name, variable in ds.variables.items():
        attributes = _plain_attributes(variable.attrs)
        over = [str(other) for other in auxiliary if set(ds[other].dims) <= set(variable.dims)]
        if over and name in ds.data_vars:
            attributes["coordinates"] = " ".join(over)
        result.add_variable(str(name), [str(each) for each in variable.dims], _flat(variable), attributes)
    _core.save(result, located(path), overwrite)


def located(path: str | PathLike[str]) -> str:
    """Expands ~, as the shell does for the command."""
    return expanduser(fspath(path))  # noqa: PTH111, since Path would drop the ./ that marks a file


def dataset_of(result: _core.Result) -> xr.Dataset:
    """Takes the result's arrays without copying them, and decodes them as xarray does a file."""
    taken = result.take_variables()
    sizes = {name: len(values) for name, dimensions, values, _ in taken if dimensions == [name]}
    variables = {}
    auxiliary = set()
    for name, dimensions, values, attributes in taken:
        auxiliary.update(str(attributes.pop("coordinates", "")).split())
        flags = {
            key: np.array(value, np.int8) for key, value in attributes.items() if isinstance(value, list)
        }
        shape = [sizes[dimension] for dimension in dimensions]
        variables[name] = xr.Variable(dimensions, np.reshape(values, shape), attributes | flags)
    return xr.Dataset(variables, attrs=result.attributes).set_coords(auxiliary & variables.keys())


def names_in(ds: xr.Dataset, attribute: str) -> list[str]:
    """The observables that an attribute lists, as far as the dataset still has them or their theory."""
    return [name for name in ds.attrs.get(attribute, "").split() if name in ds or f"{name}_theory" in ds]


def _plain_attributes(attributes: Mapping[Hashable, Any]) -> dict[str, Any]:
    plain = {str(name): np.asarray(value).tolist() for name, value in attributes.items()}
    for name, value in plain.items():
        flags = isinstance(value, list) and all(isinstance(item, int) and abs(item) < 128 for item in value)
        if not (flags or isinstance(value, str | int | float)):
            raise ValueError(f"the attribute '{name}' must be text or one number to be saved.")
    return plain


def _flat(variable: xr.Variable) -> Any:
    values = variable.values.ravel()
    if values.dtype.kind in "OUT":
        return [str(value) for value in values]
    if values.dtype.kind not in "biuf":
        raise ValueError(f"a variable of type {values.dtype} cannot be saved in a result file.")
    if values.dtype.kind == "f":
        return values.astype(np.float64, copy=False)
    return values.astype(np.int8 if values.dtype in (np.int8, np.bool_) else np.int64, copy=False)
