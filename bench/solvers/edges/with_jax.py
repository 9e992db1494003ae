import jax.numpy as jnp

from bench.gpu.jax_tools import shift, stored


def near(a, y, x):
    return shift(a, (y, x), "clamp").astype(jnp.int16)


def blur(a, dy, dx):
    total = sum(w * near(a, k * dy, k * dx) for k, w in enumerate((1, 4, 6, 4, 1), -2))
    return stored(((total + 8) >> 4).astype(jnp.uint8))


def sobel(a):
    gx = sum((2 - abs(k)) * (near(a, k, 1) - near(a, k, -1)) for k in (-1, 0, 1))
    gy = sum((2 - abs(k)) * (near(a, 1, k) - near(a, -1, k)) for k in (-1, 0, 1))
    return jnp.minimum(abs(gx) + abs(gy), 255)


def solve(film):
    """All frames at once."""
    smooth = blur(blur(film, 0, 1), 1, 0)
    total = sum(smooth[:, y::2, x::2].astype(jnp.int16) for y in (0, 1) for x in (0, 1))
    coarse = stored(sobel(stored(((total + 2) >> 2).astype(jnp.uint8))).astype(jnp.uint8))
    return ((sobel(smooth) + coarse.repeat(2, 1).repeat(2, 2) + 1) >> 1).astype(jnp.uint8)
