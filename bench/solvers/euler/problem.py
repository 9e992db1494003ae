"""A Kelvin-Helmholtz shear layer."""

import numpy as np

TITLE = "2-D Euler equations, MUSCL"
RESULT = "q"
TOLERANCE = 1e-11


def inputs():
    random = np.random.default_rng(2)
    h, w = 1200, 1200
    band = np.broadcast_to(abs(np.arange(h)[:, None] / h - 0.5) < 0.25, (h, w))
    rho = np.where(band, 2.0, 1.0)
    u = np.where(band, 0.5, -0.5) + 0.01 * random.standard_normal((h, w))
    v = 0.01 * random.standard_normal((h, w))
    energy = 2.5 / 0.4 + 0.5 * rho * (u * u + v * v)
    return {"q": np.stack([rho, rho * u, rho * v, energy]), "cfl": 0.4, "steps": 5}
