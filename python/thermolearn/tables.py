"""Turns arrays, data frames and pairs of inputs and labels into the engine's tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core


def is_table(value: object) -> bool:
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return len(value) > 0 and all(np.ndim(row) > 0 for row in value)
    return getattr(value, "ndim", 0) == 2


def table_of(key: str, value: Any) -> _core.Table:
    """From rows, a data frame, or (inputs, labels)."""
    labels = []
    if isinstance(value, tuple) and len(value) == 2 and np.ndim(value[0]) == 2:
        value, labels = value[0], [np.asarray(value[1])]
    try:
        rows = np.asarray(value)
    except ValueError:
        raise ValueError(f"the rows of '{key}' differ in length.") from None
    if rows.ndim != 2 or rows.size == 0 or any(each.shape != rows.shape[:1] for each in labels):
        raise ValueError(f"'{key}' needs rows of numbers, and one label for each row.")
    names = [] if labels else [str(name) for name in getattr(value, "columns", [])]
    columns = [_numbers(key, index, column) for index, column in enumerate([*rows.T, *labels])]
    try:
        return _core.Table(len(columns), np.column_stack(columns).ravel(), names)
    except ValueError as error:
        raise ValueError(f"in '{key}', {error}") from None


def _numbers(key: str, index: int, column: NDArray[Any]) -> NDArray[np.float64]:
    """Two words count as 0 and 1, in alphabetical order."""
    try:
        return column.astype(np.float64)
    except (TypeError, ValueError):
        words, classes = np.unique(np.char.lower(np.char.strip(column.astype(str))), return_inverse=True)
    if len(words) != 2 or "" in words or not all(isinstance(cell, str) for cell in column):
        raise ValueError(f"column {index + 1} of '{key}' holds neither numbers nor exactly two words.")
    return classes.astype(np.float64)
