"""A noisy stream that meets a cylinder."""

import numpy as np

TITLE = "lattice Boltzmann, D2Q9, in three kernels"
RESULT = "f"
TOLERANCE = 2e-5


def inputs():
    h, w = 600, 2000
    y, x = np.mgrid[:h, :w]
    weight = np.array([16, 4, 4, 4, 4, 1, 1, 1, 1]) / 36
    along = np.array([0, 1, 0, -1, 0, 1, -1, -1, 1])
    stream = (weight * (1 + 3 * 0.08 * along)).astype(np.float32)
    noise = 0.99 + 0.02 * np.random.default_rng(12).random((9, h, w), np.float32)
    solid = np.hypot(y - h / 2, x - w / 4) < h / 8
    return {
        "f": stream[:, None, None] * noise,
        "solid": solid.astype(np.uint8),
        "omega": 1.6,
        "steps": 50,
    }
