import jax.numpy as jnp

from bench.gpu.jax_tools import along, around, indices, is_inside, repeat, stored


def across(a, axis):
    return along(a, axis, 1) - along(a, axis, -1)


def solve(n, lid, nu, dt, steps, sweeps):
    dx, inside = 1 / (n - 1), is_inside((n, n))
    y, x = indices((n, n))

    def predict(a, u, v):
        advection = u * across(a, 1) + v * across(a, 0)
        return a + dt * (nu / dx**2 * (around(a) - 4 * a) - 0.5 / dx * advection)

    def relax(p, b):
        p = jnp.where(inside, 0.25 * (around(p) - b), p)
        walls = (y == n - 1, y == 0, x == 0, x == n - 1)
        return stored(jnp.select(walls, (0.0, along(p, 0, 1), along(p, 1, 1), along(p, 1, -1)), p))

    def step(_, state):
        u, v, p = state
        walled = jnp.where(y == n - 1, lid, jnp.where(inside, predict(u, u, v), 0))
        u, v = stored((walled, jnp.where(inside, predict(v, u, v), 0)))
        b = stored(0.5 * dx / dt * (across(u, 1) + across(v, 0)))
        for _ in range(sweeps):
            p = relax(p, b)
        u = jnp.where(inside, u - 0.5 * dt / dx * across(p, 1), u)
        return u, jnp.where(inside, v - 0.5 * dt / dx * across(p, 0), v), p

    return repeat(steps, step, (jnp.zeros((n, n)),) * 3, unroll=2)
