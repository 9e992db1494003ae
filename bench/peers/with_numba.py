"""Numba: the time loop compiled, `prange` over rows, and fastmath.

Inner loops count from zero over rows that are views, which spares Numba's test for a negative index
and so lets LLVM vectorise them."""

from functools import partial

import numpy as np
from numba import njit, prange

from bench.harness.contest import Contender
from bench.harness.memory import Array
from bench.peers import driving
from bench.problems import ALPHA, COURANT, D2, FEED, KILL, RADIUS, Problem

f32 = np.float32
Pair = tuple[np.float32, np.float32]
WEIGHTS = tuple(map(f32, D2))
WAVE_ROWS = 32
parallel = njit(parallel=True, fastmath=True)
serial = njit(fastmath=True)


def _heat(u: Array, new: Array, steps: int) -> None:
    n = len(u)
    for _ in range(steps):
        for y in prange(n - 2):
            up, row, down, out = u[y], u[y + 1], u[y + 2], new[y + 1]
            for x in range(n - 2):
                c = row[x + 1]
                around = up[x + 1] + down[x + 1] + row[x] + row[x + 2]
                out[x + 1] = c + f32(ALPHA) * (around - f32(4) * c)
        u, new = new, u


def _heat3d(u: Array, new: Array, steps: int) -> None:
    n = len(u)
    for _ in range(steps):
        for z in prange(n - 2):
            above, plane, below, out = u[z], u[z + 1], u[z + 2], new[z + 1]
            for y in range(n - 2):
                for x in range(n - 2):
                    c = plane[y + 1, x + 1]
                    around = above[y + 1, x + 1] + below[y + 1, x + 1] + plane[y, x + 1]
                    around += plane[y + 2, x + 1] + plane[y + 1, x] + plane[y + 1, x + 2]
                    out[y + 1, x + 1] = c + f32(ALPHA) * (around - f32(6) * c)
        u, new = new, u


def _jacobi(u: Array, new: Array, q: Array, steps: int) -> None:
    n = len(u)
    for _ in range(steps):
        for y in prange(n - 2):
            up, row, down, source, out = u[y], u[y + 1], u[y + 2], q[y + 1], new[y + 1]
            for x in range(n - 2):
                out[x + 1] = 0.25 * (up[x + 1] + down[x + 1] + row[x] + row[x + 2] + source[x + 1])
        u, new = new, u


def _yee(ez: Array, hx: Array, hy: Array, steps: int) -> None:
    n = len(ez)
    for _ in range(steps):
        for y in prange(n - 2):
            e, e_down, a, b = ez[y + 1], ez[y + 2], hx[y + 1], hy[y + 1]
            for x in range(n - 2):
                a[x + 1] -= f32(COURANT) * (e_down[x + 1] - e[x + 1])
                b[x + 1] += f32(COURANT) * (e[x + 2] - e[x + 1])
        for y in prange(n - 2):
            e, a_up, a, b = ez[y + 1], hx[y], hx[y + 1], hy[y + 1]
            for x in range(n - 2):
                e[x + 1] += f32(COURANT) * (b[x + 1] - b[x] - a[x + 1] + a_up[x + 1])


@njit(fastmath=True, inline="always")
def _react(u: Array, v: Array, y: int, x: int, up: int, down: int, left: int, right: int) -> Pair:
    a, b = u[y, x], v[y, x]
    rate = a * b * b
    spread_a = u[up, x] + u[down, x] + u[y, left] + u[y, right] - f32(4) * a
    spread_b = v[up, x] + v[down, x] + v[y, left] + v[y, right] - f32(4) * b
    return (
        a + f32(0.2) * spread_a - rate + f32(FEED) * (f32(1) - a),
        b + f32(0.1) * spread_b + rate - f32(FEED + KILL) * b,
    )


def _gray_scott(u: Array, new_u: Array, v: Array, new_v: Array, steps: int) -> None:
    n = len(u)
    for _ in range(steps):
        for y in prange(n):
            up, down = (np.int64(y) - 1) % n, (np.int64(y) + 1) % n
            new_u[y, 0], new_v[y, 0] = _react(u, v, y, 0, up, down, n - 1, 1)
            for x in range(n - 2):
                new_u[y, x + 1], new_v[y, x + 1] = _react(u, v, y, x + 1, up, down, x, x + 2)
            new_u[y, n - 1], new_v[y, n - 1] = _react(u, v, y, n - 1, up, down, n - 2, 0)
        u, new_u, v, new_v = new_u, u, new_v, v


def _wave(now: Array, before: Array, courant2: Array, lead: int) -> None:
    n, r = len(courant2), RADIUS
    for block in prange(n // WAVE_ROWS):
        for z in range(r, n + r):
            for y in range(block * WAVE_ROWS + r, (block + 1) * WAVE_ROWS + r):
                for i in range(n):
                    x = i + max(lead, r)
                    curvature = f32(3) * WEIGHTS[0] * now[z, y, x]
                    for k in range(1, RADIUS + 1):
                        ring = now[z - k, y, x] + now[z + k, y, x] + now[z, y - k, x]
                        ring += now[z, y + k, x] + now[z, y, x - k] + now[z, y, x + k]
                        curvature += WEIGHTS[k] * ring
                    change = courant2[z - r, y - r, i] * curvature
                    before[z, y, x] = f32(2) * now[z, y, x] - before[z, y, x] + change


def heat(p: Problem) -> Contender:
    buffers = p.buffers("u", "u")
    compiled = serial(_heat) if p.is_tiny else parallel(_heat)
    return buffers.contender(partial(compiled, *buffers.arrays, p.steps))


def heat3d(p: Problem) -> Contender:
    buffers = p.buffers("u", "u")
    return buffers.contender(partial(parallel(_heat3d), *buffers.arrays, p.steps))


def jacobi(p: Problem) -> Contender:
    buffers = p.buffers("u", "u", "q")
    return buffers.contender(partial(parallel(_jacobi), *buffers.arrays, p.steps))


def yee(p: Problem) -> Contender:
    buffers = p.buffers("ez", "hx", "hy")
    return buffers.contender(partial(parallel(_yee), *buffers.arrays, p.steps))


def gray_scott(p: Problem) -> Contender:
    buffers = p.buffers("u", "u", "v", "v")
    return buffers.contender(partial(parallel(_gray_scott), *buffers.arrays, p.steps))


def wave(p: Problem) -> Contender:
    step, courant2 = parallel(_wave), p.inputs["courant2"]
    return driving.leapfrog(p, lambda a, b: partial(step, a.storage, b.storage, courant2, a.lead))


@njit
def scale_into(a: Array, factor: float, out: Array) -> Array:
    for i in range(len(a)):
        out[i] = factor * a[i]
    return out


@njit
def scale(a: Array, factor: float) -> Array:
    out = np.empty_like(a)
    for i in range(len(a)):
        out[i] = factor * a[i]
    return out
