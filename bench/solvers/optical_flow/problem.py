"""A full-HD texture, moved by a smooth swirl of several pixels."""

import numpy as np

TITLE = "optical flow on a pyramid"
RESULT = "flow"
TOLERANCE = 1e-3


def texture(y, x):
    random = np.random.default_rng(25)
    total = np.zeros_like(x)
    for k in np.geomspace(0.01, 0.5, 16):
        turn, phase = 2 * np.pi * random.random(2)
        total += np.sin(float(k * np.cos(turn)) * x + float(k * np.sin(turn)) * y + float(phase))
    return 0.5 + total / 16


def inputs():
    y, x = np.mgrid[:1080, :1920].astype(np.float32)
    second = texture(y - 4 * np.cos(x / 300), x - 6 * np.sin(y / 200))
    return {
        "first": texture(y, x),
        "second": second,
        "alpha": 0.02,
        "levels": 5,
        "warps": 5,
        "sweeps": 12,
    }
