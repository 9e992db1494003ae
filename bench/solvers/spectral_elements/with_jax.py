import jax.numpy as jnp

from bench.gpu.jax_tools import repeat, stored


def solve(p, inverse_mass, node, metric, d, dt, steps):
    """The small products are written as sums, which XLA fuses."""

    def along_rows(m, a):
        return sum(m[:, k] * a[:, :, k, None] for k in range(5))

    def along_columns(m, a):
        return sum(m[:, k, None] * a[:, None, k, :] for k in range(5))

    def step(_, state):
        p, rate = state
        local = stored(p[node])
        dr, ds = along_rows(d, local), along_columns(d, local)
        r, s = stored([metric[:, k] * dr + metric[:, k + 1] * ds for k in (0, 1)])
        force = jnp.zeros_like(p).at[node].add(-along_rows(d.T, r) - along_columns(d.T, s))
        rate += dt * inverse_mass * force
        return p + dt * rate, rate

    return repeat(steps, step, (p, jnp.zeros_like(p)))[0]
