"""Fluid at rest in a small cavity, at a Reynolds number of 100."""

TITLE = "lid-driven cavity, 129²"
RESULT = "u"
TOLERANCE = 1e-11


def inputs():
    return {"n": 129, "lid": 1.0, "nu": 0.01, "dt": 0.001, "steps": 1400, "sweeps": 30}
