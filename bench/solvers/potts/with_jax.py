import jax.numpy as jnp
from jax import lax

from bench.gpu.jax_tools import along, indices, stored


def scramble(v):
    v = (v ^ (v >> 16)) * jnp.uint32(0x7FEB352D)
    v = (v ^ (v >> 15)) * jnp.uint32(0x846CA68B)
    return v ^ (v >> 16)


def alike(spin, s):
    neighbours = (along(spin, axis, by, "wrap") for axis in (0, 1) for by in (-1, 1))
    return sum((each == s).astype(jnp.int32) for each in neighbours)


def solve(spin, chance, states, sweeps):
    y, x = indices(spin.shape)

    def metropolis(spin, colour, seed):
        bits = scramble((y * spin.shape[1] + x).astype(jnp.uint32) ^ seed)
        trial = (((bits >> 16) * states) >> 16).astype(jnp.uint8)
        cost = alike(spin, spin) - alike(spin, trial)
        flips = (cost <= 0) | ((bits & 0xFFFF) < chance[cost.clip(0, 4)])
        return stored(jnp.where(flips & ((y + x) & 1 == colour), trial, spin))

    def ten_sweeps(spin, first):
        for sweep in range(10):
            seed = scramble(first + sweep + 1)
            spin = metropolis(metropolis(spin, 0, seed), 1, seed)
        return spin, sum((spin != jnp.roll(spin, -1, a)).sum(dtype=jnp.int32) for a in (0, 1))

    return lax.scan(ten_sweeps, spin, jnp.arange(0, sweeps, 10, jnp.uint32))
