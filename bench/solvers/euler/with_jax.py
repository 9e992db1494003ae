import jax.numpy as jnp

from bench.gpu.jax_tools import along, repeat, stored

GAMMA = 1.4


def minmod(a, b):
    return jnp.where(a * b <= 0, 0, jnp.where(abs(a) < abs(b), a, b))


def pressure(s):
    return (GAMMA - 1) * (s[3] - 0.5 * (s[1] * s[1] + s[2] * s[2]) / s[0])


def physical_flux(s, momentum):
    velocity, p = s[momentum] / s[0], pressure(s)
    flux = [s[0] * velocity, s[1] * velocity, s[2] * velocity, (s[3] + p) * velocity]
    flux[momentum] += p
    return flux, abs(velocity) + jnp.sqrt(GAMMA * p / s[0])


def rusanov(q, axis):
    left, right = [], []
    for each in q:
        a, b, d, e = (along(each, axis, by, "wrap") for by in (-2, -1, 0, 1))
        left.append(b + 0.5 * minmod(b - a, d - b))
        right.append(d - 0.5 * minmod(d - b, e - d))
    (fl, sl), (fr, sr) = (physical_flux(s, 2 - axis) for s in (left, right))
    return [0.5 * (fl[c] + fr[c] - jnp.maximum(sl, sr) * (right[c] - left[c])) for c in range(4)]


def stage(start, q, keep, ratio):
    fy, fx = stored((rusanov(q, 0), rusanov(q, 1)))
    out = [jnp.roll(fx[c], -1, 1) - fx[c] + jnp.roll(fy[c], -1, 0) - fy[c] for c in range(4)]
    return stored([keep * start[c] + (1 - keep) * (q[c] - ratio * out[c]) for c in range(4)])


def solve(q, cfl, steps):
    def step(_, q):
        speed = jnp.maximum(abs(q[1]), abs(q[2])) / q[0] + jnp.sqrt(GAMMA * pressure(q) / q[0])
        ratio = cfl / speed.max()
        return stage(q, stage(q, stage(q, q, 0, ratio), 0.75, ratio), 1 / 3, ratio)

    return jnp.stack(repeat(steps, step, list(q), unroll=1))
