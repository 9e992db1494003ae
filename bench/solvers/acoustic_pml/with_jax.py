import jax.numpy as jnp
from jax import lax

from bench.gpu.jax_tools import along, repeat, stored

L = 16
FIRST = (0, 4 / 5, -1 / 5, 4 / 105, -1 / 280)
SECOND = (-205 / 72, 8 / 5, -1 / 5, 8 / 315, -1 / 560)


def first(u, axis):
    return sum(FIRST[k] * (along(u, axis, k) - along(u, axis, -k)) for k in range(1, 5))


def second(u, axis):
    pairs = (SECOND[k] * (along(u, axis, k) + along(u, axis, -k)) for k in range(1, 5))
    return SECOND[0] * u + sum(pairs)


def slabs(a, axis):
    n = a.shape[axis]
    return jnp.stack([lax.slice_in_dim(a, low, low + L, axis=axis) for low in (0, n - L)])


def spread(slab, axis, n):
    widths = ([(low, n - L - low) if a == axis else (0, 0) for a in range(3)] for low in (0, n - L))
    return sum(jnp.pad(side, width) for side, width in zip(slab, widths, strict=True))


def solve(u, courant2, decay, wavelet, receivers, sz, sy, sx):
    def step(t, state):
        u, previous, psis, zetas, traces = state
        laplacian, new_psis, new_zetas = 0, [], []
        for axis in range(3):
            b = decay.reshape(2, *(L if a == axis else 1 for a in range(3)))
            psi = stored(b * psis[axis] + (b - 1) * slabs(first(u, axis), axis))
            slope = first(psi, axis + 1)
            zeta = stored(b * zetas[axis] + (b - 1) * (slabs(second(u, axis), axis) + slope))
            laplacian += second(u, axis) + spread(slope + zeta, axis, u.shape[axis])
            new_psis.append(psi)
            new_zetas.append(zeta)
        new = (2 * u - previous + courant2 * laplacian).at[sz, sy, sx].add(wavelet[t])
        return new, u, new_psis, new_zetas, traces.at[t].set(new[tuple(receivers.T)])

    zeros = [jnp.zeros_like(slabs(u, axis)) for axis in range(3)]
    traces = jnp.zeros((len(wavelet), len(receivers)), u.dtype)
    u, *_, traces = repeat(len(wavelet), step, (u, u, zeros, zeros, traces), unroll=3)
    return u, traces
