"""Scatters as plain loops in Numba, on one thread."""

from numba import njit

from bench.harness.memory import Array


@njit(fastmath=True)
def cloud(px: Array, py: Array, rho: Array) -> None:
    rho[:] = 0
    g, one = len(rho), rho.dtype.type(1)
    for i in range(len(px)):
        x, y = int(px[i]), int(py[i])
        a, b = px[i] - rho.dtype.type(x), py[i] - rho.dtype.type(y)
        right, below = x + 1 if x + 1 < g else 0, y + 1 if y + 1 < g else 0
        rho[y, x] += (one - a) * (one - b)
        rho[y, right] += a * (one - b)
        rho[below, x] += (one - a) * b
        rho[below, right] += a * b


@njit(fastmath=True)
def spread(starts: Array, columns: Array, v: Array, total: Array) -> None:
    total[:] = 0
    for r in range(len(v)):
        share = v[r] / (starts[r + 1] - starts[r])
        for k in range(starts[r], starts[r + 1]):
            total[columns[k]] += share
