"""Twelve round seeds in a cold melt."""

import numpy as np

TITLE = "dendrite growth, by a phase field"
RESULT = "phi"
TOLERANCE = 1e-8


def inputs():
    n = 600
    y, x = np.mgrid[:n, :n]
    phi = np.zeros((n, n))
    for cy, cx in n * np.random.default_rng(22).random((12, 2)):
        r = np.hypot((y - cy + n / 2) % n - n / 2, (x - cx + n / 2) % n - n / 2)
        phi = np.maximum(phi, 1 / (1 + np.exp(r - 5)))
    return {"phi": phi, "delta": 0.02, "latent": 1.8, "dt": 1e-4, "steps": 100}
