"""The CPU benchmarks of the models of chapter 5 and of the notes, each beside the faster of its peers."""

import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import thermolearn as tl
from programs import PEERS, Programs, wall_seconds
from scoreboard import Scoreboard

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
BOTH = "numba", "jax"


@dataclass(frozen=True)
class Job:
    """The peers run `share` of the trajectories."""

    model: str
    name: str
    trajectories: int
    share: float
    counts: dict[str, int]
    settings: Mapping[str, Any]
    observable: str
    peers: tuple[str, ...] = ("numba",)
    least: float | None = 5


def causal_network(name: str, trajectories: int, **counts: int) -> Job:
    settings = {**counts, "feedback": 1, "records": counts["steps"] + 1}
    return Job("causal-network", name, trajectories, 1 / 16, counts, settings, "history_information")


def jump_process(trajectories: int, states: int, duration: int, records: int) -> Job:
    """The target is for the jumps. With 41 records, lanes wait for each other at each."""
    counts = {"states": states, "duration": duration, "records": records}
    name = f"{states} states, {3 * duration} jumps, {records} records"
    settings = {**counts, "preset": "ring"}
    return Job(
        "jump-process",
        name,
        trajectories,
        1 / 8,
        counts,
        settings,
        "current",
        least=5 if records == 2 else None,
    )


def linear_tracker(name: str, trajectories: int, steps: int) -> Job:
    settings = {"duration": steps / 1000, "dt": 0.001}
    return Job("linear-tracker", name, trajectories, 1 / 16, {"steps": steps}, settings, "heat", BOTH)


def committee(size: int, hidden: int, steps: int) -> Job:
    widths = {"size": size, "hidden": hidden}
    settings = {**widths, "teacher_hidden": hidden, "duration": steps / size}
    return Job(
        "committee", f"N = {size}, K = {hidden}", 64, 1 / 8, {**widths, "steps": steps}, settings, "R11", BOTH
    )


def spiked(size: int, steps: int) -> Job:
    settings = {"size": size, "duration": steps / size}
    return Job("spiked", f"N = {size}", 64, 1 / 8, {"size": size, "steps": steps}, settings, "R", BOTH)


def rbm(trajectories: int, visible: int, hidden: int, steps: int) -> Job:
    widths = {"visible": visible, "hidden": hidden}
    settings = {**widths, "duration": steps / 1000, "dt": 0.001}
    return Job(
        "rbm",
        f"{visible} x {hidden}",
        trajectories,
        1 / 8,
        {**widths, "steps": steps},
        settings,
        "heat",
        BOTH,
    )


def gibbs(trajectories: int, size: int, steps: int, student: str, chains: int = 8) -> Job:
    counts = {"size": size, "steps": steps, "chains": chains, "is_erf": int(student == "erf")}
    settings = {"size": size, "student": student, "integration": chains > 1}
    settings |= {"duration": steps / 100, "dt": 0.01, "step_bias": False}
    name = f"{student}, N = {size}, {chains} chain(s)"
    return Job("gibbs", name, trajectories, 1 / 4, counts, settings, "R", ("numpy", "jax"), least=2)


def ising_perceptron(trajectories: int, **counts: int) -> Job:
    return Job("ising-perceptron", f"N = {counts['size']}", trajectories, 1 / 4, counts, {**counts}, "R")


def learning_coefficient(trajectories: int, width: int) -> Job:
    settings = {
        "potential": "reduced-rank",
        "inputs": width,
        "hidden": width,
        "outputs": width,
    }
    counts = {"width": width, "steps": 100_000}
    return Job(
        "learning-coefficient", f"{2 * width**2} coordinates", trajectories, 1 / 16, counts, settings, "llc"
    )


JOBS = (
    causal_network("4 steps, 2 levels", 8_000_000, steps=4, levels=2),
    causal_network("100 steps, 16 levels", 1_000_000, steps=100, levels=16),
    linear_tracker("1,000 steps", 800_000, 1000),
    linear_tracker("100,000 steps", 8192, 100_000),
    jump_process(500_000, 3, 100, 2),
    jump_process(65536, 1000, 1000, 2),
    jump_process(4_000_000, 3, 1, 41),
    jump_process(65536, 1000, 1000, 41),
    committee(100, 2, 100_000),
    committee(4000, 8, 1000),
    spiked(100, 100_000),
    spiked(50_000, 300),
    rbm(4096, 4, 2, 10_000),
    rbm(64, 256, 32, 2000),
    gibbs(256, 48, 1000, "linear"),
    gibbs(256, 48, 1000, "erf"),
    gibbs(256, 48, 4000, "linear", chains=1),
    gibbs(16, 400, 400, "linear"),
    gibbs(16, 400, 400, "erf"),
    gibbs(16, 400, 1000, "linear", chains=1),
    ising_perceptron(1024, size=200, sweeps=600),
    ising_perceptron(64, size=1000, sweeps=600),
    learning_coefficient(1024, 2),
    learning_coefficient(256, 5),
)


def in_python(job: Job) -> tuple[float, float, float]:
    """Seconds, and the observable with its error."""
    start = time.perf_counter()
    ds = tl.run(
        job.model, backend="cpu", threads=1, quiet=True, trajectories=job.trajectories, **job.settings
    )
    end = ds.isel(time=-1)
    return time.perf_counter() - start, float(end[job.observable]), float(end[job.observable + "_stderr"])


def peer_seconds(peer: str, job: Job, value: float, error: float) -> float:
    counts = {"trajectories": round(job.trajectories * job.share), **job.counts}
    command = [
        sys.executable,
        str(PEERS / f"{peer}_models.py"),
        job.model,
        *(f"{k}={v}" for k, v in counts.items()),
    ]
    found = json.loads(subprocess.check_output(command, env=os.environ | ONE_THREAD))
    spread = error * math.sqrt(1 / job.share)
    if abs(found["mean"] - value) > 6 * math.hypot(max(found["error"], spread), error):
        sys.exit(f"{job.model}, {job.name}: {peer} gives {found['mean']}, and thermolearn {value}")
    return float(found["seconds"]) / job.share


def measure(board: Scoreboard, programs: Programs, rounds: int) -> None:
    board.heading(
        "Whole command on one thread, times the faster peer; then seconds by command, Python and C++"
    )
    for job in JOBS:
        if job.model != programs.model:
            continue
        settings = [
            f"trajectories={job.trajectories}",
            *(f"{key}={value}" for key, value in job.settings.items()),
        ]
        python, value, error = in_python(job)
        command = min(wall_seconds(programs.command_line(1, *settings)) for _ in range(rounds))
        api = subprocess.check_output(
            [programs.folder / "timed_run", job.model, "cpu", "auto", "1", *settings]
        )
        seconds, peer = min((peer_seconds(peer, job, value, error), peer) for peer in job.peers)
        note = f"{peer:<6}{command:.2f} {python:.2f} {json.loads(api)['seconds']:.2f}"
        board.row(f"{job.model}, {job.name}", seconds / command, least=job.least, note=note)


def loading(board: Scoreboard, programs: Programs, rounds: int) -> None:
    board.heading("Reading a CSV file of 100 columns")
    path = programs.scratch / "data.csv"
    rows = np.column_stack([np.random.default_rng(1).normal(size=(1000, 99)), np.arange(1000) % 2])
    text = "".join(",".join(f"{number:.7f}" for number in row) + "\n" for row in rows)
    own = Programs("ising-perceptron", programs.folder, programs.scratch)
    for megabytes in 10, 100, 1000:
        path.write_text(text * round(megabytes * 1e6 / len(text)))
        command = own.command_line(1, f"data={path}")
        command[command.index("run")] = "theory"
        board.row(
            f"seconds for {megabytes} MB",
            min(wall_seconds(command) for _ in range(rounds)),
            most=3 if megabytes == 100 else None,
        )
        peak = subprocess.run(
            ["/usr/bin/time", "--format=%M", *command], check=True, capture_output=True
        ).stderr
        board.row(f"peak MB for {megabytes} MB", int(peak) * 1024 / 1e6)
