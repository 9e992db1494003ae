"""The plan's WENO fluxes in Numba, and each Runge-Kutta stage as one loop."""

import numpy as np
from numba import njit, prange


@njit(fastmath=True, error_model="numpy")
def weno(a, b, c, d, e):
    w0 = 0.1 / (1e-6 + 13 / 12 * (a - 2 * b + c) ** 2 + 0.25 * (a - 4 * b + 3 * c) ** 2) ** 2
    w1 = 0.6 / (1e-6 + 13 / 12 * (b - 2 * c + d) ** 2 + 0.25 * (b - d) ** 2) ** 2
    w2 = 0.3 / (1e-6 + 13 / 12 * (c - 2 * d + e) ** 2 + 0.25 * (3 * c - 4 * d + e) ** 2) ** 2
    blend = w0 * (2 * a - 7 * b + 11 * c) + w1 * (5 * c - b + 2 * d) + w2 * (2 * c + 5 * d - e)
    return blend / (6 * (w0 + w1 + w2))


@njit(parallel=True, fastmath=True, error_model="numpy")
def stage(start, keep, u, speed, dt, work, out):
    right, left, flux = work[0], work[1], work[2]
    for i in prange(len(u)):
        right[i] = 0.5 * (0.5 * u[i] * u[i] + speed * u[i])
        left[i] = 0.5 * (0.5 * u[i] * u[i] - speed * u[i])
    for i in prange(len(u) - 5):
        rightward = weno(right[i], right[i + 1], right[i + 2], right[i + 3], right[i + 4])
        flux[i] = rightward + weno(left[i + 5], left[i + 4], left[i + 3], left[i + 2], left[i + 1])
    for i in prange(len(u) - 6):
        out[i + 3] = keep * start[i + 3] + (1 - keep) * (u[i + 3] + dt * (flux[i] - flux[i + 1]))


def solve(u, cfl, duration):
    u = np.pad(u, 3, "wrap")
    u1, u2, work = np.empty_like(u), np.empty_like(u), np.empty((3, len(u)))
    while duration > 0:
        speed = max(u.max(), -u.min())
        dt = min(cfl / speed, duration)
        for keep, source, out in ((0.0, u, u1), (0.75, u1, u2), (1 / 3, u2, u)):
            stage(u, keep, source, speed, dt, work, out)
            out[:3], out[-3:] = out[-6:-3], out[3:6]
        duration -= dt
    return u[3:-3]
