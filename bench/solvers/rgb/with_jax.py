import jax.numpy as jnp

from bench.gpu.jax_tools import along, repeat


def solve(image, sharpness, rate, steps):
    def step(_, a):
        changes = [along(a, axis, by, "clamp") - a for axis in (1, 2) for by in (-1, 1)]
        return a + rate * sum(d / (1 + sharpness * d * d) for d in changes)

    return jnp.moveaxis(repeat(steps, step, jnp.moveaxis(image, -1, 0)), 0, -1)
