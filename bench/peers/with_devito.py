"""Devito: one Operator with the time loop inside, OpenMP, and its advanced optimisations.

Its compiled function is called with arguments that are prepared beforehand."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from devito import (
    Buffer,
    Eq,
    Function,
    Grid,
    Operator,
    SparseTimeFunction,
    TimeFunction,
    configuration,
)

from bench.harness import machine
from bench.harness.contest import Contender
from bench.harness.memory import Arrays
from bench.peers import formulas, tuning
from bench.peers.formulas import Field
from bench.problems import RADIUS, Problem

configuration["log-level"] = "WARNING"
# Where each search for loop blocks starts, along the first two axes.
BLOCKS = {
    ("heat", 1024): (511, 1024),
    ("heat", 8192): (32, 8192),
    ("gray_scott", 4096): (32, 4096),
    ("jacobi", 4096): (32, 4096),
    ("yee", 6000): (32, 6000),
    ("heat3d", 512): (8, 8),
    ("wave", 384): (32, 16),
}


def _grid(p: Problem) -> Any:
    start = next(iter(p.inputs.values()))
    extent = (p.n - 1.0,) * start.ndim
    return Grid(shape=start.shape, extent=extent, dtype=start.dtype.type)


def _field(function: Any) -> Field:
    def at(*offsets: int) -> Any:
        moves = zip(function.grid.dimensions, offsets, strict=True)
        return function.subs({axis: axis + offset * axis.spacing for axis, offset in moves})

    return at


def _stepping(name: str, grid: Any, buffers: int = 2) -> Any:
    return TimeFunction(name=name, grid=grid, space_order=1, save=Buffer(buffers))


def _contender(
    p: Problem, equations: Sequence[Any], fields: Sequence[Any], others: Arrays | None = None
) -> Contender:
    """`fields` are the TimeFunctions that hold the first results."""

    def reset() -> None:
        for field in fields:
            np.asarray(field.data)[...] = p.inputs.get(field.name, 0)

    def results() -> Arrays:
        return {field.name: np.asarray(field.data[0]) for field in fields} | (others or {})

    def contender(steps: int, choices: tuning.Knobs) -> Contender:
        given = operator.arguments(time_m=0, time_M=steps - 1, **choices)
        arguments = [given[parameter.name] for parameter in operator.parameters]
        return Contender(lambda: operator.cfunction(*arguments), results, reset)

    if p.is_tiny:
        operator = Operator(equations, language="C")
        return contender(p.steps, {})
    # A 2-D loop that is not blocked would be dealt to the threads a row at a time.
    options = {"blockinner": fields[0].grid.dim == 2}
    operator = Operator(equations, language="openmp", opt=("advanced", options))
    sizes = [each.name for each in operator.parameters if each.name.endswith("_size")]

    def blocked(steps: int, block: tuning.Knobs) -> Contender:
        choices = {"nthreads": machine.CORES} | {name: block[name[0]] for name in sizes}
        return replace(contender(steps, choices), note=f"blocks of {block['x']}x{block['y']}")

    start = dict(zip("xy", BLOCKS[p.kind, p.n], strict=True))
    if p.runs_once:
        return blocked(p.steps, start)
    trial = min(p.steps, tuning.trial_steps(p))
    values = {axis: [2**power for power in range(2, p.n.bit_length())] for axis in "xy"}
    search = partial(tuning.search, start, values, lambda b: tuning.seconds(blocked(trial, b)))
    return blocked(p.steps, tuning.kept(f"Devito's {p.kind} {p.n}", search))


def heat(p: Problem) -> Contender:
    grid = _grid(p)
    u = _stepping("u", grid)
    update = Eq(u.forward, formulas.heat(_field(u), grid.dim), subdomain=grid.interior)
    return _contender(p, [update], [u])


heat3d = heat


def jacobi(p: Problem) -> Contender:
    grid = _grid(p)
    u, q = _stepping("u", grid), Function(name="q", grid=grid)
    q.data[:] = p.inputs["q"]
    update = Eq(u.forward, formulas.jacobi(_field(u), _field(q)), subdomain=grid.interior)
    return _contender(p, [update], [u])


def yee(p: Problem) -> Contender:
    grid = _grid(p)
    ez, hx, hy = fields = [_stepping(name, grid, buffers=1) for name in p.results]
    values = (
        *formulas.magnetic(*map(_field, fields)),
        formulas.electric(*map(_field, (ez, hx.forward, hy.forward))),
    )
    updates = zip((hx, hy, ez), values, strict=True)
    return _contender(p, [Eq(f.forward, v, subdomain=grid.interior) for f, v in updates], fields)


def gray_scott(p: Problem) -> Contender:
    """The torus is made by equations that copy each edge into the opposite halo."""
    grid, n = _grid(p), p.n
    t, (y, x) = grid.stepping_dim, grid.dimensions
    fields = [_stepping(name, grid) for name in p.results]
    ends = ((-1, n - 1), (n, 0))
    equations = [Eq(f[t, halo, x], f[t, edge, x]) for f in fields for halo, edge in ends]
    equations += [Eq(f[t, y, halo], f[t, y, edge]) for f in fields for halo, edge in ends]
    values = formulas.gray_scott(*map(_field, fields))
    equations += [Eq(f.forward, value) for f, value in zip(fields, values, strict=True)]
    return _contender(p, equations, fields)


def wave(p: Problem) -> Contender:
    grid = _grid(p)
    now = TimeFunction(name="now", grid=grid, time_order=2, space_order=RADIUS, save=Buffer(2))
    courant2 = Function(name="courant2", grid=grid)
    courant2.data[:] = p.inputs["courant2"]
    sources, receivers = (
        SparseTimeFunction(
            name=name, grid=grid, npoint=len(at), nt=p.steps, coordinates=at.astype(np.float32)
        )
        for name, at in (("sources", p.inputs["sources"]), ("receivers", p.inputs["receivers"]))
    )
    sources.data[:, 0] = p.inputs["wavelet"]
    equations = [
        Eq(now.forward, formulas.wave(*map(_field, (now, now.backward, courant2)))),
        sources.inject(field=now.forward, expr=sources),
        receivers.interpolate(expr=now.forward),
    ]
    return _contender(p, equations, [now], {"traces": np.asarray(receivers.data)})
