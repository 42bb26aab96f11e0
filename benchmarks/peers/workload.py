"""The workloads, command line and report that the Python peers share. All have k = T = 1 and float32.

single-weight: Hebbian, learning rate 3, a ramp of length 2, dt = 0.002.
teacher-student: the Perceptron rule at learning rate 2 on binary inputs, online with dt = 1 / size.
batch: the same rule on 2 * size stored examples, dt = 0.002.
ring: the force 1.5 - sin x from an even start, dt = 0.001.
"""

import argparse
import json
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

DT, LEARNING_RATE, RAMP_TIME = 0.002, 3.0, 2.0
NETWORK_RATE = 2.0
RING_DT, RING_DRIVE = 0.001, 1.5
Floats = NDArray[np.float32]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("workload", choices=["single-weight", "teacher-student", "batch", "ring"])
    for name, default in ("trajectories", 65536), ("steps", 4000), ("size", 1), ("threads", 1):
        parser.add_argument("--" + name, type=int, default=default)
    return parser.parse_args()


def ramp(steps: int) -> Floats:
    """The learning rate in the middle of every step."""
    return np.asarray(LEARNING_RATE * np.minimum((np.arange(steps) + 0.5) * DT / RAMP_TIME, 1), np.float32)


def report(peer: str, arguments: argparse.Namespace, simulate: Callable[[], Sequence[Any]]) -> None:
    """Times `simulate`, whose third column is the heats. The statistics are not timed."""
    start = time.perf_counter()
    columns = simulate()
    seconds = time.perf_counter() - start
    heat = np.asarray(columns[2], np.float64)
    results = {"heat": heat.mean(), "heat_se": heat.std(ddof=1) / np.sqrt(heat.size)}
    rate = arguments.trajectories * arguments.steps * arguments.size / seconds
    print(json.dumps({"peer": peer, "seconds": seconds, "weight_steps_per_second": rate, "results": results}))
