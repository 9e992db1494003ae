import jax.numpy as jnp
from jax import lax

from bench.gpu.jax_tools import around


def solve(f, tolerance, limit):
    def sweep(state):
        u, _, sweeps = state
        new = 0.25 * (around(u) + f)
        return new, jnp.sqrt(((new - u) ** 2).mean()), sweeps + 1

    start = (jnp.zeros_like(f), jnp.float64(jnp.inf), 0)
    return lax.while_loop(lambda s: (s[1] >= tolerance) & (s[2] < limit), sweep, start)[0]
