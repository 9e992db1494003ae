"""A lossy sphere beside the dipole. It starts from noise, so that every cell is checked."""

import numpy as np

TITLE = "3-D electromagnetic waves, FDTD"
RESULT = "E"
TOLERANCE = 2e-5


def inputs():
    d, h, w, courant = 140, 150, 180, 0.5
    z, y, x = np.ogrid[:d, :h, :w]
    sphere = (z - d / 2) ** 2 + (y - h / 2) ** 2 + (x - w / 2) ** 2 < 30**2
    permittivity, loss = np.where(sphere, 4, 1), np.where(sphere, 0.01, 0)
    return {
        "H": 0.1 * np.random.default_rng(17).standard_normal((3, d, h, w), np.float32),
        "keep": ((1 - loss) / (1 + loss)).astype(np.float32),
        "gain": (courant / permittivity / (1 + loss)).astype(np.float32),
        "courant": courant,
        "frequency": 0.15,
        "steps": 40,
    }
