"""4,096 plates of 32 x 32 random temperatures."""

import numpy as np

TITLE = "heat in 4,096 plates of 32²"
RESULT = "u"
TOLERANCE = 1e-5


def inputs():
    random = np.random.default_rng(7)
    u = random.random((4096, 32, 32), np.float32)
    return {"u": u, "alpha": random.uniform(0.05, 0.24, 4096).astype(np.float32), "steps": 800}
