"""Random temperatures between a hot inlet and a cold outlet."""

import numpy as np

TITLE = "advection with ghost cells"
RESULT = "u"
TOLERANCE = 1e-12


def inputs():
    u = np.random.default_rng(3).random((3000 + 2, 4000 + 2))
    return {"u": u, "alpha": 0.15, "courant": 0.2, "inlet": 1.0, "outlet": 0.0, "steps": 30}
