from bench.gpu.jax_tools import around, repeat


def solve(u, alpha, steps):
    return repeat(steps, lambda _, u: u + alpha[:, None, None] * (around(u) - 4 * u), u, unroll=8)
