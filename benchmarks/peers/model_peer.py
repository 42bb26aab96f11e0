"""What the peers of the models of chapter 5 and of the notes share.

Each is what a competent user would write: compiled, in single precision where that helps, with the library's
own random numbers. A peer has the model's default parameters apart from its arguments, and returns the
samples of one observable, by which the benchmark checks that it did the same job.
"""

import json
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

# The nodes of gibbs' integration change no cost, so its peers only spread as many chains over beta.
GIBBS_BETAS = np.geomspace(2, 0.02, 8, dtype=np.float32)


def main(peers: Mapping[str, Callable[..., Any]]) -> None:
    """usage: PEER MODEL [NAME=COUNT]... The first call compiles, and is not timed."""
    peer = peers[sys.argv[1]]
    counts = {name: int(count) for name, count in (argument.split("=") for argument in sys.argv[2:])}
    np.asarray(peer(**counts))
    start = time.perf_counter()
    samples = np.asarray(peer(**counts), np.float64)
    seconds = time.perf_counter() - start
    error = samples.std(ddof=1) / np.sqrt(samples.size)
    print(json.dumps({"seconds": seconds, "mean": samples.mean(), "error": error}))
