"""The CPU benchmarks of typed rules and schedules, and of `optimize`."""

from programs import Programs, best_of, wall_seconds
from scoreboard import Scoreboard

FORMULAS = {"hebbian": "1", "perceptron": "u < 0", "adatron": "max(-u, 0)"}
BARE = "records=2", "step_bias=false"
FORMS = {
    "single weight": ("single-weight", "trajectories=65536", "dt=0.001"),
    "online, size 1e4": ("teacher-student", "size=1e4", "trajectories=2", "duration=3"),
    "online, size 100": ("teacher-student", "size=100", "trajectories=1024", "duration=50"),
    "reduced chain": ("teacher-student", "method=reduced", "inputs=gaussian", "size=1e5", "duration=4"),
}


def against_built_in(board: Scoreboard, programs: Programs, rounds: int) -> None:
    for form, (model, *settings) in FORMS.items():
        of_model = Programs(model, programs.folder, programs.scratch)
        rules = *FORMULAS, *FORMULAS.values(), "u < 0.5", "exp(-u/2)", "sigmoid(-2*u)"
        jobs = {rule: of_model.api(1, *BARE, *settings, "learning_rate=1", f"rule={rule}") for rule in rules}
        jobs["schedule"] = of_model.api(1, *BARE, *settings, "rule=perceptron", "schedule=1/(1 + t)")
        rates = best_of(rounds, jobs)
        board.heading(f"Typed over built in: {form}, one thread")
        for name, formula in FORMULAS.items():
            board.row(name, rates[formula] / rates[name], least=0.65, note=f"{rates[formula]:.3g}/s")
        for name in "schedule", *rules[-3:]:
            board.row(f"{name}, over perceptron", rates[name] / rates["perceptron"])


def optimization(board: Scoreboard, programs: Programs) -> None:
    board.heading("Seconds to optimize 20 pieces and run the result, two threads")
    for rule, search in *((rule, "theory") for rule in FORMULAS), ("hebbian", "simulation"):
        command = Programs("single-weight", programs.folder, programs.scratch).command_line(2, f"rule={rule}")
        command[command.index("run")] = "optimize"
        seconds = wall_seconds([*command, "--minimize", "heat", "--search", search])
        board.row(f"{rule}, by {search}", seconds, most=60)


def measure(board: Scoreboard, programs: Programs, rounds: int) -> None:
    against_built_in(board, programs, rounds)
    optimization(board, programs)
