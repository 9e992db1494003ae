"""Eight states, quenched from disorder to below the transition."""

import numpy as np

TITLE = "Potts model, on a checkerboard"
RESULT = "spin"
TOLERANCE = 0


def inputs():
    spin = np.random.default_rng(24).integers(0, 8, (2048, 2048), np.uint8)
    chance = (65536 * np.exp(-np.arange(5) / 0.6)).astype(np.uint32)
    return {"spin": spin, "chance": chance, "states": 8, "sweeps": 160}
