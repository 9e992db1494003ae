import jax.numpy as jnp

from bench.gpu.jax_tools import repeat, shift

CX = (0, 1, -1, 0, 0, 0, 0, 1, -1, 1, -1, 1, -1, 1, -1, 0, 0, 0, 0)
CY = (0, 0, 0, 1, -1, 0, 0, 1, -1, -1, 1, 0, 0, 0, 0, 1, -1, 1, -1)
CZ = (0, 0, 0, 0, 0, 1, -1, 0, 0, 0, 0, 1, -1, -1, 1, 1, -1, -1, 1)
OPPOSITE = (0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11, 14, 13, 16, 15, 18, 17)
WEIGHT = (1 / 3,) + (1 / 18,) * 6 + (1 / 36,) * 12


def solve(f, solid, omega, steps):
    def pulled(a, q):
        return shift(a, (-CZ[q], -CY[q], -CX[q]), "wrap")

    def step(_, f):
        g = [jnp.where(pulled(solid, q), f[OPPOSITE[q]], pulled(f[q], q)) for q in range(19)]
        rho = sum(g)
        ux, uy, uz = (sum(c[q] * g[q] for q in range(19) if c[q]) / rho for c in (CX, CY, CZ))

        def collided(q):
            cu = CX[q] * ux + CY[q] * uy + CZ[q] * uz
            share = 1 + 3 * cu + 4.5 * cu * cu - 1.5 * (ux * ux + uy * uy + uz * uz)
            return jnp.where(solid, 0, g[q] + omega * (WEIGHT[q] * rho * share - g[q]))

        return [collided(q) for q in range(19)]

    return jnp.stack(repeat(steps, step, list(jnp.moveaxis(f, -1, 0)), unroll=2), -1)
