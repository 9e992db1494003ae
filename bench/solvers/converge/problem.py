"""Random charges, with a tolerance that is met after 20 sweeps."""

import numpy as np

TITLE = "Jacobi, tested after every sweep"
RESULT = "u"
TOLERANCE = 1e-12


def inputs():
    f = np.random.default_rng(8).standard_normal((4096, 4096))
    return {"f": f, "tolerance": 0.0326, "limit": 1000}
