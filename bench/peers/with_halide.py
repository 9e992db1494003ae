"""Halide, with several steps fused into overlapped tiles whose sizes are tuned on this machine.
Each step slides down its tile in a ring of four rows or planes.

Arrays have margins as wide as the fused steps, so that no read needs a boundary condition."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import halide as hl

from bench.harness.contest import Contender
from bench.harness.memory import Padded
from bench.peers import driving, formulas, tuning
from bench.peers.formulas import Expression, Field
from bench.problems import RADIUS, Problem

warnings.filterwarnings("ignore", ".*interpreted as a float32 by Halide")
AXES = x, y, z = hl.Var("x"), hl.Var("y"), hl.Var("z")
TARGET = hl.get_jit_target_from_environment().with_feature(hl.TargetFeature.NoAsserts)


@dataclass(frozen=True)
class Schedule:
    depth: int
    tile: tuple[int, ...]  # x first
    slide: int = 0  # steps slide down a tile by 1 or 2 rows or planes; 0: each fills the tile
    vectors: int = 2

    @staticmethod
    def of(knobs: tuning.Knobs) -> "Schedule":
        tile = tuple(knobs[axis] for axis in "xyz" if axis in knobs)
        return Schedule(knobs["depth"], tile, knobs["slide"], knobs["vectors"])

    def knobs(self) -> tuning.Knobs:
        tile = dict(zip("xyz", self.tile, strict=False))
        return {"depth": self.depth, **tile, "slide": self.slide, "vectors": self.vectors}


# Where each search starts.
STARTS = {
    ("heat", 64): Schedule(4, (64, 64), vectors=1),
    ("heat", 1024): Schedule(8, (1024, 512), slide=2),
    ("heat", 8192): Schedule(32, (2048, 1024), slide=2),
    ("gray_scott", 4096): Schedule(16, (1024, 1024), slide=2),
    ("jacobi", 4096): Schedule(16, (1024, 1024), slide=2),
    ("yee", 6000): Schedule(8, (1200, 1000), slide=2),
    ("heat3d", 512): Schedule(4, (512, 64, 512), slide=1),
    ("wave", 384): Schedule(1, (384, 32, 96), vectors=1),
}


def _field(func: Any, element: int | None = None) -> Field:
    def at(*offsets: int) -> Expression:
        value = func[tuple(axis + step for axis, step in zip(AXES, offsets[::-1], strict=False))]
        return value if element is None else value[element]

    return at


def _parameter(array: Padded) -> Any:
    """Its layout is fixed, which lets Halide fold the strides into addresses."""
    element = hl.Float(8 * array.whole.itemsize)
    parameter = hl.ImageParam(element, array.whole.ndim)
    _fix_layout(parameter, _buffer(array))
    return parameter


def _fix_layout(parameter: Any, buffer: Any) -> None:
    for axis in range(buffer.dimensions()):
        like = buffer.dim(axis)
        parameter.dim(axis).set_bounds(like.min(), like.extent()).set_stride(like.stride())


def _buffer(array: Padded) -> Any:
    buffer = hl.Buffer(array.whole)
    buffer.set_min([-array.margin] * array.whole.ndim)
    return buffer


class Pipeline:
    """A chain of stages, each of which gives one or more fields."""

    def __init__(self, p: Problem, schedule: Schedule) -> None:
        self.p, self.schedule = p, schedule
        start = next(iter(p.inputs.values()))
        self.axes = AXES[: start.ndim]
        self.lanes = TARGET.natural_vector_size(hl.Float(8 * start.itemsize)) * schedule.vectors
        self.stages: list[Any] = []

    def stage(self, *values: Expression) -> list[Field]:
        func = hl.Func()
        func[self.axes] = values if len(values) > 1 else values[0]
        self.stages.append(func)
        return [_field(func, i if len(values) > 1 else None) for i in range(len(values))]

    def hold_edge(self, old: Field, new: Expression) -> Expression:
        inside = reduce(lambda a, b: a & b, ((a > 0) & (a < self.p.n - 1) for a in self.axes))
        return hl.select(inside, hl.likely(new), old(*[0] * len(self.axes)))

    def compile(self, parameters: Sequence[Any], like: Padded) -> Any:
        *inner_stages, output = self.stages
        outer = [hl.Var() for _ in self.axes]
        inner = [hl.Var() for _ in self.axes]
        tile, slide = hl.Var(), hl.Var()
        output.tile(self.axes, outer, inner, self.schedule.tile).vectorize(inner[0], self.lanes)
        output.fuse(outer[0], outer[1], tile)
        if len(outer) == 3:
            output.fuse(tile, outer[2], tile)
        if not self.p.is_tiny:
            output.parallel(tile)
        if self.schedule.slide:
            output.split(inner[-1], slide, inner[-1], self.schedule.slide)
        for stage in inner_stages:
            stage.store_at(output, tile).compute_at(output, slide if self.schedule.slide else tile)
            stage.align_storage(x, self.lanes)
            stage.vectorize(x, self.lanes, hl.TailStrategy.ShiftInwards)
            if self.schedule.slide:
                stage.fold_storage(self.axes[-1], 4)
        _fix_layout(output.output_buffers()[0], hl.Buffer(like.inner))
        return output.compile_to_callable(list(parameters), TARGET)


Step = Callable[[Pipeline, list[Field]], list[Field]]


def _fused(
    p: Problem, schedule: Schedule, step: Step, constants: Sequence[str] = (), wrap: bool = False
) -> Contender:
    """`step` takes the fields and the constant arrays, and gives the next fields."""
    pipeline = Pipeline(p, schedule)
    depth, start = schedule.depth, p.inputs[p.results[0]]
    # Warming a sliding window up reads a row more for each stage, and Yee has two in a step.
    margin = depth * (2 if p.kind == "yee" else 1)
    like, *padded = (Padded(start.shape, margin, start.dtype) for _ in range(1 + len(constants)))
    for array, name in zip(padded, constants, strict=True):
        array.inner[...] = p.inputs[name]
    parameters = [_parameter(like) for _ in (*p.results, *constants)]
    fields = [_field(parameter) for parameter in parameters]
    for _ in range(depth):
        fields[: len(p.results)] = step(pipeline, fields)
    if len(pipeline.stages) > depth:  # the last stage has only some of the fields, so gather all
        pipeline.stages.pop()
        pipeline.stage(*(field(0, 0) for field in fields))
    call = pipeline.compile(parameters, like)

    def bind(sources: Sequence[Padded], targets: Sequence[Padded]) -> Callable[[], object]:
        outputs = (hl.Buffer(target.inner) for target in targets)
        return partial(call, *map(_buffer, [*sources, *padded]), *outputs)

    return driving.alternating(p, bind, depth, margin, wrap)


def _choices(p: Problem, start: Schedule) -> dict[str, list[int]]:
    """Depths divide the steps, and tiles the grid, in steps of about two. Tiles are even, since
    they are swept two rows at a time."""

    def around(value: int, whole: int, allowed: range) -> list[int]:
        divisors = [d for d in allowed if whole % d == 0]
        scaled = (value * 2.0**power for power in range(-4, 4))
        return sorted({min(divisors, key=lambda d: abs(math.log(d / near))) for near in scaled})

    choices = {"depth": around(start.depth, p.steps, range(1, 33))} if p.kind != "wave" else {}
    for axis, extent in zip("xyz", start.tile, strict=False):
        least = min(p.n, 96) if axis == "x" else 8
        choices[axis] = around(extent, p.n, range(least, p.n + 1, 2))
    return choices | {"vectors": [1, 2]}


def _tuned(make: Callable[[Problem, Schedule], Contender]) -> Callable[[Problem], Contender]:
    def cost(p: Problem, knobs: tuning.Knobs) -> float:
        steps = knobs["depth"] * math.ceil(tuning.trial_steps(p) / knobs["depth"])
        return tuning.seconds(make(replace(p, steps=steps), Schedule.of(knobs))) / steps

    def contender(p: Problem) -> Contender:
        start = STARTS[p.kind, p.n]
        if p.runs_once:  # compiling is then most of the time, and one step compiles soonest
            return make(p, replace(start, depth=1))
        search = partial(tuning.search, start.knobs(), _choices(p, start), partial(cost, p))
        schedule = Schedule.of(tuning.kept(f"Halide's {p.kind} {p.n}, {p.steps} steps", search))
        return replace(make(p, schedule), note=str(schedule))

    return contender


@_tuned
def heat(p: Problem, schedule: Schedule) -> Contender:
    rank = p.inputs["u"].ndim
    return _fused(
        p, schedule, lambda line, f: line.stage(line.hold_edge(f[0], formulas.heat(f[0], rank)))
    )


heat3d = heat


@_tuned
def jacobi(p: Problem, schedule: Schedule) -> Contender:
    return _fused(
        p, schedule, lambda line, f: line.stage(line.hold_edge(f[0], formulas.jacobi(*f))), ["q"]
    )


@_tuned
def gray_scott(p: Problem, schedule: Schedule) -> Contender:
    return _fused(p, schedule, lambda line, f: line.stage(*formulas.gray_scott(*f)), wrap=True)


@_tuned
def yee(p: Problem, schedule: Schedule) -> Contender:
    def step(line: Pipeline, fields: list[Field]) -> list[Field]:
        ez, *h = fields
        h = line.stage(*map(line.hold_edge, h, formulas.magnetic(ez, *h)))
        return line.stage(line.hold_edge(ez, formulas.electric(ez, *h))) + h

    return _fused(p, schedule, step)


@_tuned
def wave(p: Problem, schedule: Schedule) -> Contender:
    """One step a call, in place. The receivers need every step, and at this radius the margins of
    fused steps cost more than they save."""
    like = Padded((p.n,) * 3, RADIUS)
    now, before, courant2 = _parameter(like), _parameter(like), hl.ImageParam(hl.Float(32), 3)
    pipeline = Pipeline(p, schedule)
    pipeline.stage(formulas.wave(*map(_field, (now, before, courant2))))
    call = pipeline.compile([now, before, courant2], like)
    model = hl.Buffer(p.inputs["courant2"])
    return driving.leapfrog(
        p, lambda a, b: partial(call, _buffer(a), _buffer(b), model, hl.Buffer(b.inner))
    )
