"""Random wells in rock of log-normal conductance. The tolerance is met long before the limit."""

import numpy as np

TITLE = "3-D Darcy flow, preconditioned CG"
RESULT = "pressure"
TOLERANCE = 1e-9


def inputs():
    random = np.random.default_rng(16)
    d, h, w = 80, 100, 120
    return {
        "wells": random.standard_normal((d, h, w)),
        "kz": random.lognormal(-1, 0.7, (d + 1, h, w)),
        "ky": random.lognormal(0, 0.7, (d, h + 1, w)),
        "kx": random.lognormal(0, 0.7, (d, h, w + 1)),
        "tolerance": 0.006,
        "limit": 500,
    }
