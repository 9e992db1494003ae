import jax.numpy as jnp
from jax import lax

from bench.gpu.jax_tools import around, repeat, stored

EASY_AXIS = (0.6, 0.8, 0.0)


def cross(a, b):
    return [a[c - 2] * b[c - 1] - a[c - 1] * b[c - 2] for c in range(3)]


def solve(m, applied, exchange, anisotropy, damping, dt, steps):
    def torque(m):
        easy = anisotropy * (m[0] * EASY_AXIS[0] + m[1] * EASY_AXIS[1])
        field = [
            applied[c] + exchange * (around(m[c], "clamp", 3) - 6 * m[c]) + easy * EASY_AXIS[c]
            for c in range(3)
        ]
        field[2] -= m[2]
        precession = cross(m, field)
        relaxation = cross(m, precession)
        return [-(precession[c] + damping * relaxation[c]) / (1 + damping**2) for c in range(3)]

    def step(_, m):
        rates = [torque(m)]
        for share in (dt / 2, dt / 2, dt):
            rates[-1], nudged = stored((rates[-1], [m[c] + share * rates[-1][c] for c in range(3)]))
            rates.append(torque(nudged))
        k1, k2, k3, k4 = rates
        v = [m[c] + dt / 6 * (k1[c] + 2 * k2[c] + 2 * k3[c] + k4[c]) for c in range(3)]
        return [each * lax.rsqrt(sum(a * a for a in v)) for each in v]

    return jnp.stack(repeat(steps, step, list(jnp.moveaxis(m, -1, 0)), unroll=2), -1)
