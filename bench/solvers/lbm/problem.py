"""Fluid near rest among random spheres."""

import numpy as np

TITLE = "lattice Boltzmann, D3Q19"
RESULT = "f"
TOLERANCE = 1e-5


def inputs():
    random = np.random.default_rng(1)
    shape = (96, 100, 192)
    z, y, x = np.ogrid[: shape[0], : shape[1], : shape[2]]
    solid = np.zeros(shape, bool)
    for cz, cy, cx in random.integers(0, shape, (40, 3)):
        solid |= (z - cz) ** 2 + (y - cy) ** 2 + (x - cx) ** 2 < 11**2
    weights = np.array([1 / 3] + [1 / 18] * 6 + [1 / 36] * 12, np.float32)
    f = weights * (0.95 + 0.1 * random.random((*shape, 19), np.float32))
    return {"f": f, "solid": solid, "omega": 1.6, "steps": 12}
