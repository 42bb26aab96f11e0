"""The JAX peer: jit and scan on the CPU.

One 64-bit draw gives a Box-Muller pair, so each scan iteration takes two steps; that is twice as fast as
jax.random.normal. The sine is a polynomial, since jnp.sin is slow on the CPU.
"""

import os

import jax
import jax.numpy as jnp
from jax import Array, lax, random
from workload import DT, NETWORK_RATE, RING_DRIVE, RING_DT, parse, ramp, report

f32 = jnp.float32
State = tuple[Array, Array]


def sin_turns(t: Array) -> Array:
    """sin(2 pi t) for |t| <= 1/2."""
    x = 2 * jnp.pi * jnp.copysign(jnp.minimum(abs(t), 0.5 - abs(t)), t)
    y = x * x
    return x + x * y * (-0.16666657 + y * (8.3330173e-3 + y * (-1.9806615e-4 + y * 2.600055e-6)))


def normal_pair(key: Array, *shape: int) -> tuple[Array, Array]:
    bits = random.bits(key, shape, jnp.uint64)
    r = jnp.sqrt(-2 * jnp.log((bits.astype(jnp.uint32) | 1).astype(f32) * 2.0**-32))
    t = (bits >> 32).astype(jnp.int32).astype(f32) * 2.0**-32
    return r * sin_turns(t), r * sin_turns(0.25 - abs(t))


def single_weight(keys: Array, count: int, steps: int) -> tuple[Array, Array, Array]:
    """`steps` must be even."""
    label = random.rademacher(keys[1], (count,), f32)

    def step(state: State, z: Array, rate: Array) -> State:
        w, heat = state
        force = rate * label - w
        dw = force * DT + (2 * DT) ** 0.5 * z
        return w + dw, heat + (force - 0.5 * dw) * dw

    def two_steps(state: State, inputs: tuple[Array, Array, Array]) -> tuple[State, None]:
        z = normal_pair(inputs[0], count)
        return step(step(state, z[0], inputs[1]), z[1], inputs[2]), None

    rates = jnp.asarray(ramp(steps))
    start = random.normal(keys[0], (count,), f32), jnp.zeros(count, f32)
    (w, heat), _ = lax.scan(two_steps, start, (random.split(keys[2], steps // 2), rates[0::2], rates[1::2]))
    return w, label, heat


def ring(keys: Array, count: int, steps: int) -> tuple[Array, Array, Array]:
    Ring = tuple[Array, Array, Array]  # the angle in turns, the laps, the heat

    def step(state: Ring, z: Array) -> Ring:
        angle, winding, heat = state
        force = RING_DRIVE - sin_turns(angle)
        dx = force * RING_DT + (2 * RING_DT) ** 0.5 * z
        unwrapped = angle + dx * (0.5 / jnp.pi)
        laps = jnp.rint(unwrapped)
        after = RING_DRIVE - sin_turns(unwrapped - laps)
        return unwrapped - laps, winding + laps, heat + 0.5 * (force + after) * dx

    def two_steps(state: Ring, key: Array) -> tuple[Ring, None]:
        z = normal_pair(key, count)
        return step(step(state, z[0]), z[1]), None

    start = random.uniform(keys[0], (count,), f32, -0.5, 0.5), jnp.zeros(count, f32), jnp.zeros(count, f32)
    return lax.scan(two_steps, start, random.split(keys[1], steps // 2))[0]


def teacher_student(keys: Array, count: int, steps: int, size: int) -> tuple[Array, Array, Array]:
    start, teacher = normal_pair(keys[0], count, size)

    def step(state: State, z: Array, key: Array) -> State:
        w, heat = state
        words = random.bits(key, (count, 1, -(-size // 32)), jnp.uint32)
        bits = words >> jnp.arange(32, dtype=jnp.uint32)[:, None] & 1
        xi = jnp.where(bits, f32(1), f32(-1)).reshape(count, -1)[:, :size]
        label = jnp.where((teacher * xi).sum(1) > 0, f32(1), f32(-1))
        drive = NETWORK_RATE * size**0.5 * label * (label * (w * xi).sum(1) <= 0)
        force = drive[:, None] * xi - w
        dw = force * (1 / size) + (2 / size) ** 0.5 * z
        return w + dw, heat + ((force - 0.5 * dw) * dw).sum(1)

    def two_steps(state: State, three_keys: Array) -> tuple[State, None]:
        z = normal_pair(three_keys[0], count, size)
        return step(step(state, z[0], three_keys[1]), z[1], three_keys[2]), None

    (w, heat), _ = lax.scan(
        two_steps, (start, jnp.zeros(count, jnp.float64)), random.split(keys[1], (steps // 2, 3))
    )
    return (w * w).mean(1), (w * teacher).mean(1), heat / size


def configure_xla(threads: int) -> None:
    """XLA reads these when it first computes, and sizes its thread pool from the affinity."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-threads:])
    os.environ.setdefault("XLA_FLAGS", "--xla_cpu_prefer_vector_width=512")


def main() -> None:
    arguments = parse()
    configure_xla(arguments.threads)
    # For the 64-bit draws; the state stays float32.
    jax.config.update("jax_enable_x64", True)  # type: ignore[no-untyped-call]
    keys = random.split(random.key(3), 3)
    shape = arguments.trajectories, arguments.steps
    networks = arguments.workload == "teacher-student"
    small_system = ring if arguments.workload == "ring" else single_weight
    compiled = jax.jit(
        lambda keys: (
            teacher_student(keys, *shape, arguments.size) if networks else small_system(keys, *shape)
        )
    )

    def simulate() -> list[Array]:
        return [column.block_until_ready() for column in compiled(keys)]

    simulate()
    report("jax", arguments, simulate)


if __name__ == "__main__":
    main()
