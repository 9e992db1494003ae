"""A noisy 4K picture of coloured squares."""

import numpy as np

TITLE = "edge-preserving blur of an RGB image"
RESULT = "image"
TOLERANCE = 1e-4


def inputs():
    random = np.random.default_rng(5)
    squares = random.random((18, 32, 3), np.float32).repeat(120, 0).repeat(120, 1)
    image = squares + 0.03 * random.standard_normal(squares.shape, np.float32)
    return {"image": image, "sharpness": 100.0, "rate": 0.2, "steps": 16}
