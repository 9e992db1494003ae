"""Random charges in a grounded square."""

import numpy as np

TITLE = "multigrid V-cycles"
RESULT = "u"
TOLERANCE = 1e-10


def inputs():
    return {"f": np.random.default_rng(6).standard_normal((4097, 4097)), "cycles": 2}
