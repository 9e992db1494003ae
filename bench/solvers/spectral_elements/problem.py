"""Pulses on a warped mesh of fourth-order elements."""

import numpy as np

TITLE = "spectral elements, with assembly"
RESULT = "p"
TOLERANCE = 1e-4


def inputs():
    ny, nx = 200, 240
    r = np.array([-1, -np.sqrt(3 / 7), 0, np.sqrt(3 / 7), 1])
    weight = np.array([9, 49, 64, 49, 9]) / 90
    legendre = (35 * r**4 - 30 * r**2 + 3) / 8
    d = legendre[:, None] / legendre / (r[:, None] - r + np.eye(5)) - np.eye(5)
    d -= np.diag(d.sum(1))
    ey, ex, j, i = np.ogrid[:ny, :nx, :5, :5]
    node = ((4 * ey + j) * (4 * nx + 1) + 4 * ex + i).reshape(-1, 5, 5)
    a, b = ex + (r[i] + 1) / 2, ey + (r[j] + 1) / 2
    x, y = (a + 3 * np.sin(b / 15)).reshape(-1, 5, 5), (b + 4 * np.sin(a / 20)).reshape(-1, 5, 5)
    xr, yr, xs, ys = x @ d.T, y @ d.T, d @ x, d @ y
    jacobian, weights = xr * ys - xs * yr, np.outer(weight, weight)
    metric = np.stack([xs**2 + ys**2, -(xr * xs + yr * ys), xr**2 + yr**2], 1)
    metric *= (weights / jacobian)[:, None]
    mass = np.bincount(node.ravel(), (weights * jacobian).ravel())
    p = np.zeros_like(mass)
    p[node] = np.exp(-8 * (np.sin(x / 5) ** 2 + np.sin(y / 4) ** 2))
    return {
        "p": p.astype(np.float32),
        "inverse_mass": (1 / mass).astype(np.float32),
        "node": node.astype(np.int32),
        "metric": metric.astype(np.float32),
        "D": d.astype(np.float32),
        "dt": 0.06,
        "steps": 100,
    }
