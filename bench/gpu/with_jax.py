"""JAX as a contender: each whole loop is one jitted function, on arrays that are resident."""

import os
import runpy
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench import problems
from bench.harness.contest import Contender, Entrants
from bench.harness.memory import Array

# JAX would otherwise take most of the GPU's memory from the other contenders.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import jax.numpy as jnp

jax.config.update("jax_enable_x64", True)

Fields = tuple[Any, ...]
Step = Callable[..., Fields]
UNROLL = 4  # an even number of steps in the loop's body saves a copy


def _shifted(u: Any, axis: int, by: int) -> Any:
    """The cells inside the edge, moved along an axis."""
    return u[
        tuple(slice(1 + by * (a == axis), n - 1 + by * (a == axis)) for a, n in enumerate(u.shape))
    ]


def _diffused(u: Any) -> Any:
    centre = _shifted(u, 0, 0)
    around = sum(_shifted(u, axis, by) for axis in range(u.ndim) for by in (-1, 1))
    return centre + problems.ALPHA * (around - 2 * u.ndim * centre)


def _heat_updated(u: Any) -> Fields:
    return (u.at[(slice(1, -1),) * u.ndim].set(_diffused(u)),)


def _heat_masked(u: Any) -> Fields:
    inside = jnp.pad(jnp.ones([n - 2 for n in u.shape], bool), 1)
    return (jnp.where(inside, jnp.pad(_diffused(u), 1), u),)


def _gray_scott(u: Any, v: Any) -> Fields:
    du, dv = (
        sum(jnp.roll(a, by, axis) for axis in (0, 1) for by in (1, -1)) - 4 * a for a in (u, v)
    )
    rate = u * v * v
    return (
        u + 0.2 * du - rate + problems.FEED * (1 - u),
        v + 0.1 * dv + rate - (problems.FEED + problems.KILL) * v,
    )


def _life(u: Any) -> Fields:
    around = sum(jnp.roll(u, (y, x), (0, 1)) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x)
    return (((around == 3) | ((around == 2) & (u == 1))).astype(u.dtype),)


HEAT: dict[str, Step] = {"jax:updated": _heat_updated, "jax:masked": _heat_masked}
STEPS: dict[str, dict[str, Step]] = {
    "heat": HEAT,
    "heat3d": HEAT,
    "gray_scott": {"jax": _gray_scott},
    "life": {"jax": _life},
}


def _contender(function: Step, inputs: list[Array], names: tuple[str, ...], _: int) -> Contender:
    jitted, resident = jax.jit(function), [jax.device_put(array) for array in inputs]
    latest: list[Any] = []

    def run() -> None:
        latest.clear()
        latest.extend(jax.block_until_ready(jitted(*resident)))

    return Contender(
        run, lambda: dict(zip(names, map(np.asarray, latest), strict=False)), latest.clear
    )


def stencil(p: problems.Problem) -> Entrants:
    def loop(step: Step, *fields: Any) -> Any:
        # Without the barrier XLA fuses the unrolled steps, and recomputes each many times.
        def body(_: int, now: Fields) -> Any:
            return jax.lax.optimization_barrier(step(*now))

        return jax.lax.fori_loop(0, p.steps, body, fields, unroll=UNROLL)

    inputs = [p.inputs[name] for name in p.results]
    return {
        name: partial(_contender, partial(loop, step), inputs, p.results)
        for name, step in STEPS.get(p.kind, {}).items()
    }


def solver(folder: Path, inputs: Mapping[str, Any], result: str) -> Entrants:
    """Scalars are constants to XLA. The result that is checked comes first."""
    solve = runpy.run_path(str(folder / "with_jax.py"))["solve"]

    def function(*arrays: Any) -> Fields:
        given = iter(arrays)
        found = solve(*(next(given) if isinstance(v, np.ndarray) else v for v in inputs.values()))
        return found if isinstance(found, tuple) else (found,)

    arrays = [value for value in inputs.values() if isinstance(value, np.ndarray)]
    return {"jax": partial(_contender, function, arrays, (result,))}


def matrix_product(a: Array, b: Array) -> Entrants:
    """In full f32, as the others compute it; JAX's default would round the factors to 10 bits."""

    def product(a: Any, b: Any) -> Fields:
        return (jnp.matmul(a, b, precision="highest"),)

    return {"jax": partial(_contender, product, [a, b], ("result",))}
