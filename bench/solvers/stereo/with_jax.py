import jax.numpy as jnp
from jax import lax

from bench.gpu.jax_tools import indices, shift, stored

WINDOW = range(-2, 3)


def census(image):
    padded = jnp.pad(image, ((0, 0), (2, 2), (2, 2)), "edge")
    _, h, w = image.shape
    bits = jnp.zeros(image.shape, jnp.uint32)
    for j in range(5):
        for i in range(5):
            bits = (bits << 1) | (padded[:, j : j + h, i : i + w] < image)
    return stored(bits)


def solve(left, right, disparities):
    """All frames at once, with the disparities on the first axis."""
    left, right = census(left), census(right)
    moved = jnp.maximum(jnp.arange(left.shape[-1]) - jnp.arange(disparities)[:, None], 0)
    cost = stored(
        lax.population_count(left ^ jnp.moveaxis(right[..., moved], 2, 0)).astype(jnp.uint8)
    )
    cost = stored(sum(shift(cost, (0, i), "clamp") for i in WINDOW))
    total = sum(shift(cost, (j, 0), "clamp").astype(jnp.int32) for j in WINDOW)
    return ((total << 8 | indices(total.shape)[0]).min(0) & 255).astype(jnp.uint8)
