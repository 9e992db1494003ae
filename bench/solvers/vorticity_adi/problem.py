"""A random mixture of the box's modes."""

import numpy as np

TITLE = "vorticity and streamfunction, by ADI"
RESULT = "omega"
TOLERANCE = 1e-10


def inputs():
    h, w = 600, 760
    ky, kx = np.pi * np.arange(1, 25) / (h + 1), np.pi * np.arange(1, 25) / (w + 1)
    sy, sx = np.sin(np.outer(np.arange(1, h + 1), ky)), np.sin(np.outer(kx, np.arange(1, w + 1)))
    modes = 0.5 * np.random.default_rng(2).standard_normal((24, 24))
    eigenvalues = 4 - 2 * np.cos(ky)[:, None] - 2 * np.cos(kx)
    omega, psi = sy @ (modes * eigenvalues) @ sx, sy @ modes @ sx
    shifts = np.array([2000.0, 200.0, 20.0, 2.0])
    return {"omega": omega, "psi": psi, "shifts": shifts, "nu": 0.3, "steps": 30}
