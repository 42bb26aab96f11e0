"""Runs the engine in a thread of its own, while the caller's shows progress and stays open to Ctrl-C."""

import sys
import warnings
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial, update_wrapper
from os import PathLike
from typing import Any, Concatenate, ParamSpec

import xarray as xr

from . import _core
from .configs import config_of
from .results import dataset_of, located

_Outcome = tuple[_core.Result, str]
_Compute = Callable[[_core.Config, _core.Options, _core.Output | None, _core.Monitor], _Outcome]
_Arguments = ParamSpec("_Arguments")
_GOAL = _core.Goal()  # for its defaults


def _run_or_theory(
    compute: _Compute,
    /,
    model: str | PathLike[str],
    *,
    sweep: Mapping[str, object] | None = None,
    output: str | PathLike[str] | None = None,
    overwrite: bool = False,
    resume: bool = False,
    checkpoint_seconds: float = 0,
    backend: str = "auto",
    simd: str = "auto",
    threads: int = 0,
    quiet: bool = False,
    **keys: object,
) -> xr.Dataset:
    """
    model: a model's name, or the path of a TOML config.
    **keys: the model's keys, which replace the file's. print(models()[name]) lists them.
    sweep: for each key a list, an array, or a range: {"from": 1, "to": 9, "points": 5} or "1:9:5[:log]".
    output: a file to save the result in, checked before the work. It is replaced only with `overwrite`.
    resume: continue the run stored in `output`, or add trajectories to it.
    backend, simd, threads, checkpoint_seconds: as the command's options.
    quiet: no notes and no progress on stderr.

    Raises ValueError for bad input, before any work, and RuntimeError if the work fails.
    """
    config = config_of(model, keys, {} if sweep is None else sweep)
    options = _core.Options()
    try:
        options.backend, options.simd, options.threads = backend, simd, threads
    except TypeError:
        raise ValueError("backend and simd must be words, and threads a whole number.") from None
    if output is None and resume:
        raise ValueError("resume needs an output, which holds the run to continue.")
    destination = (
        None
        if output is None
        else _core.Output(located(output), bool(overwrite), bool(resume), float(checkpoint_seconds))
    )
    result, why_unsaved = _watched(partial(compute, config, options, destination), quiet)
    if why_unsaved:
        advice = "The result is returned all the same: keep it with thermolearn.save."
        warnings.warn(f"{why_unsaved} {advice}", RuntimeWarning, stacklevel=3)
    return dataset_of(result)


def _write(text: str) -> None:
    print(text, end="", file=sys.stderr, flush=True)


def _watched(compute: Callable[[_core.Monitor], _Outcome], quiet: bool) -> _Outcome:
    monitor = _core.Monitor()
    bar = _core.ProgressBar(_write, not quiet and ("ipykernel" in sys.modules or sys.stderr.isatty()))
    with ThreadPoolExecutor(1) as engine:
        try:
            work = engine.submit(compute, monitor)
            finished = False
            while not finished:
                finished = bool(wait([work], timeout=0.1).done)
                notes, progress = monitor.collect()
                if not quiet:
                    for note in notes:
                        _write(f"thermolearn: {note}\n")
                    if not finished:
                        bar.show(progress)
            return work.result()
        finally:
            monitor.stop()
            bar.clear()


def _entry_point(
    function: Callable[Concatenate[_Compute, _Arguments], xr.Dataset], compute: _Compute, summary: str
) -> Callable[_Arguments, xr.Dataset]:
    """`function` with its first argument fixed, and the name, signature and help of an ordinary one."""

    def call(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> xr.Dataset:
        return function(compute, *arguments, **keywords)

    update_wrapper(call, partial(function, compute), assigned=())
    call.__name__ = call.__qualname__ = compute.__name__
    call.__doc__ = f"{summary}\n{function.__doc__}"
    return call


run = _entry_point(
    _run_or_theory, _core.run, "Simulates, and returns each estimate with its error and its theory."
)
theory = _entry_point(_run_or_theory, _core.theory, "Returns the theory alone, without simulating.")


def optimize(
    model: str | PathLike[str],
    *,
    minimize: str | None = None,
    maximize: str | None = None,
    control: str = _GOAL.control,
    pieces: int = _GOAL.pieces,
    lowest: float | None = None,
    highest: float | None = None,
    search: str = _GOAL.search,
    search_trajectories: float = _GOAL.search_trajectories,
    **as_for_run: Any,
) -> xr.Dataset:
    """Finds the best schedule, and returns its run on fresh noise.

    minimize, maximize: an observable, at the last record. Give one of them.
    control: the key or constant to vary, which holds a formula of t. It keeps its first and last value.
    pieces, lowest, highest: its straight pieces, and bounds on it. By default a schedule is not negative.
    search: "theory", "simulation", or "auto" for the theory where there is one.
    search_trajectories: at most so many, for a search by simulation.
    **as_for_run: the model's keys and the arguments of `run`, except `sweep` and `resume`.

    The control is in ds.node_value, and as a formula in ds.attrs["optimal_control"].
    """
    if (minimize is None) == (maximize is None):
        raise ValueError("give either minimize or maximize, as in minimize='heat'.")
    goal = _core.Goal()
    try:
        goal.observable, goal.maximize = minimize or maximize or "", maximize is not None
        goal.control, goal.pieces, goal.lowest, goal.highest = control, pieces, lowest, highest
        goal.search, goal.search_trajectories = search, int(search_trajectories)
    except TypeError:
        raise ValueError(
            "the observable, control and search must be words, pieces a whole number, and the bounds numbers."
        ) from None
    return _run_or_theory(partial(_core.optimize, goal), model, **as_for_run)
