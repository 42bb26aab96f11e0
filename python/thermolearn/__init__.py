"""Ensemble simulations of the stochastic thermodynamics of learning.

import thermolearn as tl
ds = tl.run("single-weight", sweep={"learning_rate": [1, 2, 4]})
tl.plot(ds)
"""

from . import _core
from .catalogue import Key, Model, Observable, models
from .estimators import Estimate, entropy, mutual_information
from .extrapolation import extrapolate
from .plotting import plot
from .results import open as open  # not in __all__, where it would hide the built-in
from .results import save
from .running import optimize, run, theory

__all__ = [
    "Estimate",
    "Key",
    "Model",
    "Observable",
    "entropy",
    "extrapolate",
    "models",
    "mutual_information",
    "optimize",
    "plot",
    "run",
    "save",
    "theory",
]
__version__ = _core.version()
