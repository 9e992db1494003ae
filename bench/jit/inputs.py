"""Each program's arguments. A program leaves its results in them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bench.harness.memory import Array


def field(*shape: int, seed: int = 0, dtype: type = np.float64) -> Array:
    return np.random.default_rng(seed).random(shape).astype(dtype)


def _pair(steps: int, *shape: int) -> list[Any]:
    return [field(*shape), field(*shape), steps]


def _fields(count: int, *shape: int) -> list[Any]:
    return [field(*shape, seed=seed) for seed in range(count)]


GRIDS: dict[str, Callable[[], list[Any]]] = {
    "jacobi_1d": lambda: _pair(4000, 32_000),
    "jacobi_2d": lambda: _pair(200, 700, 700),
    "heat_3d": lambda: _pair(50, 70, 70, 70),
    "maxwell": lambda: [*_fields(3, 700, 800), field(100), 100],
    "limited_diffusion": lambda: [field(260, 260, 160), *_fields(2, 256, 256, 160)],
    "implicit_columns": lambda: _fields(3, 200, 200, 160),
    "cavity": lambda: [*(0 * each for each in _fields(3, 201, 201)), 0.01, 1e-4, 0.1, 40],
    "recursive_filter": lambda: [*_fields(2, 3000, 2400), 0.6],
    "shortest_paths": lambda: [(999 * field(850, 850)).astype(np.int32) + 1],
    "relax": lambda: [field(1000, 1000), field(998, 998, seed=1), 1e-11],
    "gray_scott": lambda: [field(600, 600), 0.25 * field(600, 600, seed=1), 100],
}
NO_GAIN: dict[str, Callable[[], list[Any]]] = {
    "small_arrays": lambda: _fields(2, 20, 3),
    "power_iteration": lambda: [field(600, 600), field(600), 300],
    "elements": lambda: [field(350, 350)],
}
LONG = "long_expression"
ALL: dict[str, Callable[[], list[Any]]] = {**GRIDS, **NO_GAIN, LONG: lambda: _fields(4, 1_000_000)}


def long_function() -> str:
    """The source of a polynomial equation of state: 250 lines, each with a name."""
    choices, names, lines = np.random.default_rng(0), ["a", "b", "c"], []
    for line in range(248):
        other, given = choices.choice(names[-12:]), choices.choice(names[:3])
        weight = choices.uniform(0.1, 0.5)
        lines.append(f"t{line} = {weight:.6f} * {names[-1]} + {other} * {given}")
        names.append(f"t{line}")
    body = "".join(f"    {line}\n" for line in [*lines, f"out[:] = {names[-1]}"])
    return f"def {LONG}(a, b, c, out):\n{body}"
