"""What the Python package adds to the engine's time."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from functools import partial

import thermolearn as tl
from programs import Programs, best_of, wall_seconds
from scoreboard import Scoreboard

ENDLESS = {
    "run": partial(tl.run, "single-weight", trajectories=1e13, quiet=True),
    "theory": partial(tl.theory, "single-weight", rule="perceptron", flip_rate=1, records=1e5, quiet=True),
}


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def seconds_to_stop(endless: Callable[[], object]) -> float:
    delay = 0.5
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    threading.Timer(delay, os.kill, [os.getpid(), signal.SIGINT]).start()
    start = time.perf_counter()
    with contextlib.suppress(KeyboardInterrupt):
        endless()
    return time.perf_counter() - start - delay


def measure(board: Scoreboard, programs: Programs, rounds: int) -> None:
    programs = Programs("single-weight", programs.folder, programs.scratch)
    result = programs.scratch / "result.h5"

    def run() -> object:
        return tl.run(
            programs.model,
            trajectories=3e6,
            backend="cpu",
            threads=2,
            quiet=True,
            output=result,
            overwrite=True,
        )

    board.heading("Python")
    rates = best_of(
        3 * rounds,
        {"command": programs.command(2, 1, "trajectories=3e6"), "python": lambda: 1 / seconds(run)},
    )
    note = f"of {1 / rates['command']:.2f} s"
    board.row("time of a run, over the command's", rates["command"] / rates["python"], most=1.03, note=note)

    def tiny_run() -> object:
        return tl.run(programs.model, trajectories=1, dt=0.2, quiet=True)

    board.row(
        "ms for a whole call with next to no work", 1e3 * min(seconds(tiny_run) for _ in range(20)), most=20
    )

    for name, sweeps in {
        "100 x 100": ("learning_rate=0.1:4:100", "ramp_time=0.1:10:100:log"),
        "one key": ("learning_rate=0.1:4:10000",),
    }.items():
        wall_seconds(programs.command_line(2, "trajectories=256", "dt=0.1", *sweeps))
        plot = [str(programs.folder / "thermolearn"), "plot", str(result)]
        best = min(
            seconds(partial(subprocess.run, plot, check=True, capture_output=True)) for _ in range(rounds)
        )
        size = f"{result.stat().st_size / 1e6:.0f} MB"
        board.row(f"seconds to open and plot 10,000 points, {name}", best, most=3, note=size)

    for name, endless in ENDLESS.items():
        board.row(f"seconds from Ctrl-C to the prompt, {name}", seconds_to_stop(endless), most=1)

    importing = [sys.executable, "-c", "import thermolearn"]
    board.row(
        "seconds to start Python and import the package", min(wall_seconds(importing) for _ in range(rounds))
    )
