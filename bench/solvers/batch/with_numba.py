"""The plates in Numba: each is copied inside a ring of zeros, and stepped to its end."""

import numpy as np
from numba import njit, prange


@njit(parallel=True, fastmath=True)
def plates(start, alpha, steps, result):
    n, h, w = start.shape
    for b in prange(n):
        grids, rate = np.zeros((2, h + 2, w + 2), np.float32), alpha[b]
        for y in range(h):
            for x in range(w):
                grids[0, y + 1, x + 1] = start[b, y, x]
        for t in range(steps):
            u, out = grids[t % 2], grids[1 - t % 2]
            for y in range(h):
                for x in range(w):
                    here = u[y + 1, x + 1]
                    around = u[y, x + 1] + u[y + 2, x + 1] + u[y + 1, x] + u[y + 1, x + 2]
                    out[y + 1, x + 1] = here + rate * (around - np.float32(4) * here)
        for y in range(h):
            for x in range(w):
                result[b, y, x] = grids[steps % 2, y + 1, x + 1]


def solve(u, alpha, steps):
    result = np.empty_like(u)
    plates(u, alpha, steps, result)
    return result
