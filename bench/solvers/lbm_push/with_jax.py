import jax.numpy as jnp

from bench.gpu.jax_tools import repeat, stored

C = (
    *((0, 0, 0), (0, 0, 1), (0, 0, -1), (0, 1, 0), (0, -1, 0), (1, 0, 0), (-1, 0, 0), (1, 1, 1)),
    *((-1, -1, -1), (1, 1, -1), (-1, -1, 1), (1, -1, 1), (-1, 1, -1), (-1, 1, 1), (1, -1, -1)),
)
OPPOSITE = (0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11, 14, 13)
WEIGHT = (2 / 9,) + (1 / 9,) * 6 + (1 / 72,) * 8


def stream(f):
    return [jnp.roll(each, c, (0, 1, 2)) for each, c in zip(f, C, strict=True)]


def solve(f, solid, even, odd, force, steps):
    def collide(f):
        rho = sum(f)
        u = [sum(C[q][a] * f[q] for q in range(15) if C[q][a]) / rho for a in range(3)]

        def leaving(q):
            mine, back = f[q], f[OPPOSITE[q]]
            cu = sum(C[q][a] * u[a] for a in range(3) if C[q][a])
            share = 1 + 4.5 * cu * cu - 1.5 * (u[0] * u[0] + u[1] * u[1] + u[2] * u[2])
            symmetric = 0.5 * (mine + back) - WEIGHT[q] * rho * share
            skew = 0.5 * (mine - back) - WEIGHT[q] * rho * 3 * cu
            out = mine - even * symmetric - odd * skew + 3 * WEIGHT[q] * C[q][2] * force
            return jnp.where(solid == 0, out, back)

        return stored([leaving(q) for q in range(15)])

    # Each streaming fuses into the next collision.
    last = repeat(steps - 1, lambda _, f: collide(stream(f)), collide(list(f)), unroll=2)
    return jnp.stack(stream(last))
