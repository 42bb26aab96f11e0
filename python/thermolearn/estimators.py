"""The engine's histogram estimators, on your own independent samples. Results are in nats."""

from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from . import _core


class Estimate(NamedTuple):
    value: float
    stderr: float
    status: str  # "ok", "doubtful" or "diverges", as in a result's flags


def entropy(samples: ArrayLike, *, discrete: bool | None = None) -> Estimate:
    """The differential entropy of floats, or Shannon's of integers, booleans and strings.

    `discrete` overrides that choice. Constant floats have an entropy of minus infinity.
    """
    found = _core.entropy(_samples(samples, discrete))
    return Estimate(found.value, found.error, found.status)


def mutual_information(x: ArrayLike, y: ArrayLike) -> Estimate:
    """Between paired samples. Floats are continuous; integers, booleans and strings are labels.

    Only the order of a continuous variable's values matters, so rescaling it changes nothing. The
    estimate is not clipped, and for independent variables it scatters about 0.
    """
    found = _core.mutual_information(_samples(x, None), _samples(y, None))
    return Estimate(found.value, found.error, found.status)


def _samples(given: ArrayLike, discrete: bool | None) -> _core.Samples:
    values = np.asarray(given)
    missing = np.ma.getmask(given)
    if values.dtype == object:
        missing = missing | xr.DataArray(values).isnull().values
        values = np.array(values.tolist())
    if values.ndim != 1:
        raise ValueError(
            f"samples must have one dimension, not shape {values.shape}. To pool them, use ravel()."
        )
    if discrete is None:
        discrete = values.dtype.kind != "f"
    if values.dtype.kind not in ("biufSUT" if discrete else "biuf"):
        raise ValueError(f"samples of type {values.dtype} are neither real numbers nor labels.")
    if discrete and values.dtype.kind != "f":
        values = np.unique(values, return_inverse=True)[1]
    numbers = np.where(missing, np.nan, values.astype(np.float64))
    return _core.Samples(np.ascontiguousarray(numbers), discrete)
