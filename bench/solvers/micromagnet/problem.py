"""A slightly disordered vortex in a square film."""

import numpy as np

TITLE = "micromagnetics, by RK4"
RESULT = "m"
TOLERANCE = 1e-4


def inputs():
    _, y, x = np.mgrid[:16, :256, :256] - 127.5
    r = np.hypot(x, y)
    m = np.stack([-y / r, x / r, 3 * np.exp(-r * r / 50)], -1)
    m += 0.05 * np.random.default_rng(23).standard_normal(m.shape)
    m /= np.linalg.norm(m, axis=-1, keepdims=True)
    return {
        "m": m.astype(np.float32),
        "applied": np.float32([-0.03, 0.005, 0]),
        "exchange": 1.3,
        "anisotropy": 0.1,
        "damping": 0.05,
        "dt": 0.05,
        "steps": 20,
    }
