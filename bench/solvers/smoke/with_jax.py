import jax.numpy as jnp

from bench.gpu.jax_tools import around, indices, repeat, stored


def advect(a, down, right):
    rows, columns = a.shape
    y, x = indices(a.shape)
    cy, cx = (y - down).clip(0, rows - 1), (x - right).clip(0, columns - 1)
    j = jnp.minimum(cy.astype(jnp.int32), rows - 2)
    i = jnp.minimum(cx.astype(jnp.int32), columns - 2)
    t, s = cy - j, cx - i
    upper, lower = ((1 - s) * a[k, i] + s * a[k, i + 1] for k in (j, j + 1))
    return (1 - t) * upper + t * lower


def corners(a):
    return 0.25 * (a[:-1, :-1] + a[:-1, 1:] + a[1:, :-1] + a[1:, 1:])


def solve(smoke, u, v, lift, sweeps, steps):
    sides, ends = ((0, 0), (1, 1)), ((1, 1), (0, 0))

    def step(_, state):
        smoke, u, v, p = state
        new_u = advect(u, jnp.pad(corners(v), sides), u)[:, 1:-1]
        new_v = advect(v, v, jnp.pad(corners(u), ends))[1:-1] + lift * 0.5 * (
            smoke[:-1] + smoke[1:]
        )
        u, v = stored((jnp.pad(new_u, sides), jnp.pad(new_v, ends)))
        divergence = stored(jnp.diff(u, axis=1) + jnp.diff(v, axis=0))
        for _ in range(sweeps):
            p = stored(0.25 * (around(p, "clamp") - divergence))
        u -= jnp.pad(jnp.diff(p, axis=1), sides)
        v -= jnp.pad(jnp.diff(p, axis=0), ends)
        return advect(smoke, 0.5 * (v[:-1] + v[1:]), 0.5 * (u[:, :-1] + u[:, 1:])), u, v, p

    return repeat(steps, step, (smoke, u, v, jnp.zeros_like(smoke)), unroll=2)[0]
