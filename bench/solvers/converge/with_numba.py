"""The plan's kernel in Numba, on a grid with a ring of zeros."""

import numpy as np
from numba import njit, prange


@njit(parallel=True, fastmath=True)
def jacobi(u, f, out):
    h, w = f.shape
    squares = 0.0
    for y in prange(h):
        up, row, down, new = u[y], u[y + 1], u[y + 2], out[y + 1]
        for x in range(w):
            value = 0.25 * (up[x + 1] + down[x + 1] + row[x] + row[x + 2] + f[y, x])
            squares += (value - row[x + 1]) ** 2
            new[x + 1] = value
    return squares


def solve(f, tolerance, limit):
    u, out = np.zeros((2, f.shape[0] + 2, f.shape[1] + 2))
    for _ in range(limit):
        squares = jacobi(u, f, out)
        u, out = out, u
        if np.sqrt(squares / f.size) < tolerance:
            break
    return u[1:-1, 1:-1]
