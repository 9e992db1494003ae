"""The grid programs as a user of Numba writes them for speed: in loops, with few temporaries."""

import numpy as np
from numba import prange


def average(a, b):
    for i in prange(a.size - 2):
        b[i + 1] = (a[i] + a[i + 1] + a[i + 2]) * (1 / 3)


def jacobi_1d(a, b, steps):
    for _ in range(steps):
        average(a, b)
        average(b, a)


def jacobi_2d(a, b, steps):
    h, w = a.shape
    old, new = a, b
    for step in range(steps):
        for y in prange(h - 2):
            up, row, down, out = old[y], old[y + 1], old[y + 2], new[y + 1]
            for x in range(w - 2):
                out[x + 1] = 0.25 * (up[x + 1] + down[x + 1] + row[x] + row[x + 2])
        if step == 0:
            old[:] = new
        old, new = new, old
    new[:] = old


def conduct(u, v):
    d, h, w = u.shape
    for z in prange(d - 2):
        for y in range(h - 2):
            front, back, up, down = u[z, y + 1], u[z + 2, y + 1], u[z + 1, y], u[z + 1, y + 2]
            row, out = u[z + 1, y + 1], v[z + 1, y + 1]
            for x in range(w - 2):
                around = front[x + 1] + back[x + 1] + up[x + 1] + down[x + 1] + row[x] + row[x + 2]
                out[x + 1] = 0.4 * row[x + 1] + 0.1 * around


def heat_3d(a, b, steps):
    for _ in range(steps):
        conduct(a, b)
        conduct(b, a)


def maxwell(ex, ey, hz, source, steps):
    h, w = hz.shape
    for t in range(steps):
        ey[0] = source[t]
        for y in prange(h):
            if y > 0:
                for x in range(w):
                    ey[y, x] -= 0.5 * (hz[y, x] - hz[np.int64(y) - 1, x])
            for x in range(w - 1):
                ex[y, x + 1] -= 0.5 * (hz[y, x + 1] - hz[y, x])
        for y in prange(h - 1):
            for x in range(w - 1):
                hz[y, x] -= 0.6 * (ex[y, x + 1] - ex[y, x] + ey[y + 1, x] - ey[y, x])


def bend(u, y, x, k):
    return 4.0 * u[y, x, k] - (u[y + 1, x, k] + u[y - 1, x, k] + u[y, x + 1, k] + u[y, x - 1, k])


def limited(flux, slope):
    return 0.0 if flux * slope > 0 else flux


def limited_diffusion(u, out, rate):
    h, w, levels = out.shape
    for i in prange(h):
        for j in range(w):
            y, x = np.int64(i) + 2, j + 2
            for k in range(levels):
                here, lap = u[y, x, k], bend(u, y, x, k)
                net = limited(bend(u, y + 1, x, k) - lap, u[y + 1, x, k] - here)
                net -= limited(lap - bend(u, y - 1, x, k), here - u[y - 1, x, k])
                net += limited(bend(u, y, x + 1, k) - lap, u[y, x + 1, k] - here)
                net -= limited(lap - bend(u, y, x - 1, k), here - u[y, x - 1, k])
                out[i, j, k] = here - rate[i, j, k] * net


def implicit_columns(u, w, out):
    rows, columns, levels = u.shape
    for y in prange(rows):
        upper = np.empty(levels)
        for x in range(columns):
            given, speed, line = u[y, x], w[y, x], out[y, x]
            scale = 1.0 / (1.0 + 0.25 * speed[0])
            upper[0], line[0] = -0.25 * speed[0] * scale, given[0] * scale
            for k in range(1, levels):
                below, above = -0.25 * speed[k - 1], -0.25 * speed[k]
                scale = 1.0 / (1.0 - below - above - upper[k - 1] * below)
                upper[k], line[k] = above * scale, (given[k] - line[k - 1] * below) * scale
            for k in range(levels - 2, -1, -1):
                line[k] -= upper[k] * line[k + 1]


def press(old, new, b, h):
    n, m = old.shape
    for y in prange(n - 2):
        up, row, down, out, source = old[y], old[y + 1], old[y + 2], new[y + 1], b[y + 1]
        for x in range(m - 2):
            around = row[x + 2] + row[x] + down[x + 1] + up[x + 1]
            out[x + 1] = around / 4 - h**2 / 4 * source[x + 1]
    for y in range(n):
        new[y, 0], new[y, m - 1] = new[y, 1], new[y, m - 2]
    for x in range(m):
        new[0, x], new[n - 1, x] = new[1, x], 0


def carried(f, u, v, y, x, h, dt, nu):
    c = f[y, x]
    along = u[y, x] * (c - f[y, x - 1]) + v[y, x] * (c - f[y - 1, x])
    around = f[y, x + 1] + f[y, x - 1] + f[y + 1, x] + f[y - 1, x]
    return c - dt / h * along + nu * dt / h**2 * (around - 4 * c)


def cavity(u, v, p, h, dt, nu, steps):
    n, m = u.shape
    b, spare = np.zeros(u.shape), p.copy()
    for _ in range(steps):
        un, vn = u.copy(), v.copy()
        for y in range(1, n - 1):
            for x in range(1, m - 1):
                ux, uy = u[y, x + 1] - u[y, x - 1], u[y + 1, x] - u[y - 1, x]
                vx, vy = v[y, x + 1] - v[y, x - 1], v[y + 1, x] - v[y - 1, x]
                b[y, x] = (ux + vy) / (2 * h * dt) - (ux**2 + 2 * uy * vx + vy**2) / (4 * h**2)
        for _round in range(25):
            press(p, spare, b, h)
            press(spare, p, b, h)
        for y in range(1, n - 1):
            for x in range(1, m - 1):
                px, py = p[y, x + 1] - p[y, x - 1], p[y + 1, x] - p[y - 1, x]
                u[y, x] = carried(un, un, vn, y, x, h, dt, nu) - dt * px / (2 * h)
                v[y, x] = carried(vn, un, vn, y, x, h, dt, nu) - dt * py / (2 * h)
        for x in range(m):  # the other walls stay at rest
            u[n - 1, x] = 1


def recursive_filter(image, out, k):
    h, w = image.shape
    forward, backward = np.empty_like(image), np.empty_like(image)
    for y in prange(h):
        row, ahead, behind = image[y], forward[y], backward[y]
        ahead[0] = ahead[1] = behind[w - 1] = behind[w - 2] = 0
        for x in range(w - 2):
            ahead[x + 2] = row[x + 2] + k * ahead[x + 1] - 0.1 * ahead[x]
            back = w - 3 - x
            behind[back] = row[back + 1] + k * behind[back + 1] - 0.1 * behind[back + 2]
        for x in range(w):
            out[y, x] = ahead[x] + behind[x]
    for way in prange(2):
        if way == 0:
            for y in range(h - 2):
                for x in range(w):
                    forward[y + 2, x] = out[y + 2, x] + k * forward[y + 1, x] - 0.1 * forward[y, x]
        else:
            for y in range(h - 3, -1, -1):
                for x in range(w):
                    echo = k * backward[y + 1, x] - 0.1 * backward[y + 2, x]
                    backward[y, x] = out[y + 1, x] + echo
    for y in prange(h):
        for x in range(w):
            out[y, x] = forward[y, x] + backward[y, x]


def shortest_paths(d):
    n = d.shape[0]
    for k in range(n):
        onward = d[k].copy()
        for i in prange(n):
            row, first = d[i], d[i, k]
            for j in range(n):
                row[j] = min(row[j], np.int32(first + onward[j]))


def relax(u, f, tolerance):
    h, w = u.shape
    old, new, changes = u, u.copy(), np.ones(h - 2)
    while changes.max() > tolerance:
        for y in prange(h - 2):
            up, row, down, out, source = old[y], old[y + 1], old[y + 2], new[y + 1], f[y]
            for x in range(w - 2):
                out[x + 1] = 0.2 * (down[x + 1] + up[x + 1] + row[x + 2] + row[x]) + source[x]
            beyond = 0
            for x in range(w - 2):
                beyond += abs(out[x + 1] - row[x + 1]) > tolerance
            changes[y] = beyond
        old, new = new, old
    u[:] = old


def wrap_edges(ring):
    h, w = ring.shape
    for y in range(h):
        ring[y, 0], ring[y, w - 1] = ring[y, w - 2], ring[y, 1]
    for x in range(w):
        ring[0, x], ring[h - 1, x] = ring[h - 2, x], ring[1, x]


def laplacian(ring, y, x):
    around = ring[y, x + 1] + ring[y + 2, x + 1] + ring[y + 1, x] + ring[y + 1, x + 2]
    return around - 4 * ring[y + 1, x + 1]


def gray_scott(u, v, steps):
    h, w = u.shape
    a, b = np.zeros((h + 2, w + 2)), np.zeros((h + 2, w + 2))
    next_a, next_b = a.copy(), b.copy()
    a[1:-1, 1:-1], b[1:-1, 1:-1] = u, v
    for _ in range(steps):
        wrap_edges(a)
        wrap_edges(b)
        for y in prange(h):
            for x in range(w):
                p, q = a[y + 1, x + 1], b[y + 1, x + 1]
                next_a[y + 1, x + 1] = p + 0.16 * laplacian(a, y, x) - p * q * q + 0.035 * (1 - p)
                next_b[y + 1, x + 1] = q + 0.08 * laplacian(b, y, x) + p * q * q - 0.095 * q
        a, b, next_a, next_b = next_a, next_b, a, b
    u[:], v[:] = a[1:-1, 1:-1], b[1:-1, 1:-1]
