import jax.numpy as jnp

from bench.gpu.jax_tools import along, around, is_inside, repeat, stored


def solve(u, alpha, courant, inlet, outlet, steps):
    def step(_, u):
        new = u + alpha * (around(u) - 4 * u) - courant * (u - along(u, 1, -1))
        u = stored(jnp.where(is_inside(u.shape), new, u))
        u = u.at[0, 1:-1].set(u[1, 1:-1])
        u = u.at[-1, 1:-1].set(u[-2, 1:-1])
        u = u.at[1:-1, 0].set(2 * inlet - u[1:-1, 1])
        return u.at[1:-1, -1].set(2 * outlet - u[1:-1, -2])

    return repeat(steps, step, u, unroll=2)
