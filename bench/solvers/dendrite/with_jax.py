import jax.numpy as jnp

from bench.gpu.jax_tools import along, around, repeat, stored

DX, TAU, WIDTH, FOLDS, THETA0, ALPHA, GAMMA = 0.03, 0.0003, 0.01, 6, 0.2, 0.9, 10.0


def slope(a, axis):
    return (along(a, axis, 1, "wrap") - along(a, axis, -1, "wrap")) * (0.5 / DX)


def laplacian(a):
    return (around(a, "wrap") - 4 * a) * (1 / DX**2)


def solve(phi, delta, latent, dt, steps):
    def step(_, state):
        p, heat = state
        px, py = slope(p, 1), slope(p, 0)
        angle = FOLDS * (jnp.arctan2(py, px) - THETA0)
        eps = WIDTH * (1 + delta * jnp.cos(angle))
        turn = eps * -WIDTH * FOLDS * delta * jnp.sin(angle)
        eps2, ax, ay = stored((eps * eps, turn * px, turn * py))
        m = ALPHA / jnp.pi * jnp.arctan(GAMMA * (1 - heat))
        surface = slope(ax, 0) - slope(ay, 1) + eps2 * laplacian(p)
        change = dt / TAU * (surface + p * (1 - p) * (p - 0.5 + m))
        return p + change, heat + dt * laplacian(heat) + latent * change

    return repeat(steps, step, (phi, jnp.zeros_like(phi)))
