import jax.numpy as jnp

from bench.gpu.jax_tools import along, around, indices, repeat, stored

BINOMIAL = (0.125, 0.375, 0.375, 0.125)


def bilinear(a, y, x):
    j, i = jnp.floor(y).astype(jnp.int32), jnp.floor(x).astype(jnp.int32)
    fy, fx = y - jnp.floor(y), x - jnp.floor(x)

    def row(j):
        left, right = (a[j.clip(0, len(a) - 1), k.clip(0, a.shape[1] - 1)] for k in (i, i + 1))
        return left + fx * (right - left)

    return row(j) + fy * (row(j + 1) - row(j))


def shrink(a):
    h, w = (n // 2 for n in a.shape)
    a = jnp.pad(a, (1, 2), "edge")
    return sum(
        BINOMIAL[j] * BINOMIAL[i] * a[j : j + 2 * h : 2, i : i + 2 * w : 2]
        for j in range(4)
        for i in range(4)
    )


def slope(a, axis):
    return along(a, axis, 1, "clamp") - along(a, axis, -1, "clamp")


def level(first, second, alpha, levels, warps, sweeps):
    y, x = (index.astype(jnp.float32) for index in indices(first.shape))
    flow = (jnp.zeros_like(first),) * 2
    if levels > 1:
        coarse = level(*stored((shrink(first), shrink(second))), alpha, levels - 1, warps, sweeps)
        flow = tuple(2 * bilinear(a, 0.5 * y - 0.25, 0.5 * x - 0.25) for a in coarse)

    def warp(_, flow):
        u, v = flow
        warped = stored(bilinear(second, y + v, x + u))
        ix, iy = (0.25 * (slope(first, axis) + slope(warped, axis)) for axis in (1, 0))
        ix, iy, it = stored((ix, iy, warped - first - ix * u - iy * v))
        for _ in range(sweeps):
            mu, mv = 0.25 * around(u, "clamp"), 0.25 * around(v, "clamp")
            miss = (ix * mu + iy * mv + it) / (alpha + ix * ix + iy * iy)
            u, v = stored((mu - ix * miss, mv - iy * miss))
        return u, v

    return repeat(warps, warp, flow, unroll=1)


def solve(first, second, alpha, levels, warps, sweeps):
    return jnp.stack(level(first, second, alpha, levels, warps, sweeps), -1)
