import jax.numpy as jnp

from bench.gpu.jax_tools import along, indices, repeat, stored


def curl(field, by):
    def slope(c, axis):
        return by * (along(field[c], axis, by) - field[c])

    return (slope(2, 1) - slope(1, 0), slope(0, 0) - slope(2, 2), slope(1, 2) - slope(0, 1))


def solve(magnetic, keep, gain, courant, frequency, steps):
    d, h, w = keep.shape
    z, y, x = indices(keep.shape)
    walls = ((y == 0) | (z == 0), (x == 0) | (z == 0), (x == 0) | (y == 0))

    def step(t, state):
        magnetic, electric, probe = state
        turns = curl(electric, 1)
        magnetic = stored([magnetic[c] - courant * turns[c] for c in range(3)])
        turns = curl(magnetic, -1)
        electric = [jnp.where(walls[c], 0, keep * electric[c] + gain * turns[c]) for c in range(3)]
        electric[2] = (
            electric[2].at[d // 2, h // 2, w // 4].add(jnp.sin(frequency * jnp.float32(t)))
        )
        return magnetic, electric, probe.at[t].set(electric[2][d // 2, h // 2, 3 * w // 4])

    start = (list(magnetic), [jnp.zeros_like(keep)] * 3, jnp.zeros(steps, keep.dtype))
    _, electric, probe = repeat(steps, step, start)
    return jnp.stack(electric), probe
