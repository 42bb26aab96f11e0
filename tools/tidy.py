"""Runs clang-tidy on every source of a build, and on kernels for each model and each instruction set."""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

GCC_ONLY = re.compile(r"-f(no-)?sched|-fvect-cost|-Wno-maybe-uninitialized|-f(no-)?sanitize")
VARIANT = re.compile(r"-DTHERMOLEARN_(SIMD|MODEL)=")


def distinct_commands(build: Path) -> list[list[str]]:
    """clang-tidy cannot read nvcc's commands, so .cu files are taken from the emulator's build."""
    commands = []
    covered: set[tuple[str, str]] = set()
    for entry in json.loads((build / "compile_commands.json").read_text()):
        compiler, *arguments = shlex.split(entry["command"])
        source = Path(entry["file"])
        if compiler.endswith("nvcc") or (
            source.is_relative_to(build.resolve()) and source.parent.name != "Unity"
        ):
            continue
        flags = [flag for flag in arguments[: arguments.index("-o")] if not GCC_ONLY.match(flag)]
        variants = {(str(source), flag) for flag in flags if VARIANT.match(flag)} or {(str(source), "")}
        if not variants <= covered:
            commands.append(["clang-tidy", "--quiet", "--config-file=.clang-tidy", str(source), "--", *flags])
        covered |= variants
    return sorted(commands, key=lambda command: "/Unity/" not in command[3])  # the longest first


def passes(command: list[str]) -> bool:
    outcome = subprocess.run(command, capture_output=True, text=True, check=False)
    if outcome.returncode != 0:
        print(outcome.stdout or outcome.stderr, flush=True)
    return outcome.returncode == 0


def main() -> int:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = list(pool.map(passes, distinct_commands(Path(sys.argv[1]))))
    print(f"clang-tidy found nothing in {sum(outcomes)} of {len(outcomes)} compilations")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
