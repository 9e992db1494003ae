import jax.numpy as jnp
from jax import lax

from bench.gpu.jax_tools import along, repeat


def solve_rows(below, diagonal, above, rhs):
    """By cuSPARSE's batched solver."""
    below, diagonal, above = (jnp.broadcast_to(a, rhs.shape) for a in (below, diagonal, above))
    below, above = below.at[:, 0].set(0), above.at[:, -1].set(0)
    return lax.linalg.tridiagonal_solve(below, diagonal, above, rhs[..., None])[..., 0]


def transport_rows(omega, u, v, r):
    rhs = (r + v) * along(omega, 0, -1) + (1 - 2 * r) * omega + (r - v) * along(omega, 0, 1)
    return solve_rows(-r - u, 1 + 2 * r, u - r, rhs)


def poisson_rows(psi, omega, r):
    rhs = (1 - 2 * r) * psi + r * (along(psi, 0, -1) + along(psi, 0, 1) + omega)
    return solve_rows(-r, 1 + 2 * r, -r, rhs)


def solve(omega, psi, shifts, nu, steps):
    def step(_, state):
        omega, psi = state
        u = 0.125 * (along(psi, 0, 1) - along(psi, 0, -1))
        v = 0.125 * (along(psi, 1, -1) - along(psi, 1, 1))
        omega = transport_rows(transport_rows(omega, u, v, 0.5 * nu).T, v.T, u.T, 0.5 * nu).T
        for r in shifts:
            psi = poisson_rows(poisson_rows(psi, omega, r).T, omega.T, r).T
        return omega, psi

    return repeat(steps, step, (omega, psi), unroll=1)[0]
