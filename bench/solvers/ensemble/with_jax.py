import jax.numpy as jnp

from bench.gpu.jax_tools import along, indices, repeat


def solve(v, diffusion, stimulus, rate, dt, steps):
    def step(_, state):
        v, r, peak = state
        current = diffusion * (along(v, 0, -1, "clamp") - 2 * v + along(v, 0, 1, "clamp"))
        current += jnp.where(indices(v.shape)[0] == 0, stimulus, 0)
        v = v + dt * (current + v * (1 - v) * (v - 0.1) - r)
        return v, r + dt * rate * (v - 2 * r), jnp.maximum(peak, v[-1])

    v, _, peak = repeat(steps, step, (v, jnp.zeros_like(v), jnp.zeros_like(rate)), unroll=8)
    return v, peak
