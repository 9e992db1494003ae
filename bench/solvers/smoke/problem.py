"""Warm puffs in a box of eddies."""

import numpy as np

TITLE = "stable fluids on a MAC grid"
RESULT = "smoke"
TOLERANCE = 2e-4


def inputs():
    h, w = 900, 1200
    y, x = np.ogrid[: h + 1, : w + 1]
    psi = 150 * np.sin(3 * np.pi * y / h) * np.sin(4 * np.pi * x / w)
    smoke = np.zeros((h, w))
    for cy, cx in np.random.default_rng(1).integers(0, (h, w), (12, 2)):
        smoke += np.exp(-((y[:h] - cy) ** 2 + (x[:, :w] - cx) ** 2) / 60**2)
    fields = {"smoke": smoke, "u": np.diff(psi, axis=0), "v": -np.diff(psi, axis=1)}
    fields = {name: a.astype(np.float32) for name, a in fields.items()}
    return {**fields, "lift": 0.02, "sweeps": 20, "steps": 20}
