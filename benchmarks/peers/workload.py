"""The workload, command line and report that the Python peers share.

Hebbian learning by one weight: k = T = 1, learning rate 3, a ramp of length 2, dt = 0.002, float32.
"""

import argparse
import json
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

DT, LEARNING_RATE, RAMP_TIME = 0.002, 3.0, 2.0
Floats = NDArray[np.float32]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("workload", choices=["single-weight"])
    for name, default in ("trajectories", 65536), ("steps", 4000), ("threads", 1):
        parser.add_argument("--" + name, type=int, default=default)
    return parser.parse_args()


def ramp(steps: int) -> Floats:
    """The learning rate in the middle of every step."""
    return np.asarray(LEARNING_RATE * np.minimum((np.arange(steps) + 0.5) * DT / RAMP_TIME, 1), np.float32)


def report(peer: str, arguments: argparse.Namespace, simulate: Callable[[], Sequence[Any]]) -> None:
    """Times `simulate`, which returns weights, labels and heats. The statistics are not timed."""
    start = time.perf_counter()
    columns = simulate()
    seconds = time.perf_counter() - start
    heat = np.asarray(columns[2], np.float64)
    results = {"heat": heat.mean(), "heat_se": heat.std(ddof=1) / np.sqrt(heat.size)}
    rate = arguments.trajectories * arguments.steps / seconds
    print(json.dumps({"peer": peer, "seconds": seconds, "weight_steps_per_second": rate, "results": results}))
