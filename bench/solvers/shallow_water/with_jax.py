import jax.numpy as jnp
from jax import lax

from bench.gpu.jax_tools import repeat, stored

G = 9.81


def flux(s, momentum):
    speed = s[momentum] / s[0]
    f = [s[momentum], s[1] * speed, s[2] * speed]
    f[momentum] += 0.5 * G * s[0] * s[0]
    return f


def face_fluxes(q, axis, ratio):
    momentum, before, after = 2 - axis, [], []
    for c, a in enumerate(q):
        sign = -1 if c == momentum else 1
        before.append(jnp.concatenate([sign * lax.index_in_dim(a, 0, axis), a], axis))
        after.append(jnp.concatenate([a, sign * lax.index_in_dim(a, -1, axis)], axis))
    entering, leaving = flux(before, momentum), flux(after, momentum)
    half = [0.5 * (before[c] + after[c] - ratio * (leaving[c] - entering[c])) for c in range(3)]
    return flux(half, momentum)


def solve(q, ratio, steps):
    def step(_, q):
        f, g = stored((face_fluxes(q, 1, ratio), face_fluxes(q, 0, ratio)))
        return [q[c] - ratio * (jnp.diff(f[c], axis=1) + jnp.diff(g[c], axis=0)) for c in range(3)]

    return jnp.stack(repeat(steps, step, list(jnp.moveaxis(q, -1, 0)), unroll=2), -1)
