import jax.numpy as jnp

from bench.gpu.jax_tools import repeat, shift, stored

EX, EY = (0, 1, 0, -1, 0, 1, -1, -1, 1), (0, 0, 1, 0, -1, 1, 1, -1, -1)
OPPOSITE = (0, 3, 4, 1, 2, 7, 8, 5, 6)
WEIGHT = (4 / 9,) + (1 / 9,) * 4 + (1 / 36,) * 4


def solve(f, solid, omega, steps):
    def step(_, f):
        rho = sum(f)
        ux, uy = (sum(e[k] * f[k] for k in range(9) if e[k]) / rho for e in (EX, EY))

        def collided(k):
            eu = EX[k] * ux + EY[k] * uy
            balance = WEIGHT[k] * rho * (1 + 3 * eu + 4.5 * eu * eu - 1.5 * (ux * ux + uy * uy))
            return jnp.where(solid != 0, f[OPPOSITE[k]], f[k] + omega * (balance - f[k]))

        return stored([collided(k) for k in range(9)])

    def stream(f):
        return [shift(f[k], (-EY[k], -EX[k]), "wrap") for k in range(9)]

    # Each streaming fuses into the next collision.
    return jnp.stack(stream(repeat(steps - 1, lambda t, f: step(t, stream(f)), step(0, list(f)))))
