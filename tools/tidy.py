"""Runs clang-tidy once on every source of a build, and once per instruction set on SIMD code."""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

GCC_ONLY = re.compile(r"-f(no-)?sched|-fvect-cost|-Wno-maybe-uninitialized|-f(no-)?sanitize")


def distinct_commands(build: Path) -> list[list[str]]:
    """clang-tidy cannot read nvcc's commands, so .cu files are taken from the emulator's build."""
    commands: dict[tuple[str, ...], list[str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        compiler, *arguments = shlex.split(entry["command"])
        if compiler.endswith("nvcc") or Path(entry["file"]).is_relative_to(build.resolve()):
            continue
        flags = [flag for flag in arguments[: arguments.index("-o")] if not GCC_ONLY.match(flag)]
        variant = [flag for flag in flags if flag.startswith(("-DTHERMOLEARN_SIMD", "-DTHERMOLEARN_MODEL="))]
        commands.setdefault((entry["file"], *variant), ["clang-tidy", "--quiet", entry["file"], "--", *flags])
    return list(commands.values())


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
