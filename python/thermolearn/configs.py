"""Turns Python and NumPy values into a config. Whether they suit their keys is for the engine to say."""

import json
from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral, Real
from os import PathLike, fspath

import numpy as np

from . import _core
from .results import located
from .tables import is_table, table_of

Value = bool | int | float | str | list[float] | list[str] | _core.Table


def config_of(
    model: str | PathLike[str], keys: Mapping[str, object], sweep: Mapping[str, object]
) -> _core.Config:
    if not isinstance(sweep, Mapping):
        raise ValueError("sweep must map keys to their values, as in sweep={'seed': [1, 2, 3]}.")
    config = _core.model_or_file(located(model))
    for key, value in _flattened(keys):
        config.set(key, _plain(key, value))
    for key, values in sweep.items():
        if isinstance(values, Mapping):
            ends = (f"{json.dumps(name)} = {json.dumps(_plain(key, end))}" for name, end in values.items())
            config.parse_sweep(f"{key}={{ {', '.join(ends)} }}")
        elif isinstance(values, str):
            config.parse_sweep(f"{key}={values}")
        elif isinstance(listed := _unwrapped(values), Iterable):
            config.sweep(str(key), [_plain(key, value) for value in listed])
        else:
            raise ValueError(
                f"the sweep of '{key}' needs a list or a range. To set one value, pass {key}={values}."
            )
    return config


def _flattened(keys: Mapping[str, object], table: str = "") -> Iterator[tuple[str, object]]:
    for key, value in keys.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{table}{key}.")
        else:
            yield f"{table}{key}", value


def _unwrapped(value: object) -> object:
    """What holds an array becomes that array, and an array of no dimensions its element."""
    return np.asarray(value)[()] if hasattr(value, "__array__") else value


def _plain(key: str, value: object) -> Value:
    if is_table(value):
        return table_of(key, value)
    match _unwrapped(value):
        case bool() | np.bool_() as flag:
            return bool(flag)
        case Integral() as count if abs(int(count)) < 2**63:
            return int(count)
        case np.floating() as number:
            return float(str(number))  # a float32 0.1 means 0.1
        case Real() as number:
            return float(number)
        case str() | PathLike() as text:
            return str(fspath(text))
        case Iterable() as items if not isinstance(items, Mapping | bytes):
            listed = [_plain(key, item) for item in items]
            numbers = [
                float(item) for item in listed if isinstance(item, int | float) and not isinstance(item, bool)
            ]
            if len(numbers) == len(listed):
                return numbers
            if all(isinstance(item, str) for item in listed):
                return [str(item) for item in listed]
    raise ValueError(
        f"'{key}' must be a number, a word or a list of numbers, not {value!r:.60}. "
        "To try several values, sweep it."
    )
