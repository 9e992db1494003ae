from bench.gpu.jax_tools import around, repeat, stored


def laplacian(a):
    return around(a, "wrap") - 4 * a


def solve(c, kappa, dt, steps):
    def rate(c):
        return stored(laplacian(stored(c * c * c - c - kappa * laplacian(c))))

    def step(_, c):
        k1 = rate(c)
        k2 = rate(c + dt / 2 * k1)
        k3 = rate(c + dt / 2 * k2)
        k4 = rate(c + dt * k3)
        return c + dt / 6 * k1 + dt / 3 * k2 + dt / 3 * k3 + dt / 6 * k4

    return repeat(steps, step, c, unroll=2)
