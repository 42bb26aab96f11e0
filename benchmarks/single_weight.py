"""The CPU benchmarks of `single-weight`."""

from programs import Measurement, Programs, best_of, reported_rate, wall_seconds, widest_simd
from scoreboard import Scoreboard

STEPS = 4000
MILLION = 1 << 20


def command(
    programs: Programs, threads: int, trajectories: int, *settings: str, points: int = 1
) -> Measurement:
    return programs.command(
        threads, points * trajectories * STEPS, f"trajectories={trajectories}", "dt=0.002", *settings
    )


def api(
    programs: Programs, threads: int, trajectories: int, *settings: str, simd: str = "auto"
) -> Measurement:
    return programs.api(threads, f"trajectories={trajectories}", "dt=0.002", *settings, simd=simd)


def main_job(board: Scoreboard, programs: Programs, rounds: int) -> None:
    sweep = "learning_rate=0.5:8:16"
    measurements: dict[str, Measurement] = {}
    for threads in 1, 2:
        size = 2 * MILLION * threads
        measurements |= {
            f"numba {threads}": programs.peer("numba", threads, size),
            f"2 records {threads}": command(programs, threads, size, "records=2"),
            f"41 records {threads}": command(programs, threads, size, "records=41"),
            f"sweep of 16 points {threads}": command(
                programs, threads, size // 4, "records=2", sweep, points=16
            ),
            f"2 records, C++ API {threads}": api(programs, threads, size, "records=2"),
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
        "10,007 trajectories": api(programs, 1, 10_007, "records=2"),
        "333,333 trajectories of 1,237 steps": api(programs, 1, 333_333, "records=2", "duration=2.474"),
        "1,000 trajectories of a million steps": api(programs, 1, 1000, "records=2", "duration=2000"),
        "401 records": api(programs, 1, size, "records=401"),
        "sweep of 5 points": api(programs, 1, size, "records=2", "learning_rate=1:3:5"),
        "sweep of 16 points, 41 records": api(programs, 1, size // 2, "learning_rate=0.5:8:16"),
        "sweep of 1,000 points of 10,000 trajectories": api(
            programs, 1, 10_000, "records=2", "learning_rate=0.5:8:1000"
        ),
        "Perceptron": api(programs, 1, size, "records=2", "rule=perceptron"),
        "AdaTron": api(programs, 1, size, "records=2", "rule=adatron"),
        "AdaTron, 41 records": api(programs, 1, size, "rule=adatron"),
        "with the prediction process": api(programs, 1, size, "records=2", "flip_rate=1"),
        "double precision": api(programs, 1, size // 4, "records=2", "precision=double"),
        "baseline SIMD": api(programs, 1, size // 4, "records=2", simd="baseline"),
    }
    if widest_simd() == "avx512":
        jobs["AVX2"] = api(programs, 1, size, "records=2", simd="avx2")
        jobs["Numba peer on AVX2"] = programs.peer(
            "numba", 1, size, environment={"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
        )
    rates = best_of(rounds, jobs)
    numba = rates.pop("numba")
    board.heading(
        "Other jobs, through the C++ API on one thread, times the Numba peer's rate on the main job"
    )
    for name, rate in rates.items():
        board.row(name, rate / numba, note=f"{rate:.3g}/s")


def footprint(board: Scoreboard, programs: Programs) -> None:
    board.heading("Peak memory in MB, 41 records")
    usual = programs.peak_megabytes("dt=0.002", "trajectories=1e6")
    board.row("1e6 trajectories", usual, most=200)
    # Only the longer run reaches a checkpoint, which needs the file's buffers while the tallies are held.
    saving = programs.peak_megabytes("dt=0.002", "trajectories=1e6", flags=("--checkpoint-seconds", "0.1"))
    board.row("the same with checkpoints", saving)
    board.row(
        "1e8 trajectories",
        programs.peak_megabytes("dt=0.002", "trajectories=1e8"),
        most=round(1.05 * saving, 1),
    )
    board.row(
        "sweep of 160 points",
        programs.peak_megabytes("dt=0.002", "trajectories=1e5", "learning_rate=0.5:8:160"),
        most=200,
    )
    board.heading("Seconds for the whole command with 1,000 trajectories")
    for rule in "hebbian", "perceptron", "adatron":
        command = programs.command_line(2, "trajectories=1000", f"rule={rule}")
        board.row(rule, min(wall_seconds(command) for _ in range(5)), most=0.1)


def measure(board: Scoreboard, programs: Programs, rounds: int) -> None:
    main_job(board, programs, rounds)
    other_jobs(board, programs, rounds)
    footprint(board, programs)
