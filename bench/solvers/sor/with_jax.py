import jax.numpy as jnp
from jax import lax

from bench.gpu.jax_tools import around, indices, stored


def imbalance(v):
    return 0.25 * around(v) - v


def solve(v, fixed, omega, tolerance, limit):
    y, x = indices(v.shape)

    def ten_sweeps(state):
        v, _, sweeps = state
        for colour in (0, 1) * 10:
            v = stored(jnp.where(((x + y) & 1 == colour) & ~fixed, v + omega * imbalance(v), v))
        return v, jnp.where(fixed, 0, abs(imbalance(v))).max(), sweeps + 10

    start = (v, jnp.float64(jnp.inf), 0)
    return lax.while_loop(lambda s: (s[1] >= tolerance) & (s[2] < limit), ten_sweeps, start)[0]
