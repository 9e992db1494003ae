"""Fluid near rest in a gyroid."""

import numpy as np

TITLE = "lattice Boltzmann with push streaming"
RESULT = "f"
TOLERANCE = 1e-5


def inputs():
    shape = (60, 90, 180)
    z, y, x = (a * np.pi / 15 for a in np.ogrid[: shape[0], : shape[1], : shape[2]])
    solid = np.sin(x) * np.cos(y) + np.sin(y) * np.cos(z) + np.sin(z) * np.cos(x) > 0.8
    weights = np.array([2 / 9] + [1 / 9] * 6 + [1 / 72] * 8, np.float32)[:, None, None, None]
    f = weights * (0.98 + 0.04 * np.random.default_rng(5).random((15, *shape), np.float32))
    rates = {"even": 1.4, "odd": 0.7, "force": 1e-4}
    return {"f": f, "solid": solid.astype(np.uint8), **rates, "steps": 24}
