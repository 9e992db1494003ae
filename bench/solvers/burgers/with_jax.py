import jax.numpy as jnp
from jax import lax

from bench.gpu.jax_tools import stored


def weno(a, b, c, d, e):
    w0 = 0.1 / (1e-6 + 13 / 12 * (a - 2 * b + c) ** 2 + 0.25 * (a - 4 * b + 3 * c) ** 2) ** 2
    w1 = 0.6 / (1e-6 + 13 / 12 * (b - 2 * c + d) ** 2 + 0.25 * (b - d) ** 2) ** 2
    w2 = 0.3 / (1e-6 + 13 / 12 * (c - 2 * d + e) ** 2 + 0.25 * (3 * c - 4 * d + e) ** 2) ** 2
    blend = w0 * (2 * a - 7 * b + 11 * c) + w1 * (5 * c - b + 2 * d) + w2 * (2 * c + 5 * d - e)
    return blend / (6 * (w0 + w1 + w2))


def euler_step(u, speed, dt):
    right, left = 0.5 * (0.5 * u * u + speed * u), 0.5 * (0.5 * u * u - speed * u)
    flux = stored(
        weno(*(jnp.roll(right, -k) for k in range(-2, 3)))
        + weno(*(jnp.roll(left, -k) for k in range(3, -2, -1)))
    )
    return u + dt * (jnp.roll(flux, 1) - flux)


def solve(u, cfl, duration):
    def step(state):
        u, remaining = state
        speed = jnp.abs(u).max()
        dt = jnp.minimum(cfl / speed, remaining)
        u1 = stored(euler_step(u, speed, dt))
        u2 = stored(0.75 * u + 0.25 * euler_step(u1, speed, dt))
        return u / 3 + 2 / 3 * euler_step(u2, speed, dt), remaining - dt

    return lax.while_loop(lambda state: state[1] > 0, step, (u, jnp.float64(duration)))[0]
