"""The NumPy peer for batch learning: two matrix-vector products a step, on NumPy's BLAS.

The benchmark sets the BLAS's thread count through the environment.
"""

import numpy as np
from workload import DT, NETWORK_RATE, Floats, parse, report

f32 = np.float32


def main() -> None:
    arguments = parse()
    size, examples = arguments.size, 2 * arguments.size
    generator = np.random.default_rng(4)

    def potential(lessons: Floats, w: Floats) -> float:
        return float(w @ w / (2 * size) + NETWORK_RATE * np.maximum(-(lessons @ w), 0).mean() / size**0.5)

    def replica() -> tuple[float, float, float]:
        w, teacher = generator.standard_normal((2, size), f32)
        lessons = generator.integers(2, size=(examples, size), dtype=np.int8).astype(f32) * 2 - 1
        lessons *= np.sign(lessons @ teacher)[:, None]
        first = potential(lessons, w)
        for _ in range(arguments.steps):
            push = (lessons @ w < 0).astype(f32) @ lessons
            noise = generator.standard_normal(size, f32)
            w += (
                f32(DT) * (f32(NETWORK_RATE * size**0.5 / examples) * push - w) + f32((2 * DT) ** 0.5) * noise
            )
        return w @ w / size, w @ teacher / size, first - potential(lessons, w)

    report(
        "numpy",
        arguments,
        lambda: list(zip(*(replica() for _ in range(arguments.trajectories)), strict=True)),
    )


if __name__ == "__main__":
    main()
