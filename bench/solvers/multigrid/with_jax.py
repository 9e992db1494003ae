import jax.numpy as jnp
from jax import lax

from bench.gpu.jax_tools import around, indices, is_inside, repeat, stored


def smooth(u, f, h2):
    y, x = indices(u.shape)
    for colour in (0, 1, 0, 1):
        changes = is_inside(u.shape) & ((y + x) % 2 == colour)
        u = stored(jnp.where(changes, 0.25 * (around(u) + h2 * f), u))
    return u


def restrict(r):
    r = r[:, 1:-2:2] + 2 * r[:, 2:-1:2] + r[:, 3::2]
    return jnp.pad(r[1:-2:2] + 2 * r[2:-1:2] + r[3::2], 1) / 16


def prolong(e):
    for axis in (0, 1):
        twice = e.repeat(2, axis)
        e = 0.5 * (
            lax.slice_in_dim(twice, 0, -1, axis=axis) + lax.slice_in_dim(twice, 1, None, axis=axis)
        )
    return e


def v_cycle(u, f, h2):
    u = smooth(u, f, h2)
    if len(u) <= 3:
        return u
    coarse = stored(restrict(f + (around(u) - 4 * u) / h2))
    return smooth(stored(u + prolong(v_cycle(jnp.zeros_like(coarse), coarse, 4 * h2))), f, h2)


def solve(f, cycles):
    h2 = 1 / (len(f) - 1) ** 2
    return repeat(cycles, lambda _, u: v_cycle(u, f, h2), jnp.zeros_like(f), unroll=1)
