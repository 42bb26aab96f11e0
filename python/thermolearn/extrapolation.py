"""The limit of a sweep over the size or the time step. docs/extrapolation.md has the method."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from . import _core
from .results import names_in

Array = NDArray[np.float64]

_DOUBTFUL = _core.STATUS_NAMES.index("doubtful")
_STEP_BIASED = _core.STATUS_NAMES.index("step_biased")
_PARTS = ("", "_stderr", "_theory", "_status", "_jackknife")
_SMALLEST_P_VALUE = 1e-3
_ROUNDING = 1e-12


def extrapolate(
    ds: xr.Dataset,
    variables: str | Sequence[str] | None = None,
    *,
    over: str | None = None,
    powers: float | Sequence[float] = 1,
) -> xr.Dataset:
    """Fits X = limit + sum of c x^power, where x is 1/size or the time step, at every record.

    variables: the observables to fit; all by default.
    over: the swept key, needed only if both the size and the step are swept.
    powers: those of the corrections, such as (1, 2) or 0.5.

    The result has the layout of a run without that key. X and X_stderr are the limit, X_correction and
    X_correction_stderr the coefficients c, and X_p_value the goodness of fit. Errors and p-values allow
    for the noise that the points share. X_status is doubtful where the p-value is below 0.001.
    """
    over = _key_with_limit(ds, over)
    known = [name for name in names_in(ds, "observables") if all(name + part in ds for part in _PARTS)]
    if not known or "time_reached" not in ds:
        raise ValueError("a fit needs X_jackknife and more. Pass all variables of a run, not of a theory.")
    exponents = np.atleast_1d(np.asarray(powers, float))
    if not (exponents.size and (exponents > 0).all() and np.unique(exponents).size == exponents.size):
        raise ValueError(f"powers must be positive and distinct, such as (1, 2), not {powers}.")
    distance = 1 / ds[over] if ds[over].attrs["limit"] == "infinity" else ds["step_size"]
    distinct = int((np.diff(np.sort(distance.transpose(..., over).values)) > 0).sum(-1).min()) + 1
    if distinct <= exponents.size:
        raise ValueError(
            f"this fit needs {exponents.size + 1} different values of {over}, and there are {distinct}."
        )

    names = known if variables is None else [variables] if isinstance(variables, str) else list(variables)
    for name in names:
        if name not in known:
            raise ValueError(f"the result has no observable '{name}'. Use some of: {', '.join(known)}.")

    limit = ds.drop_dims(over).coords.to_dataset()
    limit = limit.drop_dims(set(limit.dims) - set(ds[f"{names[0]}_jackknife"].dims))
    limit.coords["power"] = ("power", exponents, {"long_name": "power of the correction", "units": "1"})
    # Records fall on whole steps, so the points may have been measured at different times.
    times = ds["time_reached"]
    misaligned = times.max(over) - times.min(over) > 1e-9 * times.max(over)
    for name in names:
        limit.update(_limit_of(ds, name, over, distance, exponents, misaligned))
    if "time" not in limit.coords:
        limit.coords["time"] = ds["time"].max(over, keep_attrs=True)
    if ds[over].attrs["limit"] == "infinity":
        limit["step_size"] = ds["step_size"].min(over, keep_attrs=True)
    limit["time_reached"] = times.mean(over, keep_attrs=True)
    extrapolated = f"{ds.attrs.get('extrapolated', '')} {over}".strip()
    return limit.assign_attrs(ds.attrs, extrapolated=extrapolated)


def _key_with_limit(ds: xr.Dataset, over: str | None) -> str:
    keys = [str(key) for key in ds.dims if "limit" in ds[key].attrs]
    if not keys:
        raise ValueError("there is nothing to extrapolate over. Run a sweep over size or dt.")
    if over is None and len(keys) == 1:
        return keys[0]
    if over not in keys:
        raise ValueError(f"say which key to extrapolate over: pass over= one of {', '.join(keys)}.")
    return over


def _limit_of(
    ds: xr.Dataset, name: str, over: str, distance: xr.DataArray, exponents: Array, misaligned: xr.DataArray
) -> dict[str, xr.Variable]:
    estimate = ds[name].transpose(..., over)
    outer = estimate.dims[:-1]

    def along_sweep(array: xr.DataArray) -> Any:
        return array.broadcast_like(estimate).transpose(*estimate.dims).values

    fit = _Fit(
        along_sweep(distance),
        exponents,
        estimate.values,
        along_sweep(ds[f"{name}_stderr"]),
        ds[f"{name}_jackknife"].transpose(*outer, "group", over).values,
    )
    p_value = fit.p_value()
    flags = along_sweep(ds[f"{name}_status"])
    removed = (flags == _STEP_BIASED) & (ds[over].attrs["limit"] == "zero_step")
    status = np.where(removed, 0, flags).max(-1)
    suspect = (p_value < _SMALLEST_P_VALUE) | misaligned.transpose(*outer).values
    long_name = estimate.attrs["long_name"]

    def like(suffix: str, values: Any, *inner: str) -> xr.Variable:
        return xr.Variable((*outer, *inner), values, ds[name + suffix].attrs)

    def new(what: str, values: Any, units: str, *inner: str) -> xr.Variable:
        return xr.Variable((*outer, *inner), values, {"long_name": f"{long_name}, {what}", "units": units})

    units = estimate.attrs["units"]
    return {
        name: like("", fit.coefficients[..., 0]),
        f"{name}_stderr": like("_stderr", fit.errors[..., 0]),
        f"{name}_theory": like("_theory", fit.applied_to(along_sweep(ds[f"{name}_theory"]))[..., 0]),
        f"{name}_status": like("_status", np.maximum(status, _DOUBTFUL * suspect).astype(np.int8)),
        f"{name}_jackknife": like("_jackknife", fit.without_group[..., 0], "group"),
        f"{name}_correction": new("correction", fit.coefficients[..., 1:], units, "power"),
        f"{name}_correction_stderr": new("correction's standard error", fit.errors[..., 1:], units, "power"),
        f"{name}_p_value": new("goodness of the fit", p_value, "1"),
    }


class _Fit:
    """Weighted least squares along the last axis, for all leading axes at once, with its jackknife.

    `left_out` has the axes (..., group, point). Groups that an ensemble lacks are NaN.
    """

    def __init__(self, x: Array, exponents: Array, y: Array, errors: Array, left_out: Array) -> None:
        usable = np.isfinite(y).all(-1, keepdims=True)
        present = (np.isfinite(left_out) & np.isfinite(errors)[..., None, :]).all(-1, keepdims=True)
        groups = present.sum(-2)
        self._groups = groups[..., 0]
        many = np.maximum(groups, 3)  # keeps the arithmetic finite where the outcome is discarded
        left_out = np.where(present, left_out, 0)
        self._y = np.where(usable, y, 0)

        def scatter(values: Array) -> Array:
            """Scaled so that its squares add up to the jackknife's variance."""
            count = np.maximum(groups, 1)[..., None]
            mean = (values * present).sum(-2, keepdims=True) / count
            return np.asarray((values - mean) * present * np.sqrt((count - 1) / count))

        self._scatter = scatter(left_out)
        seen = (self._scatter**2).sum(-2)
        # The engine adds an error for events too rare to have occurred, which no group shows.
        self._unseen = np.maximum(np.nan_to_num(errors) ** 2 - seen, 0) + (_ROUNDING * self._y) ** 2

        largest = x.max(-1, keepdims=True)
        self._design = (x / largest)[..., None] ** np.append(0, exponents)
        scale = np.where(usable, largest ** -np.append(0, exponents), np.nan)
        self._solver = scale[..., None] * _solver(self._design, seen + self._unseen, groups)
        self.coefficients = self.applied_to(self._y)

        # The weights come from the same groups, so they too are recomputed without each.
        share = many[..., None] / (many[..., None] - 1)
        seen_without = np.maximum(seen[..., None, :] - share * self._scatter**2, 0) * share**2
        solvers = _solver(
            self._design[..., None, :, :], seen_without + self._unseen[..., None, :], groups[..., None]
        )
        refits = scale[..., None, :] * np.einsum("...cp,...p->...c", solvers, left_out)
        self.without_group = np.where(present, refits, np.nan)
        variance = (scatter(refits) ** 2).sum(-2) + np.einsum(
            "...cp,...p->...c", self._solver**2, self._unseen
        )
        self.errors = np.where(groups > 1, np.sqrt(variance), np.nan)

    def applied_to(self, values: Array) -> Array:
        return np.asarray(np.einsum("...cp,...p->...c", self._solver, values))

    def p_value(self) -> Array:
        """Hotelling's test that the combinations of points which the model cancels are zero."""
        from scipy.special import fdtrc  # slow to import

        terms = self._design.shape[-1]
        contrasts = np.linalg.qr(self._design, mode="complete")[0][..., terms:]
        tested = contrasts.shape[-1]
        if tested == 0:
            return np.full(self._groups.shape, np.nan)
        residuals = np.einsum("...pq,...p->...q", contrasts, self._y)
        scatter = self._scatter @ contrasts
        covariance = scatter.mT @ scatter + contrasts.mT @ (self._unseen[..., None] * contrasts)
        precision = np.linalg.pinv(covariance, hermitian=True)
        t_square = np.einsum("...q,...qr,...r->...", residuals, precision, residuals)
        spare = np.where(self._groups > tested, self._groups - tested, np.nan)
        return np.asarray(
            fdtrc(tested, spare, np.maximum(t_square, 0) * spare / (tested * (spare + tested - 1)))
        )


def _solver(design: Array, variances: Array, groups: NDArray[np.int_]) -> Array:
    """Maps points to coefficients. Points weigh the same unless each has a variance worth the name."""
    fewest_groups = 8
    weighable = (variances > 0).all(-1, keepdims=True) & (groups >= fewest_groups)
    weights = np.where(weighable, variances, 1) ** -0.5
    return np.asarray(np.linalg.pinv(design * weights[..., None]) * weights[..., None, :])
