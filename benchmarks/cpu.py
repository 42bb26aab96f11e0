"""CPU speed and memory, beside the peers. docs/performance.md gives the method and the current figures."""

import argparse
import os
import platform
import sys
import tempfile
from pathlib import Path

import corners
import langevin
import long_runs
import models
import networks
import python_package
import single_weight
import typed_rules
from programs import Programs, widest_simd
from scoreboard import Scoreboard

SUITES = {
    "single-weight": single_weight.measure,
    "teacher-student": networks.measure,
    "langevin": langevin.measure,
    "typed-rules": typed_rules.measure,
    **{job.model: models.measure for job in models.JOBS},
    "data": models.loading,
    "corners": corners.measure,
    "long-runs": long_runs.measure,
    "python": python_package.measure,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--rounds", type=int, default=3, help="each figure is the best of this many")
    parser.add_argument("--only", choices=SUITES)
    arguments = parser.parse_args()
    board = Scoreboard()
    print(f"{platform.machine()}, {widest_simd()}, {len(os.sched_getaffinity(0))} cores")
    with tempfile.TemporaryDirectory() as scratch:
        for model in [arguments.only] if arguments.only else SUITES:
            SUITES[model](board, Programs(model, arguments.build / "bin", Path(scratch)), arguments.rounds)
    return board.exit_status


if __name__ == "__main__":
    sys.exit(main())
