"""The types of python/bindings.cpp. The headers in include/thermolearn/ say what each name does."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Path = str | PathLike[str]
_Attribute = str | int | float | list[int]
_Values = NDArray[Any] | list[str]

STATUS_NAMES: list[str]

class Table:
    def __init__(self, columns: int, numbers: NDArray[np.float64], names: Sequence[str], /) -> None: ...

_Value = bool | int | float | str | list[float] | list[str] | Table

class Config:
    def set(self, key: str, value: _Value, /) -> Config: ...
    def sweep(self, key: str, values: Sequence[_Value], /) -> Config: ...
    def parse_sweep(self, assignment: str, /) -> Config: ...

class Options:
    backend: str
    simd: str
    threads: int

class Output:
    def __init__(self, path: _Path, overwrite: bool, resume: bool, checkpoint_seconds: float, /) -> None: ...

class Goal:
    observable: str
    maximize: bool
    control: str
    pieces: int
    lowest: float | None
    highest: float | None
    search: str
    search_trajectories: int

class Progress: ...

class ProgressBar:
    def __init__(self, write: Callable[[str], None], redraws: bool, /) -> None: ...
    def show(self, progress: Progress, /) -> None: ...
    def clear(self) -> None: ...

class Monitor:
    def collect(self) -> tuple[list[str], Progress]: ...
    def stop(self) -> None: ...

class Result:
    attributes: dict[str, _Attribute]
    def add_variable(
        self, name: str, dimensions: Sequence[str], values: _Values, attributes: Mapping[str, _Attribute], /
    ) -> None: ...
    def take_variables(self) -> list[tuple[str, list[str], _Values, dict[str, _Attribute]]]: ...

class KeySummary:
    name: str
    help: str
    units: str
    default_value: _Value | None
    choices: list[str]
    instead_of: str

class ObservableSummary:
    name: str
    long_name: str
    units: str

class ModelSummary:
    name: str
    summary: str
    keys: list[KeySummary]
    observables: list[ObservableSummary]

class Samples:
    def __init__(self, values: NDArray[np.float64], discrete: bool) -> None: ...

class Measurement:
    value: float
    error: float
    status: str

def model_or_file(subject: _Path, /) -> Config: ...
def run(
    config: Config, options: Options, output: Output | None, monitor: Monitor, /
) -> tuple[Result, str]: ...
def theory(
    config: Config, options: Options, output: Output | None, monitor: Monitor, /
) -> tuple[Result, str]: ...
def optimize(
    goal: Goal, config: Config, options: Options, output: Output | None, monitor: Monitor, /
) -> tuple[Result, str]: ...
def check_output(path: _Path, overwrite: bool, /) -> None: ...
def save(result: Result, path: _Path, overwrite: bool, /) -> None: ...
def load(path: _Path, /) -> Result: ...
def models() -> list[ModelSummary]: ...
def describe(model: str, /) -> str: ...
def version() -> str: ...
def entropy(samples: Samples, /) -> Measurement: ...
def mutual_information(x: Samples, y: Samples, /) -> Measurement: ...
