"""Grains that nucleate from a supercooled liquid."""

import numpy as np

TITLE = "grain growth, 16 phase fields"
RESULT = "picture"
TOLERANCE = 1e-4


def inputs():
    eta = 0.2 * np.random.default_rng(21).random((768, 768, 16), np.float32) - 0.1
    return {"eta": eta, "kappa": 0.5, "dt": 0.2, "steps": 40}
