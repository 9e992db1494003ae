"""pystencils: kernels for arrays of fixed shape, with OpenMP and its own vector intrinsics."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pystencils as ps

from bench.harness import machine
from bench.harness.contest import Contender
from bench.harness.memory import Array, Padded
from bench.peers import driving, formulas
from bench.peers.formulas import Field
from bench.problems import RADIUS, Problem


def _fields(names: str, like: Array) -> list[Any]:
    return [ps.Field.create_from_numpy_array(name, like) for name in names.split()]


def _at(field: Any) -> Field:
    return lambda *offsets: field[offsets]


def _kernel(p: Problem, targets: Sequence[Any], values: Sequence[Any], margin: int = 1) -> Any:
    dtype = next(iter(p.inputs.values())).dtype.name
    config = ps.CreateKernelConfig(target=ps.Target.CurrentCPU, default_dtype=dtype)
    config.ghost_layers = margin
    config.cpu.openmp.enable = not p.is_tiny
    config.cpu.openmp.num_threads = machine.CORES
    config.cpu.vectorize.enable = True
    config.cpu.vectorize.assume_inner_stride_one = True
    updates = [ps.Assignment(f.center, value) for f, value in zip(targets, values, strict=True)]
    return ps.create_kernel(updates, config).compile()


def _repeat(calls: Sequence[Callable[[], object]], times: int) -> None:
    for _ in range(times):
        for call in calls:
            call()


def heat(p: Problem) -> Contender:
    buffers = p.buffers("u", "u")
    a, b = buffers.arrays
    u, new = _fields("u new", a)
    step = _kernel(p, [new], [formulas.heat(_at(u), a.ndim)])
    calls = [partial(step, u=a, new=b), partial(step, u=b, new=a)]
    return buffers.contender(partial(_repeat, calls, p.steps // 2))


heat3d = heat


def jacobi(p: Problem) -> Contender:
    buffers = p.buffers("u", "u", "q")
    a, b, source = buffers.arrays
    u, new, q = _fields("u new q", a)
    step = _kernel(p, [new], [formulas.jacobi(_at(u), _at(q))])
    calls = [partial(step, u=a, new=b, q=source), partial(step, u=b, new=a, q=source)]
    return buffers.contender(partial(_repeat, calls, p.steps // 2))


def yee(p: Problem) -> Contender:
    buffers = p.buffers(*p.results)
    ez, hx, hy = fields = _fields("ez hx hy", buffers.arrays[0])
    kernels = [
        _kernel(p, [hx, hy], formulas.magnetic(*map(_at, fields))),
        _kernel(p, [ez], [formulas.electric(*map(_at, fields))]),
    ]
    arrays = dict(zip(p.results, buffers.arrays, strict=True))
    return buffers.contender(partial(_repeat, [partial(k, **arrays) for k in kernels], p.steps))


def gray_scott(p: Problem) -> Contender:
    u, v, *new = _fields("u v new_u new_v", Padded((p.n, p.n), 1).whole)
    step = _kernel(p, new, formulas.gray_scott(_at(u), _at(v)))

    def bind(old: Sequence[Padded], new: Sequence[Padded]) -> Callable[[], object]:
        return partial(step, u=old[0].whole, v=old[1].whole, new_u=new[0].whole, new_v=new[1].whole)

    return driving.alternating(p, bind, depth=1, margin=1, wrap=True)


def wave(p: Problem) -> Contender:
    model = Padded((p.n,) * 3, RADIUS)
    model.inner[...] = p.inputs["courant2"]
    _, before, _ = fields = _fields("now before courant2", model.whole)
    step = _kernel(p, [before], [formulas.wave(*map(_at, fields))], RADIUS)
    return driving.leapfrog(
        p, lambda a, b: partial(step, now=a.whole, before=b.whole, courant2=model.whole)
    )
