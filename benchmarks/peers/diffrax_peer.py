"""The Diffrax peer, for the ring: the whole ensemble is one SDE, with no saved path and no gradient.

Time counts steps, which float32 adds exactly. Heat is added to Euler's step by the midpoint rule.
"""

from typing import Any

import diffrax
import jax
import jax.numpy as jnp
from jax import Array, random
from jax_peer import configure_xla, f32, sin_turns
from workload import RING_DRIVE, RING_DT, parse, report


def force(x: Array) -> Array:
    turns = x * (0.5 / jnp.pi)
    return RING_DRIVE - sin_turns(turns - jnp.rint(turns))


class Kicks(diffrax.AbstractTerm[Any, Any]):
    """Noise on the positions alone, which is faster than a ControlTerm with a diagonal operator."""

    path: diffrax.UnsafeBrownianPath

    def vf(self, t: Any, y: Any, args: Any) -> float:
        return float((2 * RING_DT) ** 0.5)

    def contr(self, t0: Any, t1: Any, **options: Any) -> Any:
        return self.path.evaluate(t0, t1, **options)

    def prod(self, vf: Any, control: Any) -> tuple[Array, Array]:
        return vf * control, jnp.zeros_like(control)


class EulerWithHeat(diffrax.Euler):
    def step(self, terms: Any, t0: Any, t1: Any, y0: Any, *rest: Any, **named: Any) -> Any:
        (x, heat), error, _, state, outcome = super().step(terms, t0, t1, y0, *rest, **named)
        y1 = x, heat + force((y0[0] + x) / 2) * (x - y0[0])
        return y1, error, {"y0": y0, "y1": y1}, state, outcome


def ring(keys: Array, count: int, steps: int) -> tuple[Array, Array, Array]:
    start, nothing = random.uniform(keys[0], (count,), f32, -jnp.pi, jnp.pi), jnp.zeros(count, f32)
    drift: Any = diffrax.ODETerm(lambda _t, y, _args: (force(y[0]) * RING_DT, nothing))
    kicks = Kicks(diffrax.UnsafeBrownianPath((count,), keys[1], diffrax.BrownianIncrement))
    x, heat = diffrax.diffeqsolve(
        diffrax.MultiTerm(drift, kicks),
        EulerWithHeat(),
        0.0,
        float(steps),
        1.0,
        (start, nothing),
        adjoint=diffrax.ForwardMode(),
        max_steps=steps,
    ).ys
    return x[0], x[0] - start, heat[0]


def main() -> None:
    arguments = parse()
    configure_xla(arguments.threads)
    keys = random.split(random.PRNGKey(4))
    compiled = jax.jit(lambda keys: ring(keys, arguments.trajectories, arguments.steps))

    def simulate() -> list[Array]:
        return [column.block_until_ready() for column in compiled(keys)]

    simulate()
    report("diffrax", arguments, simulate)


if __name__ == "__main__":
    main()
