"""The CPU benchmarks of `teacher-student` and `random-labels`."""

from pathlib import Path

from programs import Measurement, Programs, best_of, wall_seconds
from scoreboard import Scoreboard

PERCEPTRON = "rule=perceptron", "records=2"
REDUCED = "method=reduced", "inputs=gaussian"
# Without these, an environment may pin NumPy's BLAS to a slower kernel.
ONE_BLAS_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OPENBLAS_CORETYPE": "", "OPENBLAS_L2_SIZE": ""}


def online(
    programs: Programs, threads: int, size: int, trajectories: int, steps: int, *more: str
) -> Measurement:
    return programs.api(
        threads,
        *PERCEPTRON,
        f"size={size}",
        f"trajectories={trajectories}",
        f"duration={steps / size}",
        *more,
    )


def against_peers(board: Scoreboard, programs: Programs, rounds: int) -> None:
    shape = "--size", 10_000, "--steps"
    batch = *PERCEPTRON, "mode=batch", "size=1000", "alpha=2", "dt=0.002", "trajectories=2", "step_bias=false"
    jobs = {
        "jax": programs.peer("jax", 1, 8, *shape, 2000),
        "numpy": programs.peer(
            "numpy", 1, 2, "--size", 1000, "--steps", 2000, workload="batch", environment=ONE_BLAS_THREAD
        ),
        "batch": programs.api(1, *batch, "duration=4"),
        "gaussian batch": programs.api(1, *batch, "duration=1", "inputs=gaussian"),
    }
    for threads in 1, 2:
        jobs[f"numba {threads}"] = programs.peer("numba", threads, 8, *shape, 40_000)
        jobs[f"ours {threads}"] = programs.command(
            threads, 8 * 4e8, *PERCEPTRON, "size=1e4", "trajectories=8", "duration=4"
        )
    rates = best_of(rounds, jobs)
    board.heading("Online Perceptron, 8 replicas of size 1e4, through the command, times")
    for name, ours, peer, least in (
        ("Numba peer, one thread", "ours 1", "numba 1", 1.5),
        ("Numba peer, two threads", "ours 2", "numba 2", 1.5),
        ("JAX peer", "ours 1", "jax", 10),
    ):
        board.row(name, rates[ours] / rates[peer], least=least, note=f"{rates[ours]:.3g}/s")
    board.heading("Batch Perceptron, size 1000, alpha 2, one thread, times NumPy on its BLAS")
    board.row(
        "binary inputs",
        rates["batch"] / rates["numpy"],
        least=2,
        note=f"{1e9 / rates['batch']:.0f} us a step",
    )
    board.row("Gaussian inputs", rates["gaussian batch"] / rates["numpy"])


def across_sizes(board: Scoreboard, programs: Programs, rounds: int) -> None:
    sizes = 10, 32, 33, 100, 513, 777, 3001, 10_000, 33_000, 1_000_000, 10_000_000
    jobs = {f"size {size}": online(programs, 1, size, max(1, 1_000_000 // size), 1000) for size in sizes}
    jobs["one replica of size 1e6, two threads"] = online(programs, 2, 1_000_000, 1, 2000)
    jobs["Gaussian inputs"] = online(programs, 1, 10_000, 8, 5000, "inputs=gaussian")
    jobs["drifting teacher"] = online(programs, 1, 10_000, 8, 5000, "drift_rate=1")
    jobs["double precision"] = online(programs, 1, 10_000, 8, 2000, "precision=double")
    rates = best_of(rounds, jobs)
    board.heading("Online Perceptron through the C++ API, times its own rate at size 1e4 on one thread")
    for name, rate in rates.items():
        bound = name.startswith("size") and name != "size 10"
        board.row(name, rate / rates["size 10000"], least=0.5 if bound else None, note=f"{rate:.3g}/s")


def whole_jobs(board: Scoreboard, programs: Programs) -> None:
    board.heading("Seconds for the whole command")
    reduced = programs.command_line(1, *PERCEPTRON, *REDUCED, "size=1e6", "trajectories=64", "duration=10")
    board.row("reduced chain, 64 replicas of 1e6 to t = 10, one thread", wall_seconds(reduced), most=15)
    board.row(
        "a million replicas of size 10, two threads",
        wall_seconds(programs.command_line(2, "size=10", "trajectories=1e6")),
    )
    figure = Programs(
        str(Path(__file__).parents[1] / "examples" / "fig3_6.toml"), programs.folder, programs.scratch
    )
    board.row("Fig. 3.6 at size 10000, two threads", wall_seconds(figure.command_line(2)), most=60)
    board.heading("Peak memory in MB, size 1e5")
    few = programs.peak_megabytes("size=1e5", "duration=1e-4", "trajectories=100")
    board.row("100 replicas", few)
    board.row(
        "1,000 replicas",
        programs.peak_megabytes("size=1e5", "duration=1e-4", "trajectories=1000"),
        most=round(1.1 * few, 1),
    )


def measure(board: Scoreboard, programs: Programs, rounds: int) -> None:
    against_peers(board, programs, rounds)
    across_sizes(board, programs, rounds)
    whole_jobs(board, programs)
