"""What a trustworthy run costs: checkpoints, stopping, ranks, the step bias and the input limits."""

import json
import random
import re
import signal
import subprocess
import time
from functools import partial
from pathlib import Path

from programs import Programs, best_of, wall_seconds
from scoreboard import Scoreboard

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n"]
KILLS = 50


def stored_numbers(programs: Programs) -> object:
    shown = subprocess.check_output([programs.folder / "thermolearn", "show", "--json", output(programs)])
    return json.loads(shown)["data_vars"]


def output(programs: Programs) -> Path:
    return programs.scratch / "result.h5"


def resuming(programs: Programs, threads: int, *settings: str) -> list[str]:
    return [word.replace("--overwrite", "--resume") for word in programs.command_line(threads, *settings)]


def kills(board: Scoreboard, programs: Programs) -> None:
    """Each kill is followed by a resume on other threads or ranks. Checkpoints take much of the time, so many
    kills land inside one."""
    sweep = "trajectories=2e5", "records=5", "keep=3", "dt=0.002", "learning_rate=1:4:3", "seed=1:2:2"
    often = ["--checkpoint-seconds", "0.01"]
    output(programs).unlink(missing_ok=True)
    whole = wall_seconds(resuming(programs, 2, *sweep) + often)
    unbroken = stored_numbers(programs)
    moments = random.Random(1)
    same = resumed = 0
    for trial in range(KILLS):
        output(programs).unlink()
        with subprocess.Popen(resuming(programs, 2, *sweep) + often, stdout=subprocess.DEVNULL) as process:
            time.sleep(moments.uniform(0, 0.9 * whole))
            process.kill()
        resumed += output(programs).exists()
        wall_seconds([[], [], [*MPIRUN, "3"]][trial % 3] + resuming(programs, 1 + trial % 2, *sweep))
        same += stored_numbers(programs) == unbroken
    board.heading(f"A sweep killed at {KILLS} random moments")
    board.row(
        "resumes that gave the unbroken run's bits", same, least=KILLS, note=f"{resumed} from a checkpoint"
    )
    board.row("files left beside the result", len(list(programs.scratch.glob(".thermolearn*"))), most=0)


def seconds_to_stop(command: list[str]) -> float:
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        time.sleep(3)
        if process.poll() is not None:
            return float("inf")
        start = time.perf_counter()
        process.send_signal(signal.SIGTERM)
    return time.perf_counter() - start


def stopping(board: Scoreboard, programs: Programs) -> None:
    networks = Programs("teacher-student", programs.folder, programs.scratch)
    board.heading("Seconds from SIGTERM to the end of the process, the checkpoint written")
    for name, command in {
        "sweep of 16 points": programs.command_line(
            2, "trajectories=1e9", "dt=0.002", "learning_rate=1:8:16"
        ),
        "two replicas of size 1e7": networks.command_line(2, "size=1e7", "trajectories=2"),
        "batch of size 1e4": networks.command_line(2, "size=1e4", "mode=batch", "rule=perceptron"),
        "batch of size 1e5": networks.command_line(2, "size=1e5", "alpha=1", "mode=batch", "rule=perceptron"),
        "30,000 records": programs.command_line(2, "trajectories=1e9", "records=3e4", "dt=2e-4"),
        **{
            name: Programs(model, programs.folder, programs.scratch).command_line(2, *settings)
            for name, (model, *settings) in {
                "gibbs of size 2,000": ("gibbs", "size=2000", "student=erf"),
                "ising-perceptron of size 1e4": ("ising-perceptron", "size=1e4"),
                "committee of size 1e6": ("committee", "size=1e6", "precision=double"),
            }.items()
        },
    }.items():
        board.row(name, seconds_to_stop(command), most=2)


def share_spent_saving(command: list[str], result: Path) -> float:
    """The wall time beyond the simulation itself: an upper bound, with theory and analysis in it."""
    wall = wall_seconds(command)
    shown = subprocess.check_output([command[0], "show", "--json", result])
    return 100 * (1 - float(json.loads(shown)["attrs"]["seconds"]) / wall)


def costs(board: Scoreboard, programs: Programs, rounds: int) -> None:
    board.heading("Per cent of the time")
    long_sweep = programs.command_line(2, "trajectories=1e7", "dt=0.002", "learning_rate=1:8:16")
    board.row(
        "outside the simulation, with checkpoints, 16 points",
        share_spent_saving(long_sweep, output(programs)),
        most=2,
    )
    for trajectories in "1e5", "1e6":
        rates = best_of(
            5 * rounds,
            {
                flag: programs.api(2, f"trajectories={trajectories}", f"step_bias={flag}")
                for flag in ("true", "false")
            },
        )
        board.row(
            f"added by the step bias, {trajectories} trajectories",
            100 * (rates["false"] / rates["true"] - 1),
            most=5,
        )
    rates = best_of(
        rounds,
        {name: programs.api(2, "dt=0.002", "records=2", f"integrator={name}") for name in ("euler", "heun")},
    )
    board.row("added to a step by heun", 100 * (rates["euler"] / rates["heun"] - 1))


def megabytes_sent(command: list[str]) -> tuple[float, float]:
    """To rank 1 and from it, by Open MPI's own count."""
    counting = ["--mca", "pml_monitoring_enable", "2", "--mca", "pml_monitoring_enable_output", "1"]
    report = subprocess.check_output([*MPIRUN, "2", *counting, *command], text=True)
    sent = dict(re.findall(r"^E\s+(\d)\s+\d\s+(\d+) bytes", report, re.M))
    return int(sent["0"]) / 1e6, int(sent["1"]) / 1e6


def runs_per_second(command: list[str]) -> float:
    return 1 / wall_seconds(command)


def ranks(board: Scoreboard, programs: Programs, rounds: int) -> None:
    command = programs.command_line(1, "trajectories=4e7", "dt=0.002")
    rates = best_of(rounds, {count: partial(runs_per_second, [*MPIRUN, count, *command]) for count in "12"})
    board.heading("MPI, one thread a rank, the whole command")
    board.row("two ranks over one", rates["2"] / rates["1"], least=1.8)
    down, up = megabytes_sent(
        programs.command_line(1, "trajectories=1e6", "dt=0.002", "learning_rate=1:8:16")
    )
    board.row("MB sent to a rank, 16 points of 41 records", down)
    board.row("MB sent back", up)


def refusals(board: Scoreboard, programs: Programs) -> None:
    board.heading("Seconds to refuse input past a limit")
    config = programs.scratch / "config.toml"
    for name, text in {
        "a config of 100 MB": "# padding\n" * 10_000_000,
        "nesting 100,000 deep": "times = " + "[" * 100_000,
        "1e12 sweep points": "[sweep]\n"
        + "".join(f"{key} = {{ from = 1, to = 2, points = 1e6 }}\n" for key in ("stiffness", "temperature")),
        "1e9 records": "records = 1e9",
        "1e10 stored trajectories": "trajectories = 1e10\nkeep = 1e10",
    }.items():
        config.write_text(f"model = 'single-weight'\n{text}")
        command = [
            "/usr/bin/time",
            "--format=%e %M",
            str(programs.folder / "thermolearn"),
            "run",
            str(config),
        ]
        outcome = subprocess.run(command, capture_output=True, text=True)
        seconds, kilobytes = map(float, outcome.stderr.split()[-2:])
        board.row(
            name,
            seconds if outcome.returncode == 2 else float("inf"),
            most=1,
            note=f"{kilobytes / 1e3:.0f} MB",
        )


def measure(board: Scoreboard, programs: Programs, rounds: int) -> None:
    programs = Programs("single-weight", programs.folder, programs.scratch)
    kills(board, programs)
    stopping(board, programs)
    costs(board, programs, rounds)
    ranks(board, programs, rounds)
    refusals(board, programs)
