"""The programs in JAX, which returns new arrays for those that the originals change."""

import jax
import jax.numpy as jnp
from jax import lax

from bench.jit import programs

jax.config.update("jax_enable_x64", True)
INNER = (slice(1, -1),) * 2


def repeat(steps, step, *state):
    return lax.fori_loop(0, steps, lambda _, each: step(*each), state)


def around(f):
    return f[1:-1, 2:] + f[1:-1, :-2] + f[2:, 1:-1] + f[:-2, 1:-1]


def jacobi_1d(a, b, steps):
    def step(a, b):
        b = b.at[1:-1].set((a[:-2] + a[1:-1] + a[2:]) * (1 / 3))
        return a.at[1:-1].set((b[:-2] + b[1:-1] + b[2:]) * (1 / 3)), b

    return repeat(steps, step, a, b)


def jacobi_2d(a, b, steps):
    (a,) = repeat(steps, lambda a: (b.at[INNER].set(0.25 * around(a)),), a)
    return a, a


def heat_3d(a, b, steps):
    def conduct(u, v):
        middle = u[1:-1, 1:-1, 1:-1]
        return v.at[1:-1, 1:-1, 1:-1].set(
            middle
            + 0.1 * (u[2:, 1:-1, 1:-1] - 2.0 * middle + u[:-2, 1:-1, 1:-1])
            + 0.1 * (u[1:-1, 2:, 1:-1] - 2.0 * middle + u[1:-1, :-2, 1:-1])
            + 0.1 * (u[1:-1, 1:-1, 2:] - 2.0 * middle + u[1:-1, 1:-1, :-2])
        )

    def step(a, b):
        b = conduct(a, b)
        return conduct(b, a), b

    return repeat(steps, step, a, b)


def maxwell(ex, ey, hz, source, steps):
    def step(t, state):
        ex, ey, hz = state
        ey = ey.at[0].set(source[t])
        ey = ey.at[1:].set(ey[1:] - 0.5 * (hz[1:] - hz[:-1]))
        ex = ex.at[:, 1:].set(ex[:, 1:] - 0.5 * (hz[:, 1:] - hz[:, :-1]))
        curl = ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]
        return ex, ey, hz.at[:-1, :-1].set(hz[:-1, :-1] - 0.6 * curl)

    return lax.fori_loop(0, steps, step, (ex, ey, hz))


def limited_diffusion(u, out, rate):
    lap = 4.0 * u[INNER] - around(u)
    down, across = lap[1:, 1:-1] - lap[:-1, 1:-1], lap[1:-1, 1:] - lap[1:-1, :-1]
    south = jnp.where(down * (u[2:-1, 2:-2] - u[1:-2, 2:-2]) > 0, 0.0, down)
    east = jnp.where(across * (u[2:-2, 2:-1] - u[2:-2, 1:-2]) > 0, 0.0, across)
    return u, u[2:-2, 2:-2] - rate * (south[1:] - south[:-1] + east[:, 1:] - east[:, :-1])


def implicit_columns(u, w, out):
    def down(state, level):
        (upper, right, below), (u, above) = state, level
        scale = 1.0 / (1.0 - below - above - upper * below)
        upper, right = above * scale, (u - right * below) * scale
        return (upper, right, above), (upper, right)

    def up(later, level):
        later = level[1] - level[0] * later
        return later, later

    zero, levels = jnp.zeros(u.shape[:2]), (jnp.moveaxis(u, 2, 0), jnp.moveaxis(-0.25 * w, 2, 0))
    _, levels = lax.scan(down, (zero, zero, zero), levels)
    return u, w, jnp.moveaxis(lax.scan(up, zero, levels, reverse=True)[1], 0, 2)


def cavity(u, v, p, h, dt, nu, steps):
    def slopes(f):
        return (f[1:-1, 2:] - f[1:-1, :-2]) / (2 * h), (f[2:, 1:-1] - f[:-2, 1:-1]) / (2 * h)

    def step(u, v, p):
        (ux, uy), (vx, vy) = slopes(u), slopes(v)
        b = (ux + vy) / dt - ux**2 - 2 * uy * vx - vy**2

        def relax(p):
            return (jnp.pad(around(p) / 4 - h**2 / 4 * b, 1, "edge").at[-1].set(0),)

        (p,) = repeat(50, relax, p)
        new = (
            programs.carried(f, u, v, h, dt, nu) - dt * g
            for f, g in zip((u, v), slopes(p), strict=True)
        )
        u, v = (jnp.pad(each, 1) for each in new)
        return u.at[-1].set(1), v, p

    return repeat(steps, step, u, v, p)


def recursive_filter(image, out, k):
    def run(first, second, rows, is_backward):
        def step(state, row):
            new = row + k * state[0] - 0.1 * state[1]
            return (new, state[0]), new

        return lax.scan(step, (first, second), rows, reverse=is_backward)[1]

    def both(rows, forward, backward):
        forward = forward.at[2:].set(run(forward[1], forward[0], rows[2:], False))
        return forward, backward.at[:-2].set(run(backward[-2], backward[-1], rows[1:-1], True))

    forward, backward = both(image.T, *jnp.zeros((2, *image.T.shape)))
    forward, backward = both((forward + backward).T, forward.T, backward.T)
    return image, forward + backward


def shortest_paths(d):
    return (lax.fori_loop(0, len(d), lambda k, d: jnp.minimum(d, d[:, k, None] + d[k]), d),)


def relax(u, f, tolerance):
    def step(state):
        new = state[0].at[INNER].set(0.2 * around(state[0]) + f)
        return new, jnp.abs(new - state[0]).max()

    return lax.while_loop(lambda state: state[1] > tolerance, step, (u, 1.0))[:1]


def gray_scott(u, v, steps):
    def laplacian(f):
        return sum(jnp.roll(f, by, axis) for axis in (0, 1) for by in (1, -1)) - 4 * f

    def step(u, v):
        reaction = u * v * v
        return (
            u + 0.16 * laplacian(u) - reaction + 0.035 * (1 - u),
            v + 0.08 * laplacian(v) + reaction - 0.095 * v,
        )

    return repeat(steps, step, u, v)
