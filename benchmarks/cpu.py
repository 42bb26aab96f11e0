"""CPU speed and memory, beside the peers. docs/performance.md gives the method and the current figures."""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from scoreboard import Scoreboard

PEERS = Path(__file__).parent / "peers"
STEPS = 4000
MILLION = 1 << 20
Measurement = Callable[[], float]


def reported_rate(*command: object, environment: dict[str, str] | None = None) -> float:
    output = subprocess.check_output([str(part) for part in command], env=os.environ | (environment or {}))
    return float(json.loads(output)["weight_steps_per_second"])


class Programs:
    """Each method returns a measurement of weight-steps per second."""

    def __init__(self, folder: Path, scratch: Path) -> None:
        self.folder = folder
        self.scratch = scratch

    def command_line(self, threads: int, *settings: str) -> list[str]:
        flags = [part for setting in settings for part in ("--sweep" if ":" in setting else "--set", setting)]
        return [
            str(self.folder / "thermolearn"),
            "run",
            "single-weight",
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

    def command(self, threads: int, trajectories: int, *settings: str, points: int = 1) -> Measurement:
        """From the start of the process to its end, the file written."""
        line = self.command_line(threads, f"trajectories={trajectories}", "dt=0.002", *settings)
        return lambda: points * trajectories * STEPS / wall_seconds(line)

    def api(self, threads: int, trajectories: int, *settings: str, simd: str = "auto") -> Measurement:
        return lambda: reported_rate(
            self.folder / "timed_run",
            "cpu",
            simd,
            threads,
            f"trajectories={trajectories}",
            "dt=0.002",
            *settings,
        )

    def peer(
        self, name: str, threads: int, trajectories: int, environment: dict[str, str] | None = None
    ) -> Measurement:
        program = (
            [self.folder / "simd_peer"] if name == "simd" else [sys.executable, PEERS / f"{name}_peer.py"]
        )
        return lambda: reported_rate(
            *program,
            "single-weight",
            "--trajectories",
            trajectories,
            "--threads",
            threads,
            environment=environment,
        )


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
    return "avx512" if "avx512dq" in flags else "avx2" if "avx2" in flags else "baseline"


def main_job(board: Scoreboard, programs: Programs, rounds: int) -> None:
    sweep = "learning_rate=0.5:8:16"
    measurements: dict[str, Measurement] = {}
    for threads in 1, 2:
        size = 2 * MILLION * threads
        measurements |= {
            f"numba {threads}": programs.peer("numba", threads, size),
            f"2 records {threads}": programs.command(threads, size, "records=2"),
            f"41 records {threads}": programs.command(threads, size, "records=41"),
            f"sweep of 16 points {threads}": programs.command(
                threads, size // 4, "records=2", sweep, points=16
            ),
            f"2 records, C++ API {threads}": programs.api(threads, size, "records=2"),
        }
    measurements |= {
        "simd": programs.peer("simd", 1, MILLION // 4),
        "jax": programs.peer("jax", 1, MILLION // 16),
        "noise": lambda: reported_rate(programs.folder / f"noise_limit_{widest_simd()}"),
    }
    rates = best_of(rounds, measurements)

    targets = {"2 records": 1.5, "2 records, C++ API": 1.5, "41 records": 1.2, "sweep of 16 points": 6}
    for threads in 1, 2:
        numba = rates[f"numba {threads}"]
        board.heading(f"Times the Numba peer's {numba:.3g} weight-steps/s, on {threads} thread(s)")
        for name, target in targets.items():
            rate = rates[f"{name} {threads}"]
            board.row(name, rate / numba, least=target, note=f"{rate:.3g}/s")
    board.heading("Two threads over one")
    peer_scaling = rates["numba 2"] / rates["numba 1"]
    board.row("Numba peer", peer_scaling)
    for name in targets:
        board.row(name, rates[f"{name} 2"] / rates[f"{name} 1"], least=1.8 if peer_scaling >= 1.8 else None)
    board.heading("2 records on one thread, times")
    for name, key, least in (
        ("JAX peer", "jax", 6),
        ("C++ SIMD peer", "simd", 2),
        ("bare noise generator", "noise", None),
    ):
        board.row(name, rates["2 records 1"] / rates[key], least=least, note=f"its {rates[key]:.3g}/s")


def other_jobs(board: Scoreboard, programs: Programs, rounds: int) -> None:
    size = MILLION // 2
    jobs = {
        "numba": programs.peer("numba", 1, size),
        "10,007 trajectories": programs.api(1, 10_007, "records=2"),
        "333,333 trajectories of 1,237 steps": programs.api(1, 333_333, "records=2", "duration=2.474"),
        "1,000 trajectories of a million steps": programs.api(1, 1000, "records=2", "duration=2000"),
        "401 records": programs.api(1, size, "records=401"),
        "sweep of 5 points": programs.api(1, size, "records=2", "learning_rate=1:3:5"),
        "sweep of 16 points, 41 records": programs.api(1, size // 2, "learning_rate=0.5:8:16"),
        "sweep of 1,000 points of 10,000 trajectories": programs.api(
            1, 10_000, "records=2", "learning_rate=0.5:8:1000"
        ),
        "Perceptron": programs.api(1, size, "records=2", "rule=perceptron"),
        "AdaTron": programs.api(1, size, "records=2", "rule=adatron"),
        "AdaTron, 41 records": programs.api(1, size, "rule=adatron"),
        "with the prediction process": programs.api(1, size, "records=2", "flip_rate=1"),
        "double precision": programs.api(1, size // 4, "records=2", "precision=double"),
        "baseline SIMD": programs.api(1, size // 4, "records=2", simd="baseline"),
    }
    if widest_simd() == "avx512":
        jobs["AVX2"] = programs.api(1, size, "records=2", simd="avx2")
        jobs["Numba peer on AVX2"] = programs.peer(
            "numba", 1, size, {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
        )
    rates = best_of(rounds, jobs)
    numba = rates.pop("numba")
    board.heading(
        "Other jobs, through the C++ API on one thread, times the Numba peer's rate on the main job"
    )
    for name, rate in rates.items():
        board.row(name, rate / numba, note=f"{rate:.3g}/s")


def footprint(board: Scoreboard, programs: Programs) -> None:
    def peak_megabytes(*settings: str) -> float:
        command = ["/usr/bin/time", "--format=%M", *programs.command_line(2, "dt=0.002", *settings)]
        return int(subprocess.run(command, check=True, capture_output=True).stderr) * 1024 / 1e6

    board.heading("Peak memory in MB, 41 records")
    usual = peak_megabytes("trajectories=1e6")
    board.row("1e6 trajectories", usual, most=200)
    board.row("1e8 trajectories", peak_megabytes("trajectories=1e8"), most=round(1.05 * usual, 1))
    board.row("sweep of 160 points", peak_megabytes("trajectories=1e5", "learning_rate=0.5:8:160"), most=200)
    board.heading("Seconds for the whole command with 1,000 trajectories")
    for rule in "hebbian", "perceptron", "adatron":
        command = programs.command_line(2, "trajectories=1000", f"rule={rule}")
        board.row(rule, min(wall_seconds(command) for _ in range(5)), most=0.1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--rounds", type=int, default=3, help="each figure is the best of this many")
    arguments = parser.parse_args()
    board = Scoreboard()
    print(f"{platform.machine()}, {widest_simd()}, {len(os.sched_getaffinity(0))} cores")
    with tempfile.TemporaryDirectory() as scratch:
        programs = Programs(arguments.build / "bin", Path(scratch))
        main_job(board, programs, arguments.rounds)
        other_jobs(board, programs, arguments.rounds)
        footprint(board, programs)
    return board.exit_status


if __name__ == "__main__":
    sys.exit(main())
