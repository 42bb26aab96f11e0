"""The Numba peers of model_peer.py, on one thread."""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from model_peer import main
from numpy.random import Generator
from numpy.typing import NDArray

f32 = np.float32
Array = NDArray[Any]


def peer(function: Callable[..., Array]) -> Callable[..., Array]:
    compiled = numba.njit(fastmath=True)(function)
    return lambda **counts: compiled(Generator(np.random.SFC64(1)), **counts)


@peer
def causal_network(rng: Generator, trajectories: int, steps: int, levels: int) -> Array:
    """With feedback 1: the three informations and all five exponential averages, at every step."""
    w = np.linspace(-1, 1, levels)
    up = 1 / (1 + np.exp(-2 * w))
    drawn = np.empty((2, 2, levels))  # [sample][output]
    for sample in range(2):
        for output in range(2):
            weights = np.exp(2 * (sample - output) * w)
            drawn[sample, output] = weights / weights.sum()
    blind = np.stack((0.8 * drawn[0] + 0.2 * drawn[1], 0.2 * drawn[0] + 0.8 * drawn[1]))
    given, log_marginal = np.full((2, levels), 1 / levels), np.empty((steps + 100, levels))
    for step in range(steps + 100):
        for teacher in range(2):
            share = (given[teacher] * up).sum()
            given[teacher] = (
                given[teacher] + share * blind[teacher, 1] + (1 - share) * blind[teacher, 0]
            ) / 2
        log_marginal[step] = np.log(given.sum(0) / 2)
    log_stationary = np.log(given)
    filters, sums, last = np.empty((3, levels)), np.zeros((steps, 13)), np.empty(trajectories)
    for trajectory in range(trajectories):
        teacher, level = int(rng.random() < 0.5), int(rng.random() * levels)
        filters[:] = 1 / levels
        heat = transfer = excess = 0.0
        for step in range(steps):
            sample, output = teacher ^ int(rng.random() < 0.2), int(rng.random() < up[level])
            evidence = by_teacher = by_data = 0.0
            for i in range(levels):
                filters[0, i] *= up[i] if output else 1 - up[i]
                evidence += filters[0, i]
                by_teacher += filters[1, i] * up[i]
                by_data += filters[2, i] * up[i]
            transfer += math.log((up[level] if output else 1 - up[level]) / evidence)
            before, left = level, 2 * rng.random()
            for i in range(levels):
                filters[0, i] = 0.5 * (filters[0, i] / evidence + drawn[sample, output, i])
                filters[1, i] += by_teacher * blind[teacher, 1, i] + (1 - by_teacher) * blind[teacher, 0, i]
                filters[2, i] += by_data * drawn[sample, 1, i] + (1 - by_data) * drawn[sample, 0, i]
                filters[1, i] *= 0.5
                filters[2, i] *= 0.5
            for i in range(levels if left < 1 else 0):
                level, left = i, left - drawn[sample, output, i]
                if left < 0:
                    break
            heat += 2 * (sample - output) * (w[level] - w[before])
            excess += log_stationary[teacher, level] - log_stationary[teacher, before]
            change = -math.log(levels) - log_marginal[step, level]
            of_all = math.log(filters[0, level]) - log_marginal[step, level]
            of_teacher = math.log(filters[1, level]) - log_marginal[step, level]
            of_data = math.log(filters[2, level]) - log_marginal[step, level]
            sigma, sigma_na = heat + change, excess + change
            for i, value in enumerate((heat, change, sigma, sigma_na, of_all, of_teacher, of_data, transfer)):
                sums[step, i] += value
            exponents = (of_all - sigma, of_data - sigma, of_all - sigma - transfer, of_all - sigma_na)
            for i, exponent in enumerate((*exponents, of_teacher - sigma_na)):
                sums[step, 8 + i] += math.exp(exponent)
            last[trajectory] = of_all
    return np.asarray(last + 0 * sums.sum())


@peer
def linear_tracker(rng: Generator, trajectories: int, steps: int) -> Array:
    """Heat and transfer entropy, with the filter's gains tabulated."""
    dt, k = 0.001, 4.0
    gains, innovations, variance = np.empty(steps), np.empty(steps), 1.0
    for step in range(steps):
        innovations[step] = 2 * dt + (k * dt) ** 2 * variance
        gains[step] = variance * k * dt / innovations[step]
        variance = (1 - dt) ** 2 * variance * 2 * dt / innovations[step] + 2 * dt
    halves, kick, last = 0.5 / innovations, math.sqrt(2 * dt), np.empty((2, trajectories))
    for trajectory in range(trajectories):
        teacher, w = rng.standard_normal(), rng.standard_normal() / 2
        estimate = heat = transfer = 0.0
        for step in range(steps):
            z, lag = rng.standard_normal(), w - teacher
            move = kick * z - k * dt * lag
            surprise = k * dt * (teacher - estimate) + kick * z
            heat -= k * move * (lag + move / 2)
            transfer += surprise * surprise * halves[step] - z * z / 2
            estimate = (1 - dt) * (estimate + gains[step] * surprise)
            w += move
            teacher += kick * rng.standard_normal() - dt * teacher
        last[0, trajectory], last[1, trajectory] = heat, transfer
    return np.asarray(last[0])


@peer
def jump_process(rng: Generator, trajectories: int, states: int, duration: int, records: int) -> Array:
    """Gillespie's algorithm for sparse rates, here the ring's, with the current and the entropy."""
    targets = np.stack(((np.arange(states) + 1) % states, (np.arange(states) - 1) % states), axis=1)
    rates = np.outer(np.ones(states), np.array([2.0, 1.0]))
    weights = np.outer(np.ones(states), np.array([1.0, -1.0]))
    entropies, exits = weights * math.log(2), rates.sum(1)
    sums, last = np.zeros((records, 4)), np.empty(trajectories)
    for trajectory in range(trajectories):
        state, current, entropy = int(rng.random() * states), 0.0, 0.0
        time = rng.standard_exponential() / exits[state]
        for record in range(1, records):
            while time < duration * record / (records - 1):
                left, jump = rng.random() * exits[state] - rates[state, 0], 0
                while left > 0 and jump + 1 < rates.shape[1]:
                    jump += 1
                    left -= rates[state, jump]
                current += weights[state, jump]
                entropy += entropies[state, jump]
                state = targets[state, jump]
                time += rng.standard_exponential() / exits[state]
            for i, value in enumerate((current, current * current, entropy, math.exp(-0.25 * current))):
                sums[record, i] += value
        last[trajectory] = current
    return np.asarray(last + 0 * sums[:, :3].sum())


@peer
def committee(rng: Generator, trajectories: int, size: int, hidden: int, steps: int) -> Array:
    root, last = math.sqrt(size), np.empty(trajectories)
    kick, kept = f32(math.sqrt(2e-3 / size)), f32(1e-3 / size)
    for trajectory in range(trajectories):
        w = np.zeros((hidden, size), f32)
        for k in range(hidden):
            w[k, k], w[k, hidden + k] = 0.1 * root, 0.7 * root
        for _ in range(steps):
            x = rng.standard_normal(size, f32)
            fields = np.empty(hidden)
            error = 0.0
            for k in range(hidden):
                field = f32(0)
                for i in range(size):
                    field += w[k, i] * x[i]
                fields[k] = field / root
                error += math.erf(x[k] / math.sqrt(2)) - math.erf(fields[k] / math.sqrt(2))
            for k in range(hidden):
                push = f32(0.5 / root * error * math.sqrt(2 / math.pi) * math.exp(-(fields[k] ** 2) / 2))
                z = rng.standard_normal(size, f32)
                for i in range(size):
                    w[k, i] += push * x[i] - kept * w[k, i] + kick * z[i]
        last[trajectory] = w[0, 0] / root
    return last


@peer
def spiked(rng: Generator, trajectories: int, size: int, steps: int) -> Array:
    root, kick, last = math.sqrt(size), f32(math.sqrt(0.2 / size)), np.empty(trajectories)
    for trajectory in range(trajectories):
        w = np.zeros(size, f32)
        w[0], w[1] = 0.2 * root, math.sqrt(0.96) * root
        for _ in range(steps):
            y, z = rng.standard_normal(size, f32), rng.standard_normal(size, f32)
            y[0] *= math.sqrt(2)
            field = square = f32(0)
            for i in range(size):
                field += w[i] * y[i]
                square += w[i] * w[i]
            pull, decay = f32(0.5 * field / size), f32(0.5 * square / size**2)
            for i in range(size):
                w[i] += pull * y[i] - decay * w[i] + kick * z[i]
        last[trajectory] = w[0] / root
    return last


@peer
def rbm(rng: Generator, trajectories: int, visible: int, hidden: int, steps: int) -> Array:
    """One sweep, and the heat of each step, for dt = 0.001."""
    dt, last = f32(0.001), np.empty(trajectories)
    kick, decay = f32(math.sqrt(0.1 * dt)), f32(0.1 * dt)
    units, fields, back = np.empty((2, visible), f32), np.empty((2, hidden), f32), np.empty(visible, f32)
    for trajectory in range(trajectories):
        w, heat = np.zeros((hidden, visible), f32), 0.0
        for _ in range(steps):
            for i in range(visible):
                units[0, i], back[i] = -1 if rng.random() < 0.1 else 1, 0
            for j in range(hidden):
                field = f32(0)
                for i in range(visible):
                    field += w[j, i] * units[0, i]
                fields[0, j] = field
                unit = f32(1 if rng.random() * (1 + math.exp(-2 * field)) < 1 else -1)
                for i in range(visible):
                    back[i] += unit * w[j, i]
            for i in range(visible):
                units[1, i] = 1 if rng.random() * (1 + math.exp(-2 * back[i])) < 1 else -1
            for j in range(hidden):
                field = of_data = of_model = stretch = f32(0)
                for i in range(visible):
                    field += w[j, i] * units[1, i]
                up, down = f32(math.tanh(fields[0, j])), f32(math.tanh(field))
                for i in range(visible):
                    back[i] = rng.standard_normal()
                for i in range(visible):
                    move = dt * (up * units[0, i] - down * units[1, i]) - decay * w[j, i] + kick * back[i]
                    of_data += move * units[0, i]
                    of_model += move * units[1, i]
                    stretch += move * (w[j, i] + f32(0.5) * move)
                    w[j, i] += move
                gain = math.cosh(of_data) + up * math.sinh(of_data)
                heat += math.log(
                    gain / (math.cosh(of_model) + down * math.sinh(of_model))
                ) - 0.1 * np.float64(stretch)
        last[trajectory] = heat
    return last


@peer
def ising_perceptron(rng: Generator, trajectories: int, size: int, sweeps: int) -> Array:
    examples, last = 2 * size, np.empty(trajectories)
    for trajectory in range(trajectories):
        x = rng.standard_normal((size, examples), f32)
        x *= np.sign(x.sum(0))
        w = np.where(rng.random(size) < 0.5, f32(-1), f32(1))
        fields = np.zeros(examples, f32)
        for i in range(size):
            for example in range(examples):
                fields[example] += w[i] * x[i, example]
        errors = (fields <= 0).sum()
        for _ in range(sweeps * size):
            i = int(rng.random() * size)
            change, after = f32(-2) * w[i], 0
            for example in range(examples):
                after += fields[example] + change * x[i, example] <= 0
            if after <= errors or rng.random() < math.exp(errors - after):
                errors, w[i] = after, -w[i]
                for example in range(examples):
                    fields[example] += change * x[i, example]
        last[trajectory] = w.mean()
    return last


@numba.njit(fastmath=True)  # type: ignore[untyped-decorator]
def reduced_rank(w: Array, width: int, slopes: Array) -> float:
    """|BA|^2 / 2 and its gradient, for A = w[0] and B = w[1]."""
    slopes[:] = 0
    loss = 0.0
    for i in range(width):
        for j in range(width):
            entry = 0.0
            for k in range(width):
                entry += w[1, i, k] * w[0, k, j]
            loss += entry * entry / 2
            for k in range(width):
                slopes[1, i, k] += entry * w[0, k, j]
                slopes[0, k, j] += entry * w[1, i, k]
    return loss


@peer
def learning_coefficient(rng: Generator, trajectories: int, width: int, steps: int) -> Array:
    """Plain MALA with a fixed step, which does less in a step than the product."""
    t, last = 1000 / math.log(1000), np.empty(trajectories)
    h = 0.2 / t
    kick, shape = math.sqrt(2 * h), (2, width, width)
    for trajectory in range(trajectories):
        w, slopes, new, new_slopes = np.zeros(shape), np.zeros(shape), np.zeros(shape), np.zeros(shape)
        loss = total = 0.0
        for step in range(steps):
            margin = 0.0
            for i in range(w.size):
                z = rng.standard_normal()
                new.flat[i] = w.flat[i] - h * (t * slopes.flat[i] + w.flat[i]) + kick * z
                margin += (z * z + w.flat[i] ** 2 - new.flat[i] ** 2) / 2
            new_loss = reduced_rank(new, width, new_slopes)
            for i in range(w.size):
                margin -= (w.flat[i] - new.flat[i] + h * (t * new_slopes.flat[i] + new.flat[i])) ** 2 / (
                    4 * h
                )
            if rng.standard_exponential() > t * (new_loss - loss) - margin:
                w, new, slopes, new_slopes, loss = new, w, new_slopes, slopes, new_loss
            total += loss if step >= steps // 2 else 0
        last[trajectory] = t * total / (steps - steps // 2)
    return last


if __name__ == "__main__":
    main(
        {
            "causal-network": causal_network,
            "linear-tracker": linear_tracker,
            "jump-process": jump_process,
            "committee": committee,
            "spiked": spiked,
            "rbm": rbm,
            "ising-perceptron": ising_perceptron,
            "learning-coefficient": learning_coefficient,
        }
    )
