"""The NumPy peer of model_peer.py, on one thread of its BLAS."""

import numpy as np
from model_peer import GIBBS_BETAS, main
from numpy.typing import NDArray
from scipy.special import erf

f32 = np.float32


def gibbs(trajectories: int, size: int, steps: int, chains: int, is_erf: int) -> NDArray[f32]:
    """As many training sets at a time as stay in the cache, and no Metropolis test."""
    rng = np.random.Generator(np.random.SFC64(1))
    betas, root = GIBBS_BETAS[:chains, None], f32(size**0.5)
    lengths = (0.005 * (2 * 5.83 + 1) / (betas * 5.83 + 1)).astype(f32)
    together, half = min(trajectories, max(1, 80_000 // size**2)), f32(0.5**0.5)
    overlaps = []
    for _ in range(trajectories // together):
        x = rng.standard_normal((together, 2 * size, size), f32) / root
        transposed = np.ascontiguousarray(x.transpose(0, 2, 1)) if size < 100 else x.transpose(0, 2, 1)
        labels = x[:, None, :, 0] * root
        labels = erf(labels * half) if is_erf else labels
        w = rng.standard_normal((together, chains, size), f32)
        for _ in range(steps):
            fields = w @ transposed
            errors = (erf(fields * half) if is_erf else fields) - labels
            if is_erf:
                errors *= f32((2 / np.pi) ** 0.5) * np.exp(fields * fields * f32(-0.5))
            w += np.sqrt(2 * lengths) * rng.standard_normal(w.shape, f32) - lengths * (
                betas * (errors @ x) + w
            )
        overlaps.append(w[:, 0, 0] / root)
    return np.concatenate(overlaps)


if __name__ == "__main__":
    main({"gibbs": gibbs})
