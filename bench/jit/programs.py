"""Solvers as their authors write them in NumPy. Nothing here knows of Lockstep."""

import numpy as np

# ---- Grid programs ----


def jacobi_1d(a, b, steps):
    for _ in range(steps):
        b[1:-1] = (a[:-2] + a[1:-1] + a[2:]) * (1 / 3)
        a[1:-1] = (b[:-2] + b[1:-1] + b[2:]) * (1 / 3)


def jacobi_2d(a, b, steps):
    for _ in range(steps):
        b[1:-1, 1:-1] = 0.25 * (a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:])
        a[...] = b


def conduct(u, v):
    middle = u[1:-1, 1:-1, 1:-1]
    v[1:-1, 1:-1, 1:-1] = (
        middle
        + 0.1 * (u[2:, 1:-1, 1:-1] - 2.0 * middle + u[:-2, 1:-1, 1:-1])
        + 0.1 * (u[1:-1, 2:, 1:-1] - 2.0 * middle + u[1:-1, :-2, 1:-1])
        + 0.1 * (u[1:-1, 1:-1, 2:] - 2.0 * middle + u[1:-1, 1:-1, :-2])
    )


def heat_3d(a, b, steps):
    for _ in range(steps):
        conduct(a, b)
        conduct(b, a)


def maxwell(ex, ey, hz, source, steps):
    for t in range(steps):
        ey[0, :] = source[t]
        ey[1:, :] -= 0.5 * (hz[1:, :] - hz[:-1, :])
        ex[:, 1:] -= 0.5 * (hz[:, 1:] - hz[:, :-1])
        hz[:-1, :-1] -= 0.6 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1])


def limited_diffusion(u, out, rate):
    lap = 4.0 * u[1:-1, 1:-1] - (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])
    down = lap[1:, 1:-1] - lap[:-1, 1:-1]
    south = np.where(down * (u[2:-1, 2:-2] - u[1:-2, 2:-2]) > 0, 0.0, down)
    across = lap[1:-1, 1:] - lap[1:-1, :-1]
    east = np.where(across * (u[2:-2, 2:-1] - u[2:-2, 1:-2]) > 0, 0.0, across)
    out[:] = u[2:-2, 2:-2] - rate * (south[1:] - south[:-1] + east[:, 1:] - east[:, :-1])


def implicit_columns(u, w, out):
    levels = u.shape[2]
    upper, right = np.empty_like(u), np.empty_like(u)
    upper[:, :, 0] = -0.25 * w[:, :, 0] / (1.0 + 0.25 * w[:, :, 0])
    right[:, :, 0] = u[:, :, 0] / (1.0 + 0.25 * w[:, :, 0])
    for k in range(1, levels):
        below, above = -0.25 * w[:, :, k - 1], -0.25 * w[:, :, k]
        scale = 1.0 / (1.0 - below - above - upper[:, :, k - 1] * below)
        upper[:, :, k] = above * scale
        right[:, :, k] = (u[:, :, k] - right[:, :, k - 1] * below) * scale
    out[:, :, levels - 1] = right[:, :, levels - 1]
    for k in range(levels - 2, -1, -1):
        out[:, :, k] = right[:, :, k] - upper[:, :, k] * out[:, :, k + 1]


def pressure(p, b, h, rounds):
    for _ in range(rounds):
        pn = p.copy()
        around = pn[1:-1, 2:] + pn[1:-1, :-2] + pn[2:, 1:-1] + pn[:-2, 1:-1]
        p[1:-1, 1:-1] = around / 4 - h**2 / 4 * b[1:-1, 1:-1]
        p[:, -1] = p[:, -2]
        p[0, :] = p[1, :]
        p[:, 0] = p[:, 1]
        p[-1, :] = 0


def carried(f, u, v, h, dt, nu):
    c = f[1:-1, 1:-1]
    along = u[1:-1, 1:-1] * (c - f[1:-1, :-2]) + v[1:-1, 1:-1] * (c - f[:-2, 1:-1])
    around = f[1:-1, 2:] + f[1:-1, :-2] + f[2:, 1:-1] + f[:-2, 1:-1]
    return c - dt / h * along + nu * dt / h**2 * (around - 4 * c)


def cavity(u, v, p, h, dt, nu, steps):
    b = np.zeros(u.shape)
    for _ in range(steps):
        un, vn = u.copy(), v.copy()
        ux, uy = (u[1:-1, 2:] - u[1:-1, :-2]) / (2 * h), (u[2:, 1:-1] - u[:-2, 1:-1]) / (2 * h)
        vx, vy = (v[1:-1, 2:] - v[1:-1, :-2]) / (2 * h), (v[2:, 1:-1] - v[:-2, 1:-1]) / (2 * h)
        b[1:-1, 1:-1] = (ux + vy) / dt - ux**2 - 2 * uy * vx - vy**2
        pressure(p, b, h, 50)
        px, py = (p[1:-1, 2:] - p[1:-1, :-2]) / (2 * h), (p[2:, 1:-1] - p[:-2, 1:-1]) / (2 * h)
        u[1:-1, 1:-1] = carried(un, un, vn, h, dt, nu) - dt * px
        v[1:-1, 1:-1] = carried(vn, un, vn, h, dt, nu) - dt * py
        u[0, :] = 0
        u[:, 0] = 0
        u[:, -1] = 0
        u[-1, :] = 1
        v[0, :] = 0
        v[-1, :] = 0
        v[:, 0] = 0
        v[:, -1] = 0


def recursive_filter(image, out, k):
    h, w = image.shape
    forward, backward = np.zeros_like(image), np.zeros_like(image)
    for x in range(2, w):
        forward[:, x] = image[:, x] + k * forward[:, x - 1] - 0.1 * forward[:, x - 2]
    for x in range(w - 3, -1, -1):
        backward[:, x] = image[:, x + 1] + k * backward[:, x + 1] - 0.1 * backward[:, x + 2]
    out[:] = forward + backward
    for y in range(2, h):
        forward[y] = out[y] + k * forward[y - 1] - 0.1 * forward[y - 2]
    for y in range(h - 3, -1, -1):
        backward[y] = out[y + 1] + k * backward[y + 1] - 0.1 * backward[y + 2]
    out[:] = forward + backward


def shortest_paths(d):
    for k in range(d.shape[0]):
        d[:] = np.minimum(d, np.add.outer(d[:, k], d[k, :]))


def relax(u, f, tolerance):
    change = 1.0
    while change > tolerance:
        old = u.copy()
        u[1:-1, 1:-1] = 0.2 * (old[2:, 1:-1] + old[:-2, 1:-1] + old[1:-1, 2:] + old[1:-1, :-2]) + f
        change = np.abs(u - old).max()


def laplacian(f):
    return np.roll(f, 1, 0) + np.roll(f, -1, 0) + np.roll(f, 1, 1) + np.roll(f, -1, 1) - 4 * f


def gray_scott(u, v, steps):
    for _ in range(steps):
        reaction = u * v * v
        u += 0.16 * laplacian(u) - reaction + 0.035 * (1 - u)
        v += 0.08 * laplacian(v) + reaction - 0.095 * v


# ---- Programs that gain nothing ----


def small_arrays(x, v):
    pull = x[::-1] - x
    v += 0.01 * pull / np.sqrt(np.sum(pull**2) + 1.0)
    x += 0.01 * v


def power_iteration(a, x, steps):
    for _ in range(steps):
        y = a @ x
        x[:] = y / np.linalg.norm(y)


def elements(a):
    for i in range(1, a.shape[0]):
        for j in range(1, i + 1):
            a[i, j] = 0.5 * max(a[i - 1, j], a[i, j - 1]) + a[i, j]
