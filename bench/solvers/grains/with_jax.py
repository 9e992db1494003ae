import jax.numpy as jnp

from bench.gpu.jax_tools import around, repeat


def solve(eta, kappa, dt, steps):
    def step(_, e):
        bulk = e * (2 * (e * e).sum(0) - e * e - 1)
        return e - dt * (bulk - kappa * (around(e, "wrap") - 4 * e))

    return (repeat(steps, step, jnp.moveaxis(eta, -1, 0)) ** 2).sum(0)
