import jax.numpy as jnp
from jax import lax

from bench.gpu.jax_tools import along


def solve(wells, kz, ky, kx, tolerance, limit):
    faces = [(kz[:-1], kz[1:]), (ky[:, :-1], ky[:, 1:]), (kx[..., :-1], kx[..., 1:])]
    weights = sum(low + high for low, high in faces)
    goal = tolerance * jnp.sqrt((wells * wells).sum())

    def outflow(p):
        return sum(
            low * (p - along(p, axis, -1)) + high * (p - along(p, axis, 1))
            for axis, (low, high) in enumerate(faces)
        )

    def iterate(state):
        pressure, r, p, rz, _, iterations = state
        q = outflow(p)
        alpha = rz / (p * q).sum()
        r = r - alpha * q
        z = r / weights
        new = (r * z).sum()
        return pressure + alpha * p, r, z + new / rz * p, new, (r * r).sum(), iterations + 1

    p = wells / weights
    start = (jnp.zeros_like(wells), wells, p, (wells * p).sum(), jnp.float64(jnp.inf), 0)
    return lax.while_loop(lambda s: (jnp.sqrt(s[4]) >= goal) & (s[5] < limit), iterate, start)[0]
