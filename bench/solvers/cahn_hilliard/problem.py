"""An even mixture, just after it is quenched."""

import numpy as np

TITLE = "Cahn-Hilliard phase field, RK4"
RESULT = "c"
TOLERANCE = 1e-11


def inputs():
    c = np.random.default_rng(13).uniform(-0.3, 0.3, (1024, 1024))
    return {"c": c, "kappa": 0.5, "dt": 0.04, "steps": 30}
