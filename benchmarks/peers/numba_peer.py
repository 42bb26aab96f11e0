"""The hand-tuned Numba peer, the fastest on the CPU.

Numba's own generators, log and sin do not vectorise without SVML, so this uses xoshiro128++ lanes and a
polynomial Box-Muller transform, which LLVM turns into SIMD code.
"""

import argparse
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray
from workload import DT, NETWORK_RATE, RING_DRIVE, RING_DT, Floats, parse, ramp, report

f32, u32 = np.float32, np.uint32
Words = NDArray[np.uint32]
LANES = 512
inline = numba.njit(fastmath=True, error_model="numpy", inline="always")
serial = numba.njit(fastmath=True, error_model="numpy")
parallel = numba.njit(fastmath=True, error_model="numpy", parallel=True)


@inline
def draw(state: Words, j: int) -> Any:
    a, b, c, d = state[j], state[j + LANES], state[j + 2 * LANES], state[j + 3 * LANES]
    x, e = u32(a + d), u32(d ^ b)
    state[j], state[j + LANES] = a ^ e, b ^ c ^ a
    state[j + 2 * LANES], state[j + 3 * LANES] = c ^ a ^ u32(b << u32(9)), e << u32(11) | e >> u32(21)
    return u32(u32(x << u32(7) | x >> u32(25)) + a)


@inline
def sin_turns(t: Any) -> Any:
    """sin(2 pi t) for |t| <= 1/2."""
    x = f32(2 * np.pi) * np.copysign(min(abs(t), f32(0.5) - abs(t)), t)
    y = x * x
    return x + x * y * (
        f32(-0.16666657) + y * (f32(8.3330173e-3) + y * (f32(-1.9806615e-4) + y * f32(2.600055e-6)))
    )


@inline
def log(u: Any) -> Any:
    bits = np.int32(f32(u).view(np.int32) - 0x3F3504F3)
    m = np.int32((bits & 0x7FFFFF) + 0x3F3504F3).view(f32)
    s = (m - f32(1)) / (m + f32(1))
    y = s * s
    return f32(np.int32(bits >> 23)) * f32(np.log(2)) + s * (
        f32(2) + y * (f32(2 / 3) + y * (f32(2 / 5) + y * f32(2 / 7)))
    )


@serial
def normals(state: Words, z: Floats) -> None:
    """Fills z with 2 * LANES standard normals."""
    for j in range(LANES):
        r = np.sqrt(f32(-2) * log(f32(u32(draw(state, j) | u32(1))) * f32(2.0**-32)))
        t = f32(np.int32(draw(state, j))) * f32(2.0**-32)
        z[j], z[j + LANES] = r * sin_turns(t), r * sin_turns(f32(0.25) - abs(t))


@serial
def single_weight(state: Words, rates: Floats, w: Floats, label: Floats, heat: Floats) -> None:
    z = np.empty(2 * LANES, f32)
    normals(state, w)
    for j in range(2 * LANES):
        label[j] = 1 if draw(state, j % LANES) >> 31 else -1
    for rate in rates:
        normals(state, z)
        for j in range(2 * LANES):
            force = rate * label[j] - w[j]
            dw = force * f32(DT) + f32(np.sqrt(2 * DT)) * z[j]
            heat[j] += (force - f32(0.5) * dw) * dw
            w[j] += dw


@parallel
def all_single_weight(states: Words, rates: Floats, out: Floats) -> None:
    for b in numba.prange(len(states)):
        single_weight(states[b], rates, out[0, b], out[1, b], out[2, b])


@serial
def ring(state: Words, steps: int, angle: Floats, winding: Floats, heat: Floats) -> None:
    """The angle is in turns, and the force at the end of a step is kept for the next."""
    z = np.empty(2 * LANES, f32)
    for j in range(2 * LANES):
        angle[j] = np.int32(draw(state, j % LANES)) * 2.0**-32
    force = f32(RING_DRIVE) - np.sin(f32(2 * np.pi) * angle)
    for _ in range(steps):
        normals(state, z)
        for j in range(2 * LANES):
            dx = force[j] * f32(RING_DT) + f32(np.sqrt(2 * RING_DT)) * z[j]
            unwrapped = angle[j] + dx * f32(0.5 / np.pi)
            laps = np.rint(unwrapped)
            after = f32(RING_DRIVE) - sin_turns(unwrapped - laps)
            heat[j] += f32(0.5) * (force[j] + after) * dx
            angle[j], force[j] = unwrapped - laps, after
            winding[j] += laps


@parallel
def all_rings(states: Words, steps: int, out: Floats) -> None:
    for b in numba.prange(len(states)):
        ring(states[b], steps, out[0, b], out[1, b], out[2, b])


@serial
def teacher_student(state: Words, n: int, steps: int) -> Any:
    padded = -(-n // (2 * LANES)) * 2 * LANES
    w, teacher, z, xi = (
        np.empty(padded, f32),
        np.empty(padded, f32),
        np.empty(2 * LANES, f32),
        np.empty(padded, f32),
    )
    words, dt, sigma = np.empty(LANES, u32), f32(1 / n), f32(np.sqrt(2 / n))
    heat = np.float64(0)
    for i in range(0, n, 2 * LANES):
        normals(state, w[i:])
        normals(state, teacher[i:])
    for _ in range(steps):
        field, truth = f32(0), f32(0)
        for i in range(0, n, LANES):
            if i % (32 * LANES) == 0:
                for j in range(LANES):
                    words[j] = draw(state, j)
            bit, x, v, t = u32(1 << (i // LANES % 32)), xi[i:], w[i:], teacher[i:]
            for j in range(min(LANES, n - i)):
                sign = f32(1) if u32(words[j] & bit) else f32(-1)
                x[j] = sign
                field += sign * v[j]
                truth += sign * t[j]
        label = 1 if truth > 0 else -1
        drive = f32(label * NETWORK_RATE * np.sqrt(n) * (label * field <= 0))
        for i in range(0, n, 2 * LANES):
            normals(state, z)
            x, v, q = xi[i:], w[i:], f32(0)
            for j in range(min(2 * LANES, n - i)):
                force = drive * x[j] - v[j]
                dw = force * dt + sigma * z[j]
                q += (force - f32(0.5) * dw) * dw
                v[j] += dw
            heat += q
    return np.array([np.sum(w[:n] * w[:n]), np.sum(w[:n] * teacher[:n]), heat]) / n


@parallel
def all_teacher_student(states: Words, n: int, steps: int, out: NDArray[np.float64]) -> None:
    for b in numba.prange(len(states)):
        out[:, b] = teacher_student(states[b], n, steps)


def simulate(arguments: argparse.Namespace, steps: int) -> list[Any]:
    networks = arguments.workload == "teacher-student"
    blocks = arguments.trajectories if networks else -(-arguments.trajectories // (2 * LANES))
    states = np.random.default_rng(2).integers(2**32, size=(blocks, 4 * LANES), dtype=u32)
    if networks:
        all_teacher_student(states, arguments.size, steps, columns := np.zeros((3, blocks)))
        return list(columns)
    out = np.zeros((3, blocks, 2 * LANES), f32)
    if arguments.workload == "ring":
        all_rings(states, steps, out)
    else:
        all_single_weight(states, ramp(steps), out)
    return list(out.reshape(3, -1)[:, : arguments.trajectories])


if __name__ == "__main__":
    options = parse()
    numba.set_num_threads(options.threads)
    simulate(options, 2)
    report("numba", options, lambda: simulate(options, options.steps))
