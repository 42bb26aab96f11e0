"""The CPU benchmarks of `langevin`, whose physics is all typed."""

from programs import Measurement, Programs, best_of, wall_seconds, widest_simd
from scoreboard import Scoreboard

STEPS = 10_000
RING = "potential=-cos(x)", "force=1.5", "period=2*pi", "dt=0.001", "duration=10", "records=2"
# The Hebbian weight for one label. Its heat is the same, and it is also the built-in model's default.
HEBBIAN = "potential=x^2/2-3*min(t/2,1)*x", "dt=0.002", "duration=8", "records=2"


def chain(length: int) -> tuple[str, ...]:
    """Anharmonic springs in a row, whose first is dragged."""
    names = [f"x{n}" for n in range(length)]
    springs = [f"({b}-{a})^2/2+({b}-{a})^4/4" for a, b in zip(["t", *names], names, strict=False)]
    starts = [f"start.{name}=0" for name in names]
    return f"coordinates={names}", "potential=" + "+".join(springs), *starts, "dt=0.001", "duration=2"


def ring_beside_peers(board: Scoreboard, programs: Programs, rounds: int) -> None:
    def peer(name: str, threads: int, trajectories: int) -> Measurement:
        return programs.peer(name, threads, trajectories, "--steps", STEPS, workload="ring")

    measurements = {"jax": peer("jax", 1, 1 << 14), "diffrax": peer("diffrax", 1, 1 << 14)}
    for threads in 1, 2:
        size = threads << 19
        measurements[f"numba {threads}"] = peer("numba", threads, size)
        measurements[f"ours {threads}"] = programs.command(threads, size * STEPS, f"trajectories={size}", *RING)
    rates = best_of(rounds, measurements)
    board.heading(f"The ring, whole command, at {rates['ours 1']:.3g} steps/s on one thread, times")
    for name, ours, other, least in (
        ("Numba peer", "ours 1", "numba 1", 1),
        ("Numba peer, two threads", "ours 2", "numba 2", 1),
        ("JAX peer", "ours 1", "jax", 3),
        ("Diffrax peer", "ours 1", "diffrax", 10),
    ):
        board.row(name, rates[ours] / rates[other], least=least, note=f"its {rates[other]:.3g}/s")


def typed_beside_built_in(board: Scoreboard, programs: Programs, rounds: int) -> None:
    built_in = Programs("single-weight", programs.folder, programs.scratch)
    board.heading("A typed Hebbian weight over the built-in one, C++ API on one thread")
    for simd in sorted({widest_simd(), "avx2"} if widest_simd() != "baseline" else {"baseline"}):
        size = "trajectories=1e6"
        rates = best_of(
            rounds,
            {
                "typed": programs.api(1, size, *HEBBIAN, simd=simd),
                "built in": built_in.api(1, size, "dt=0.002", "records=2", simd=simd),
            },
        )
        board.row(simd, rates["typed"] / rates["built in"], least=0.65, note=f"{rates['typed']:.3g}/s")


def other_jobs(board: Scoreboard, programs: Programs, rounds: int) -> None:
    board.heading("Nanoseconds for a step of one coordinate, C++ API on one thread")
    jobs = {
        "ring, 41 records": (1, "trajectories=2e5", *RING[:-1]),
        "ring, double precision": (1, "trajectories=1e5", *RING, "precision=double"),
        "ring, Heun": (1, "trajectories=2e5", *RING, "integrator=heun"),
        "driven double well": (1, "trajectories=2e5", "potential=x^4-2*x^2+x*sin(t)", "dt=0.001"),
        "anharmonic chain of 3": (3, "trajectories=2e5", "records=2", *chain(3)),
        "anharmonic chain of 32": (32, "trajectories=2e4", "records=2", *chain(32)),
    }
    for name, (coordinates, *settings) in jobs.items():
        rate = best_of(rounds, {name: programs.api(1, *settings)})[name]
        board.row(name, 1e9 / rate / coordinates)
    board.heading("Seconds for the whole command with 1,000 trajectories, theory included")
    for name, system in ("ring", RING), ("Hebbian weight", HEBBIAN):
        command = programs.command_line(2, "trajectories=1000", *system)
        board.row(name, min(wall_seconds(command) for _ in range(3)))


def measure(board: Scoreboard, programs: Programs, rounds: int) -> None:
    ring_beside_peers(board, programs, rounds)
    typed_beside_built_in(board, programs, rounds)
    other_jobs(board, programs, rounds)
