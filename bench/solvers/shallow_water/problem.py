"""Swell, and a current that runs into every wall."""

import numpy as np

TITLE = "shallow water with reflecting walls"
RESULT = "q"
TOLERANCE = 1e-12


def inputs():
    y, x = np.mgrid[:1000, :1500]
    depth = 1 + 0.1 * np.sin(x / 23) * np.cos(y / 31)
    q = np.stack([depth, 0.1 * depth * np.cos(y / 47), 0.1 * depth * np.sin(x / 53)], axis=-1)
    return {"q": q, "ratio": 0.05, "steps": 30}
