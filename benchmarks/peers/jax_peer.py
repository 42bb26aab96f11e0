"""The JAX peer: jit and scan on the CPU.

One 64-bit draw gives a Box-Muller pair, so each scan iteration takes two steps; that is twice as fast as
jax.random.normal. The sine is a polynomial, since jnp.sin is slow on the CPU.
"""

import os

import jax
import jax.numpy as jnp
from jax import Array, lax, random
from workload import DT, parse, ramp, report

f32 = jnp.float32
State = tuple[Array, Array]


def sin_turns(t: Array) -> Array:
    """sin(2 pi t) for |t| <= 1/2."""
    x = 2 * jnp.pi * jnp.copysign(jnp.minimum(abs(t), 0.5 - abs(t)), t)
    y = x * x
    return x + x * y * (-0.16666657 + y * (8.3330173e-3 + y * (-1.9806615e-4 + y * 2.600055e-6)))


def normal_pair(key: Array, count: int) -> tuple[Array, Array]:
    bits = random.bits(key, (count,), jnp.uint64)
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


def main() -> None:
    arguments = parse()
    # XLA reads these when it first computes, and sizes its thread pool from the affinity.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-arguments.threads :])
    os.environ.setdefault("XLA_FLAGS", "--xla_cpu_prefer_vector_width=512")
    # For the 64-bit draws; the state stays float32.
    jax.config.update("jax_enable_x64", True)  # type: ignore[no-untyped-call]
    keys = random.split(random.key(3), 3)
    compiled = jax.jit(lambda keys: single_weight(keys, arguments.trajectories, arguments.steps))

    def simulate() -> list[Array]:
        return [column.block_until_ready() for column in compiled(keys)]

    simulate()
    report("jax", arguments, simulate)


if __name__ == "__main__":
    main()
