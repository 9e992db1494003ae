"""Charged wires in a grounded box. The tolerance is met long before the limit."""

import numpy as np

TITLE = "electrodes, by red-black SOR"
RESULT = "v"
TOLERANCE = 1e-11


def inputs():
    random = np.random.default_rng(18)
    h, w = 900, 1100
    y, x = np.ogrid[:h, :w]
    v, fixed = np.zeros((h, w)), np.ones((h, w), bool)
    fixed[1:-1, 1:-1] = False
    for cy, cx in random.integers(30, (h - 30, w - 30), (40, 2)):
        wire = np.hypot(y - cy, x - cx) < 12
        v[wire], fixed[wire] = random.uniform(-1, 1), True
    return {"v": v, "fixed": fixed, "omega": 1.97, "tolerance": 1e-6, "limit": 5000}
