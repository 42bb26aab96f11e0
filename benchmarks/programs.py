"""Runs and times the command, the C++ API and the peers."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

PEERS = Path(__file__).parent / "peers"
Measurement = Callable[[], float]


def reported_rate(*command: object, environment: dict[str, str] | None = None) -> float:
    """An empty value in `environment` removes its variable."""
    variables = {name: value for name, value in (os.environ | (environment or {})).items() if value}
    output = subprocess.check_output([str(part) for part in command], env=variables)
    return float(json.loads(output)["weight_steps_per_second"])


class Programs:
    """Each method returns a measurement of weight-steps per second."""

    def __init__(self, model: str, folder: Path, scratch: Path) -> None:
        self.model = model
        self.folder = folder
        self.scratch = scratch

    def command_line(self, threads: int, *settings: str) -> list[str]:
        flags = [part for setting in settings for part in ("--sweep" if ":" in setting else "--set", setting)]
        return [
            str(self.folder / "thermolearn"),
            "run",
            self.model,
            "--backend",
            "cpu",
            "--quiet",
            "--threads",
            str(threads),
            "-o",
            str(self.scratch / "result.h5"),
            "--overwrite",
            *flags,
        ]

    def command(self, threads: int, weight_steps: float, *settings: str) -> Measurement:
        """From the start of the process to its end, the file written."""
        return lambda: weight_steps / wall_seconds(self.command_line(threads, *settings))

    def api(self, threads: int, *settings: str, simd: str = "auto") -> Measurement:
        return lambda: reported_rate(self.folder / "timed_run", self.model, "cpu", simd, threads, *settings)

    def peer(
        self,
        name: str,
        threads: int,
        trajectories: int,
        *more: object,
        workload: str = "",
        environment: dict[str, str] | None = None,
    ) -> Measurement:
        program = (
            [self.folder / "simd_peer"] if name == "simd" else [sys.executable, PEERS / f"{name}_peer.py"]
        )
        flags = ["--trajectories", trajectories, "--threads", threads, *more]
        return lambda: reported_rate(*program, workload or self.model, *flags, environment=environment)

    def peak_megabytes(self, *settings: str, flags: tuple[str, ...] = ()) -> float:
        command = ["/usr/bin/time", "--format=%M", *self.command_line(2, *settings), *flags]
        return int(subprocess.run(command, check=True, capture_output=True).stderr) * 1024 / 1e6


def wall_seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def best_of(rounds: int, measurements: dict[str, Measurement]) -> dict[str, float]:
    """Takes turns, so that a slow spell of the machine falls on all alike."""
    turns = [{name: measure() for name, measure in measurements.items()} for _ in range(rounds)]
    return {name: max(turn[name] for turn in turns) for name in measurements}


def widest_simd() -> str:
    flags = Path("/proc/cpuinfo").read_text().split()
    return "avx512" if "avx512bw" in flags else "avx2" if "avx2" in flags else "baseline"
