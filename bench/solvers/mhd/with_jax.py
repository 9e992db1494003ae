import jax.numpy as jnp

from bench.gpu.jax_tools import repeat, stored

M, B, E, GAMMA = 1, 4, 7, 5 / 3


def physics(s, axis):
    volume = 1 / s[0]
    m2, b2, mb = (sum(s[a + k] * s[b + k] for k in range(3)) for a, b in ((M, M), (B, B), (M, B)))
    p = (GAMMA - 1) * (s[E] - 0.5 * m2 * volume - 0.5 * b2)
    un, bn = s[M + axis] * volume, s[B + axis]
    f = [
        s[M + axis],
        *(s[M + k] * un - s[B + k] * bn for k in range(3)),
        *(s[B + k] * un - s[M + k] * volume * bn for k in range(3)),
        (s[E] + p + 0.5 * b2) * un - mb * volume * bn,
    ]
    f[M + axis] += p + 0.5 * b2
    fast = jnp.sqrt((GAMMA * p + b2) * volume)
    return f, un - fast, un + fast


def fluxes(q, axis):
    left = [a[:-1, 1:-1] if axis else a[1:-1, :-1] for a in q]
    right = [a[1:, 1:-1] if axis else a[1:-1, 1:] for a in q]
    (fl, slow_l, fast_l), (fr, slow_r, fast_r) = physics(left, axis), physics(right, axis)
    low = jnp.minimum(jnp.minimum(slow_l, slow_r), 0)
    high = jnp.maximum(jnp.maximum(fast_l, fast_r), 0)
    scale = 1 / (high - low)
    return [
        (high * fl[k] - low * fr[k] + low * high * (right[k] - left[k])) * scale for k in range(8)
    ]


def with_ghosts(inner, k):
    a = jnp.concatenate([inner[:, -1:], inner, inner[:, :1]], 1)
    parity = -1 if k in (M + 1, B + 1) else 1
    return jnp.concatenate([parity * a[:1], a, parity * a[-1:]])


def solve(q, dt, steps):
    def step(_, q):
        fx, fy = stored((fluxes(q, 0), fluxes(q, 1)))
        out = [jnp.diff(fx[k], axis=1) + jnp.diff(fy[k], axis=0) for k in range(8)]
        return [with_ghosts(q[k][1:-1, 1:-1] - dt * out[k], k) for k in range(8)]

    start = [with_ghosts(q[1:-1, 1:-1, k], k) for k in range(8)]
    return jnp.stack(repeat(steps, step, start, unroll=2), -1)
