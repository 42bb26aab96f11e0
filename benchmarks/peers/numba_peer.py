"""The hand-tuned Numba peer, the fastest on the CPU.

Numba's own generators, log and sin do not vectorise without SVML, so this uses xoshiro128++ lanes and a
polynomial Box-Muller transform, which LLVM turns into SIMD code.
"""

from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray
from workload import DT, Floats, parse, ramp, report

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


def simulate(trajectories: int, steps: int) -> list[Floats]:
    blocks = -(-trajectories // (2 * LANES))
    states = np.random.default_rng(2).integers(2**32, size=(blocks, 4 * LANES), dtype=u32)
    out = np.zeros((3, blocks, 2 * LANES), f32)
    all_single_weight(states, ramp(steps), out)
    return list(out.reshape(3, -1)[:, :trajectories])


if __name__ == "__main__":
    arguments = parse()
    numba.set_num_threads(arguments.threads)
    simulate(arguments.trajectories, 2)
    report("numba", arguments, lambda: simulate(arguments.trajectories, arguments.steps))
