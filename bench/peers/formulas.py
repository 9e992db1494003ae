"""The stencils' arithmetic, for the peers that build it from symbolic expressions.

A field is a function from an offset, first axis first, to the peer's expression for that cell."""

from collections.abc import Callable
from typing import Any, TypeAlias

from bench.problems import ALPHA, COURANT, D2, FEED, KILL, RADIUS

Expression: TypeAlias = Any
Field: TypeAlias = Callable[..., Expression]


def _ring(u: Field, rank: int, distance: int = 1) -> Expression:
    """The sum of the cells at this distance along each axis."""
    first, *rest = (
        u(*(offset if axis == moved else 0 for axis in range(rank)))
        for moved in range(rank)
        for offset in (-distance, distance)
    )
    return sum(rest, first)


def heat(u: Field, rank: int) -> Expression:
    centre = u(*[0] * rank)
    return centre + ALPHA * (_ring(u, rank) - 2 * rank * centre)


def jacobi(u: Field, q: Field) -> Expression:
    return 0.25 * (_ring(u, 2) + q(0, 0))


def gray_scott(u: Field, v: Field) -> tuple[Expression, Expression]:
    a, b = u(0, 0), v(0, 0)
    rate = a * b * b
    return (
        a + 0.2 * (_ring(u, 2) - 4 * a) - rate + FEED * (1 - a),
        b + 0.1 * (_ring(v, 2) - 4 * b) + rate - (FEED + KILL) * b,
    )


def magnetic(ez: Field, hx: Field, hy: Field) -> tuple[Expression, Expression]:
    return hx(0, 0) - COURANT * (ez(1, 0) - ez(0, 0)), hy(0, 0) + COURANT * (ez(0, 1) - ez(0, 0))


def electric(ez: Field, hx: Field, hy: Field) -> Expression:
    return ez(0, 0) + COURANT * (hy(0, 0) - hy(0, -1) - hx(0, 0) + hx(-1, 0))


def wave(now: Field, before: Field, courant2: Field) -> Expression:
    centre = now(0, 0, 0)
    rings = (D2[k] * _ring(now, 3, k) for k in range(1, RADIUS + 1))
    return 2 * centre - before(0, 0, 0) + courant2(0, 0, 0) * sum(rings, 3 * D2[0] * centre)
