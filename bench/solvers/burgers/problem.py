"""Random waves, most of which break before the end."""

import numpy as np

TITLE = "1-D Burgers shocks, WENO5 and RK3"
RESULT = "u"
TOLERANCE = 1e-9


def inputs():
    random = np.random.default_rng(20)
    n = 200_000
    angle = 2 * np.pi * np.arange(n) / n
    waves = zip(random.integers(500, 4000, 12), random.uniform(0, 2 * np.pi, 12), strict=True)
    u = sum(np.sin(number * angle + phase) for number, phase in waves) / 8
    return {"u": u, "cfl": 0.5, "duration": 80.0}
