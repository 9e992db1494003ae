import jax.numpy as jnp

from bench.gpu.jax_tools import along, repeat, stored


def solve(picture, fidelity, rounds):
    noisy = picture.astype(jnp.float32) / 255

    def step(_, state):
        u, ahead, px, py, tau, sigma = state
        px += sigma * (along(ahead, 1, 1, "clamp") - ahead)
        py += sigma * (along(ahead, 0, 1, "clamp") - ahead)
        norm = jnp.maximum(1, jnp.sqrt(px * px + py * py))
        px, py = stored((px / norm, py / norm))
        divergence = px - along(px, 1, -1) + py - along(py, 0, -1)
        new = (u + tau * (divergence + fidelity * noisy)) / (1 + tau * fidelity)
        theta = 1 / jnp.sqrt(1 + 0.7 * fidelity * tau)
        return new, new + theta * (new - u), px, py, tau * theta, sigma / theta

    zeros = jnp.zeros_like(noisy)
    start = (noisy, noisy, zeros, zeros, jnp.float32(0.25), jnp.float32(0.5))
    return repeat(rounds, step, start)[0]
