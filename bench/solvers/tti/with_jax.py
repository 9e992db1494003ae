import jax.numpy as jnp

from bench.gpu.jax_tools import along, repeat, stored

FIRST = (4 / 5, -1 / 5, 4 / 105, -1 / 280)


def slope(a, axis):
    return sum(w * (along(a, axis, k) - along(a, axis, -k)) for k, w in enumerate(FIRST, 1))


def stencil(at):
    """The four cells round each point, and their weights."""
    corner = jnp.floor(at)
    hat = jnp.stack([1 - (at - corner), at - corner], -1)
    z, x = (corner[:, a, None].astype(jnp.int32) + jnp.arange(2) for a in (0, 1))
    return (z[:, :, None], x[:, None, :]), hat[:, 0, :, None] * hat[:, 1, None, :]


def solve(v2, theta, epsilon, delta, sponge_z, sponge_x, sources, wavelets, receivers):
    c, s, e, d = stored((jnp.cos(theta), jnp.sin(theta), 1 + 2 * epsilon, jnp.sqrt(1 + 2 * delta)))
    keep = sponge_z[:, None] * sponge_x
    (shots, strengths), (phones, gains) = stencil(sources), stencil(receivers)

    def step(t, state):
        p, q, p_old, q_old, traces = state
        a, b = c * slope(p, 1) - s * slope(p, 0), s * slope(q, 1) + c * slope(q, 0)
        px, pz, qx, qz = stored((c * a, -s * a, s * b, c * b))
        a, b = slope(px, 1) + slope(pz, 0), slope(qx, 1) + slope(qz, 0)
        p_new = keep * (2 * p - keep * p_old + v2 * (e * a + d * b))
        q_new = keep * (2 * q - keep * q_old + v2 * (d * a + b))
        amounts = wavelets[t][:, None, None] * strengths
        p_new, q_new = p_new.at[shots].add(amounts), q_new.at[shots].add(amounts)
        heard = (gains * (p_new[phones] + q_new[phones])).sum((1, 2))
        return p_new, q_new, p, q, traces.at[t].set(heard)

    traces = jnp.zeros((len(wavelets), len(receivers)), v2.dtype)
    return repeat(len(wavelets), step, (*[jnp.zeros_like(v2)] * 4, traces), unroll=6)[-1]
