"""The plan's stencil in Numba, with the ghost cells set by NumPy."""

from numba import njit, prange


@njit(parallel=True, fastmath=True)
def interior(u, alpha, courant, out):
    rows, columns = u.shape
    for y in prange(rows - 2):
        up, row, down, new = u[y], u[y + 1], u[y + 2], out[y + 1]
        for x in range(columns - 2):
            here = row[x + 1]
            laplacian = up[x + 1] + down[x + 1] + row[x] + row[x + 2] - 4 * here
            new[x + 1] = here + alpha * laplacian - courant * (here - row[x])


def solve(u, alpha, courant, inlet, outlet, steps):
    u, out = u.copy(), u.copy()
    for _ in range(steps):
        interior(u, alpha, courant, out)
        u, out = out, u
        u[0, 1:-1], u[-1, 1:-1] = u[1, 1:-1], u[-2, 1:-1]
        u[1:-1, 0], u[1:-1, -1] = 2 * inlet - u[1:-1, 1], 2 * outlet - u[1:-1, -2]
    return u
