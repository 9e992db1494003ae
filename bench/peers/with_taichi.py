"""Taichi's CPU backend, working in place on NumPy's arrays.

Only the first axis is parallel, which is faster here than one `ndrange` over all axes, or fields.
None of those forms is vectorised by Taichi 1.7."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import taichi as ti

from bench.harness import machine
from bench.harness.contest import Contender
from bench.harness.memory import Array, Padded
from bench.peers import driving
from bench.problems import ALPHA, COURANT, D2, FEED, KILL, RADIUS, Problem

# By default a thread takes at least 512 iterations, which would leave 3-D grids on one.
ti.init(
    arch=ti.cpu,
    cpu_max_num_threads=machine.CORES,
    make_cpu_multithreading_loop=False,
    cpu_block_dim_adaptive=False,
    log_level=ti.WARN,
)
# Arrays are passed flat, so that their strides are constants too.
Flat: Any = ti.types.ndarray(ndim=1)
WAVE_ROWS = 16


def _alternate(p: Problem, step: Callable[..., None], *names: str) -> Contender:
    """Calls step(old, new, ..., constants), swapping each pair of arrays after every call."""
    buffers = p.buffers(*names)
    forth = [array.reshape(-1) for array in buffers.arrays]
    back = [forth[i ^ 1] if names.count(name) == 2 else forth[i] for i, name in enumerate(names)]

    def run() -> None:
        for _ in range(p.steps // 2):
            step(*forth)
            step(*back)

    step(*forth)
    return replace(buffers.contender(run), is_warm=True)


def heat(p: Problem) -> Contender:
    n = p.n

    @ti.func
    def diffuse_row(u: ti.template(), new: ti.template(), y: int):
        for i in range(y * n + 1, y * n + n - 1):
            new[i] = u[i] + ALPHA * (u[i - n] + u[i + n] + u[i - 1] + u[i + 1] - 4 * u[i])

    @ti.kernel
    def step(u: Flat, new: Flat):
        for y in range(1, n - 1):
            diffuse_row(u, new, y)

    @ti.kernel
    def all_steps(u: Flat, new: Flat):
        ti.loop_config(serialize=True)
        for _ in range(p.steps // 2):
            for y in range(1, n - 1):
                diffuse_row(u, new, y)
            for y in range(1, n - 1):
                diffuse_row(new, u, y)

    if not p.is_tiny:
        return _alternate(p, step, "u", "u")
    buffers = p.buffers("u", "u")
    return buffers.contender(partial(all_steps, *(a.reshape(-1) for a in buffers.arrays)))


def heat3d(p: Problem) -> Contender:
    n, plane = p.n, p.n * p.n

    @ti.kernel
    def step(u: Flat, new: Flat):
        for z in range(1, n - 1):
            for y in range(1, n - 1):
                for x in range(1, n - 1):
                    i = z * plane + y * n + x
                    around = u[i - plane] + u[i + plane] + u[i - n] + u[i + n] + u[i - 1] + u[i + 1]
                    new[i] = u[i] + ALPHA * (around - 6 * u[i])

    return _alternate(p, step, "u", "u")


def jacobi(p: Problem) -> Contender:
    n = p.n

    @ti.kernel
    def step(u: Flat, new: Flat, q: Flat):
        for y in range(1, n - 1):
            for i in range(y * n + 1, y * n + n - 1):
                new[i] = 0.25 * (u[i - n] + u[i + n] + u[i - 1] + u[i + 1] + q[i])

    return _alternate(p, step, "u", "u", "q")


def yee(p: Problem) -> Contender:
    n = p.n

    @ti.kernel
    def step(ez: Flat, hx: Flat, hy: Flat):
        for y in range(1, n - 1):
            for i in range(y * n + 1, y * n + n - 1):
                hx[i] = hx[i] - COURANT * (ez[i + n] - ez[i])
                hy[i] = hy[i] + COURANT * (ez[i + 1] - ez[i])
        for y in range(1, n - 1):
            for i in range(y * n + 1, y * n + n - 1):
                ez[i] = ez[i] + COURANT * (hy[i] - hy[i - 1] - hx[i] + hx[i - n])

    return _alternate(p, step, "ez", "hx", "hy")


def gray_scott(p: Problem) -> Contender:
    n = p.n

    @ti.func
    def react(
        u: ti.template(), v: ti.template(), i: int, up: int, down: int, left: int, right: int
    ):
        a, b = u[i], v[i]
        rate = a * b * b
        spread_a = u[i + up] + u[i + down] + u[i + left] + u[i + right] - 4 * a
        spread_b = v[i + up] + v[i + down] + v[i + left] + v[i + right] - 4 * b
        return (
            a + 0.2 * spread_a - rate + FEED * (1 - a),
            b + 0.1 * spread_b + rate - (FEED + KILL) * b,
        )

    @ti.kernel
    def step(u: Flat, new_u: Flat, v: Flat, new_v: Flat):
        for y in range(n):
            up, down = ((y - 1) % n - y) * n, ((y + 1) % n - y) * n
            first, last = y * n, y * n + n - 1
            new_u[first], new_v[first] = react(u, v, first, up, down, n - 1, 1)
            for i in range(first + 1, last):
                new_u[i], new_v[i] = react(u, v, i, up, down, -1, 1)
            new_u[last], new_v[last] = react(u, v, last, up, down, -1, 1 - n)

    return _alternate(p, step, "u", "u", "v", "v")


def wave(p: Problem) -> Contender:
    n, like = p.n, Padded((p.n,) * 3, RADIUS)
    plane, row = like.storage[0].size, like.storage.shape[-1]
    origin = RADIUS * (plane + row) + like.lead

    @ti.kernel
    def step(now: Flat, before: Flat, courant2: Flat):
        ti.loop_config(block_dim=1)
        for block in range(n // WAVE_ROWS):
            for z in range(n):
                for y in range(block * WAVE_ROWS, (block + 1) * WAVE_ROWS):
                    for x in range(n):
                        i = origin + z * plane + y * row + x
                        curvature = 3 * D2[0] * now[i]
                        for k in ti.static(range(1, RADIUS + 1)):
                            ring = now[i - k * plane] + now[i + k * plane] + now[i - k * row]
                            curvature += D2[k] * (ring + now[i + k * row] + now[i - k] + now[i + k])
                        change = courant2[(z * n + y) * n + x] * curvature
                        before[i] = 2 * now[i] - before[i] + change

    model: Array = p.inputs["courant2"].reshape(-1)

    def bind(now: Padded, before: Padded) -> Callable[[], object]:
        call = partial(step, now.storage.reshape(-1), before.storage.reshape(-1), model)
        call()
        return call

    return replace(driving.leapfrog(p, bind), is_warm=True)
