"""Counts the instructions, registers and spills of the GPU kernels in their sm_90 machine code."""

import itertools
import json
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from scoreboard import Scoreboard

TOOLS = Path(sysconfig.get_path("purelib")) / "nvidia" / "cu13" / "bin"
ADVANCE = re.compile(r"advance_kernel<.*Physics<thermolearn::(\w+), (true|false), false>, float, (\d+)>")
TYPED = re.compile(r"advance_kernel<.*Scheduled<thermolearn::(\w+)>, float, 1>")
ONLINE = "network_advance_kernel<thermolearn::teacher_student::Online<false, false>, float>"


def reduced_rank(width: int) -> list[str]:
    widths = (f"{key}={width}" for key in ("inputs", "hidden", "outputs"))
    return ["learning-coefficient", "potential=reduced-rank", *widths]


def chain(length: int) -> list[str]:
    names = [f"x{i}" for i in range(length)]
    potential = "+".join(f"{x}^4 + ({x} - {y} - t)^2" for x, y in itertools.pairwise(names))
    return ["langevin", f"coordinates={json.dumps(names)}", f"potential={potential}", "integrator=heun"]


TYPED_MODELS = {
    "linear-tracker": ["linear-tracker"],
    **{f"learning-coefficient, {2 * n**2} coordinates": reduced_rank(n) for n in (1, 2, 3, 5, 8)},
    **{f"langevin, {n} coordinates": chain(n) for n in (2, 8, 32)},
}
TARGETS = {("Hebbian", "false", 1): 19, ("Hebbian", "false", 8): 9}


def dump(program: Path, option: str) -> dict[str, str]:
    """What cuobjdump prints for each kernel, by its demangled name."""
    command = [str(TOOLS / "cuobjdump"), option, "--gpu-architecture", "sm_90", str(program)]
    text = subprocess.check_output(command, env=os.environ | {"NVDISASM_PATH": str(TOOLS)})
    parts = re.split(
        r"^\s*Function ?:? (.*)$", subprocess.check_output("c++filt", input=text).decode(), flags=re.M
    )
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def instructions_per_step(listing: str) -> float:
    """For the hot loop: the shortest, per step, of the loops that make normals and hold no other such loop.

    Each sine instruction stands for a Box-Muller pair, and so for two steps. The peer's default build keeps
    rarely taken slow paths inside its loop, so its count is an upper bound.
    """
    code = [
        (int(address, 16), text) for address, text in re.findall(r"/\*([0-9a-f]{4,})\*/\s+(.*?);", listing)
    ]
    costs = []
    for end, text in code:
        if branch := re.search(r"\bBRA\b.*0x([0-9a-f]+)", text):
            body = [line for address, line in code if int(branch[1], 16) <= address <= end]
            sines = sum("MUFU.SIN" in line for line in body)
            if sines and not any(re.search(r"\bBAR\b", line) for line in body):
                costs.append((len(body), len(body) / (2 * sines), sum("BRA" in line for line in body), sines))
    return min(costs, key=lambda cost: (cost[2] > 1, -cost[3], cost[0]))[1]


def kernel_named(part: str, listings: dict[str, str]) -> tuple[str, str]:
    return next((name, listing) for name, listing in listings.items() if part in name)


def typed_kernels(board: Scoreboard, programs: Path, compiler: str) -> None:
    board.heading("Bytes that the generated kernels spill; then their registers, and the seconds to compile")
    root = Path(__file__).parents[1]
    for (name, settings), precision in itertools.product(TYPED_MODELS.items(), ("single", "double")):
        with tempfile.TemporaryDirectory() as scratch:
            source = Path(scratch) / "typed.cu"
            source.write_bytes(
                subprocess.check_output([programs / "typed_source", *settings, f"precision={precision}"])
            )
            flags = [
                "-std=c++20",
                "-fmad=false",
                "-arch=sm_90",
                "-cubin",
                "-Xptxas=-v",
                f"-I{root}",
                f"-I{root}/include",
            ]
            start = time.perf_counter()
            log = subprocess.run(
                [compiler, *flags, source], cwd=scratch, check=True, capture_output=True, text=True
            )
        registers = max(map(int, re.findall(r"Used (\d+) registers", log.stderr)))
        spilt = sum(map(int, re.findall(r"(\d+) bytes spill stores", log.stderr)))
        board.row(
            f"{name}, {precision}", spilt, most=0, note=f"{registers} {time.perf_counter() - start:.1f}"
        )


def main() -> int:
    programs = Path(sys.argv[1]) / "bin"
    board = Scoreboard()
    usage = {
        name.rstrip(":"): text
        for name, text in dump(programs / "thermolearn", "--dump-resource-usage").items()
    }

    def resource(name: str, kind: str) -> int:
        return int(re.findall(rf"{kind}:(\d+)", usage[name])[0])

    board.heading("sm_90 instructions per weight-step in the hot loop, single precision")
    kernels = {}
    listings = dump(programs / "thermolearn", "--dump-sass")
    for name, listing in listings.items():
        if (match := ADVANCE.search(name)) and match[2] == "false":
            kernels[match[1], match[2], int(match[3])] = name, listing
    if not TARGETS.keys() <= kernels.keys():
        sys.exit("This build has no sm_90 code to count. Configure with 90 among CMAKE_CUDA_ARCHITECTURES.")
    for key, (name, listing) in sorted(kernels.items()):
        label = f"{key[0]}, {key[2]} point(s) per thread"
        board.row(
            label,
            instructions_per_step(listing) / key[2],
            most=TARGETS.get(key),
            note=f"{resource(name, 'REG')} registers",
        )
    for peer in "curand_peer", "curand_peer_fast_math":
        board.row(
            peer,
            instructions_per_step(kernel_named("single_weight", dump(programs / peer, "--dump-sass"))[1]),
        )
    for name, listing in listings.items():
        if match := TYPED.search(name):
            built_in = instructions_per_step(kernels[match[1], "false", 1][1])
            board.row(
                f"{match[1]}, built in over typed", built_in / instructions_per_step(listing), least=0.9
            )
    name, listing = kernel_named(ONLINE, listings)
    board.row(
        "online teacher-student, binary inputs",
        instructions_per_step(listing),
        most=28,
        note=f"{resource(name, 'REG')} registers",
    )

    board.heading(f"Of all {len(listings)} kernels")
    spilling = [
        name
        for name, listing in listings.items()
        if re.search(r"\b(LDL|STL)\b", listing) or resource(name, "STACK") > 0
    ]
    board.row("kernels that spill or use a stack", len(spilling), most=0)
    for name in spilling:
        print(f"    {resource(name, 'STACK')} bytes: {name}")
    board.row("most registers", max(resource(name, "REG") for name in listings))
    typed_kernels(board, programs, sys.argv[2])
    return board.exit_status


if __name__ == "__main__":
    sys.exit(main())
