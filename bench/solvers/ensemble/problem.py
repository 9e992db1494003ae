"""8,000 fibres of 100 cells, near rest, with random parameters."""

import numpy as np

TITLE = "8,000 nerve fibres, batched on the last axis"
RESULT = "v"
TOLERANCE = 2e-4


def inputs():
    random = np.random.default_rng(15)
    cells, fibres = 100, 8000

    def uniform(low, high, shape=fibres):
        return random.uniform(low, high, shape).astype(np.float32)

    return {
        "v": uniform(0, 0.05, (cells, fibres)),
        "diffusion": uniform(1, 4),
        "stimulus": uniform(0.5, 1),
        "rate": uniform(0.002, 0.01),
        "dt": 0.05,
        "steps": 2000,
    }
