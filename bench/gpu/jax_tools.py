"""What the solvers' JAX forms share: shifts that XLA fuses, and loops in its fastest form."""

from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
from jax import lax

# Without it XLA may fuse a stencil into the next one, and recompute it for each neighbour.
stored = lax.optimization_barrier


def _shift_axis(a: Any, axis: int, by: int, mode: str) -> Any:
    if mode == "wrap":
        return jnp.roll(a, -by, axis)
    widths = [(0, 0, 0)] * a.ndim
    widths[axis] = (-by, by, 0)
    moved = lax.pad(a, jnp.zeros((), a.dtype), widths)
    if mode == "fill":
        return moved
    n = a.shape[axis]
    index = lax.broadcasted_iota(jnp.int32, a.shape, axis) + by
    edge = lax.index_in_dim(a, 0 if by < 0 else n - 1, axis)
    return jnp.where((index < 0) | (index >= n), edge, moved)


def shift(a: Any, offsets: Sequence[int], mode: str = "fill") -> Any:
    """a[..., i + offsets], where the mode is "fill" (with zero), "clamp" or "wrap"."""
    for axis, by in enumerate(offsets, a.ndim - len(offsets)):
        a = _shift_axis(a, axis, by, mode) if by else a
    return a


def along(a: Any, axis: int, by: int, mode: str = "fill") -> Any:
    return _shift_axis(a, axis % a.ndim, by, mode)


def around(a: Any, mode: str = "fill", rank: int = 2) -> Any:
    """The sum of the nearest neighbours on the last axes."""
    return sum(along(a, axis, by, mode) for axis in range(-rank, 0) for by in (-1, 1))


def indices(shape: Sequence[int]) -> list[Any]:
    return [lax.broadcasted_iota(jnp.int32, shape, axis) for axis in range(len(shape))]


def is_inside(shape: Sequence[int]) -> Any:
    y, x = indices(shape)
    return (y > 0) & (y < shape[0] - 1) & (x > 0) & (x < shape[1] - 1)


def repeat(steps: int, step: Callable[[Any, Any], Any], state: Any, unroll: int = 4) -> Any:
    """An even number of steps in the loop's body saves a copy."""
    return lax.fori_loop(0, steps, lambda t, now: stored(step(t, now)), state, unroll=unroll)
