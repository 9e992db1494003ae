"""Two shots in uneven rock. It starts from random stress, so that every cell is checked."""

import numpy as np

TITLE = "3-D elastic waves on a staggered grid"
RESULT = "vz"
TOLERANCE = 2e-5


def inputs():
    random = np.random.default_rng(11)
    shape = d, h, w = 128, 160, 200
    phase = (np.pi * (np.arange(20) - 8) / 8) ** 2

    def material(mean):
        return mean * (0.9 + 0.2 * random.random(shape, np.float32))

    return {
        "stress": 0.1 * random.standard_normal(shape, np.float32),
        "lambda": material(0.15),
        "mu": material(0.12),
        "buoyancy": material(0.5),
        "wavelet": ((1 - 2 * phase) * np.exp(-phase)).astype(np.float32),
        "sources": np.array([(8, h // 2, w // 3), (d // 2, h // 3, w // 2)], np.int32),
        "geophones": np.array([(2, h // 2, x) for x in range(4, w - 4, 2)], np.int32),
    }
