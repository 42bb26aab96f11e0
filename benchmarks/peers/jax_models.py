"""The JAX peers of model_peer.py: jit and scan over all trajectories at once, on one core."""

import os
from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array, lax, random
from jax.scipy.special import erf
from model_peer import GIBBS_BETAS, main

State = tuple[Array, ...]


def peer(function: Callable[..., Array]) -> Callable[..., Array]:
    compiled: dict[tuple[int, ...], Callable[[], Array]] = {}
    return lambda **counts: compiled.setdefault(
        tuple(counts.values()), jax.jit(partial(function, **counts))
    )()


def run(step: Callable[[State, Array], State], state: State, steps: int) -> State:
    return lax.scan(lambda now, key: (step(now, key), None), state, random.split(random.key(1), steps))[0]


@peer
def linear_tracker(trajectories: int, steps: int) -> Array:
    dt, k = 0.001, 4.0
    kick = (2 * dt) ** 0.5

    def step(state: State, key: Array) -> State:
        teacher, w, estimate, variance, heat, transfer = state
        z = random.normal(key, (2, trajectories))
        lag, innovation = w - teacher, 2 * dt + (k * dt) ** 2 * variance
        move, surprise = kick * z[0] - k * dt * lag, k * dt * (teacher - estimate) + kick * z[0]
        return (
            teacher - dt * teacher + kick * z[1],
            w + move,
            (1 - dt) * (estimate + variance * k * dt / innovation * surprise),
            (1 - dt) ** 2 * variance * 2 * dt / innovation + 2 * dt,
            heat - k * move * (lag + move / 2),
            transfer + surprise**2 / (2 * innovation) - z[0] ** 2 / 2,
        )

    first, zeros = random.normal(random.key(0), (2, trajectories)), jnp.zeros(trajectories)
    *_, heat, transfer = run(step, (first[0], first[1] / 2, zeros, jnp.ones(()), zeros, zeros), steps)
    return heat + 0 * transfer


@peer
def committee(trajectories: int, size: int, hidden: int, steps: int) -> Array:
    root = size**0.5

    def step(state: State, key: Array) -> State:
        (w,), keys = state, random.split(key)
        x = random.normal(keys[0], (trajectories, 1, size))
        fields = (w * x).sum(-1, keepdims=True) / root
        error = (erf(x[:, 0, :hidden] / 2**0.5) - erf(fields[..., 0] / 2**0.5)).sum(-1)[:, None, None]
        push = 0.5 / root * (2 / jnp.pi) ** 0.5 * error * jnp.exp(-(fields**2) / 2)
        return (w + push * x - 1e-3 / size * w + (2e-3 / size) ** 0.5 * random.normal(keys[1], w.shape),)

    first = root * (0.1 * jnp.eye(hidden, size) + 0.7 * jnp.eye(hidden, size, hidden))
    return jnp.asarray(run(step, (jnp.tile(first, (trajectories, 1, 1)),), steps)[0][:, 0, 0] / root)


@peer
def spiked(trajectories: int, size: int, steps: int) -> Array:
    stretch = jnp.ones(size).at[0].set(2**0.5)

    def step(state: State, key: Array) -> State:
        (w,), z = state, random.normal(key, (2, trajectories, size))
        y = z[0] * stretch
        force = (w * y).sum(-1, keepdims=True) * y - (w * w).mean(-1, keepdims=True) * w
        return (w + 0.5 / size * force + (0.2 / size) ** 0.5 * z[1],)

    first = jnp.zeros((trajectories, size)).at[:, :2].set(jnp.sqrt(size * jnp.array([0.04, 0.96])))
    return jnp.asarray(run(step, (first,), steps)[0][:, 0] / size**0.5)


@peer
def rbm(trajectories: int, visible: int, hidden: int, steps: int) -> Array:
    """The trajectories run along the last axis, where they vectorise."""
    dt = 0.001

    def step(state: State, key: Array) -> State:
        (w, heat), keys = state, random.split(key)
        u = random.uniform(keys[0], (2 * visible + hidden, trajectories), minval=-1)
        data = jnp.where(u[:visible] < 0.8, 1.0, -1.0)
        up = jnp.tanh((w * data).sum(1))
        units = jnp.where(u[2 * visible :] < up, 1.0, -1.0)
        model = jnp.where(u[visible : 2 * visible] < jnp.tanh((w * units[:, None]).sum(0)), 1.0, -1.0)
        down = jnp.tanh((w * model).sum(1))
        force = up[:, None] * data - down[:, None] * model - 0.1 * w
        move = dt * force + (0.1 * dt) ** 0.5 * random.normal(keys[1], w.shape)
        a, b = (move * data).sum(1), (move * model).sum(1)
        fall = jnp.log((jnp.cosh(a) + up * jnp.sinh(a)) / (jnp.cosh(b) + down * jnp.sinh(b))).sum(0)
        return w + move, heat + fall - 0.1 * (move * (w + move / 2)).sum((0, 1))

    return run(step, (jnp.zeros((hidden, visible, trajectories)), jnp.zeros(trajectories)), steps)[1]


@peer
def gibbs(trajectories: int, size: int, steps: int, chains: int, is_erf: int) -> Array:
    """Batched matrix products, with all chains of a training set side by side, and no Metropolis test."""
    betas = GIBBS_BETAS[:chains]
    lengths = 0.005 * (2 * 5.83 + 1) / (betas * 5.83 + 1)
    x = random.normal(random.key(2), (trajectories, 2 * size, size)) / size**0.5
    labels = x[..., :1] * size**0.5

    def step(state: State, key: Array) -> State:
        (w,), fields = state, x @ state[0]
        errors = fields - labels
        if is_erf:
            errors = (
                (erf(fields / 2**0.5) - erf(labels / 2**0.5))
                * (2 / jnp.pi) ** 0.5
                * jnp.exp(-(fields**2) / 2)
            )
        slopes = betas * jnp.einsum("tpn,tpc->tnc", x, errors) + w
        return (w - lengths * slopes + jnp.sqrt(2 * lengths) * random.normal(key, w.shape),)

    return jnp.asarray(
        run(step, (random.normal(random.key(0), (trajectories, size, chains)),), steps)[0][:, 0, 0]
        / size**0.5
    )


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    main(
        {
            "linear-tracker": linear_tracker,
            "committee": committee,
            "spiked": spiked,
            "rbm": rbm,
            "gibbs": gibbs,
        }
    )
