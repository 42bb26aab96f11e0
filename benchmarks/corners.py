"""Looks for slow corners: every model's default run, and what other settings do to its time."""

import json
import subprocess

import thermolearn as tl
from programs import Programs, wall_seconds, widest_simd
from scoreboard import Scoreboard


def by_api(programs: Programs, model: str, simd: str, *settings: str) -> dict[str, float]:
    command = [str(programs.folder / "timed_run"), model, "cpu", simd, "1", *settings]
    return dict(json.loads(subprocess.check_output(command)))


def measure(board: Scoreboard, programs: Programs, rounds: int) -> None:
    board.heading(
        "Per cent of a default run outside its kernels, on one thread; then its seconds, and the time"
    )
    print(
        "over that in double precision, on AVX2, with 2 and 401 records, and with ten times the trajectories"
    )
    for name, model in tl.models().items():
        command = Programs(name, programs.folder, programs.scratch).command_line(1)
        whole = min(wall_seconds(command) for _ in range(rounds))
        plain = min((by_api(programs, name, "auto") for _ in range(rounds)), key=lambda run: run["seconds"])
        others = [
            by_api(programs, name, "auto", "precision=double"),
            by_api(programs, name, "baseline" if widest_simd() == "baseline" else "avx2"),
            by_api(programs, name, "auto", "records=2"),
            by_api(programs, name, "auto", "records=401"),
            by_api(programs, name, "auto", f"trajectories={model.keys['trajectories'].default}e1"),
        ]
        ratios = " ".join(f"{run['seconds'] / plain['seconds']:4.1f}" for run in others)
        board.row(name, 100 * (1 - plain["simulating"] / whole), most=20, note=f"{whole:.2f} {ratios}  ")
