"""A noisy HD picture of grey squares."""

import numpy as np

TITLE = "total-variation denoising, primal-dual"
RESULT = "u"
TOLERANCE = 1e-4


def inputs():
    random = np.random.default_rng(14)
    squares = random.uniform(30, 225, (18, 32)).repeat(60, 0).repeat(60, 1)
    picture = np.clip(random.normal(squares, 20), 0, 255).astype(np.uint8)
    return {"picture": picture, "fidelity": 8.0, "rounds": 80}
