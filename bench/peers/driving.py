"""Time loops in Python, for the peers whose compiled code makes a step, or a few, at a call."""

from collections.abc import Callable, Sequence

import numpy as np

from bench.harness import memory
from bench.harness.contest import Contender
from bench.harness.memory import Padded
from bench.problems import RADIUS, Problem

# Given the arrays to read and to write, returns the call that does it.
Binder = Callable[[Sequence[Padded], Sequence[Padded]], Callable[[], object]]


def alternating(p: Problem, bind: Binder, depth: int, margin: int, wrap: bool) -> Contender:
    """Advances the results `depth` steps a call, between two sets of arrays."""
    starts = [p.inputs[name] for name in p.results]
    sets = [[Padded(a.shape, margin, a.dtype) for a in starts] for _ in range(2)]
    calls = [bind(sets[0], sets[1]), bind(sets[1], sets[0])]
    count = p.steps // depth

    def reset() -> None:
        for field, start in zip(sets[0], starts, strict=True):
            field.inner[...] = start

    def run() -> None:
        for i in range(count):
            if wrap:
                for field in sets[i % 2]:
                    field.wrap()
            calls[i % 2]()

    results = {name: field.inner for name, field in zip(p.results, sets[count % 2], strict=True)}
    return Contender(run, lambda: results, reset)


def leapfrog(p: Problem, bind: Callable[[Padded, Padded], Callable[[], object]]) -> Contender:
    """The wave, where a call overwrites the field before with the next. NumPy does the few cells
    of the source and the receivers, in microseconds."""
    fields = [Padded((p.n,) * 3, RADIUS) for _ in range(2)]
    calls = [bind(fields[0], fields[1]), bind(fields[1], fields[0])]
    sources, receivers = tuple(p.inputs["sources"].T), tuple(p.inputs["receivers"].T)
    traces = np.zeros((p.steps, len(receivers[0])), np.float32)

    def run() -> None:
        for t, amplitude in enumerate(p.inputs["wavelet"][: p.steps]):
            calls[t % 2]()
            now = fields[1 - t % 2].inner
            now[sources] += amplitude
            traces[t] = now[receivers]

    results = {"now": fields[0].inner, "traces": traces}
    return Contender(run, lambda: results, lambda: memory.clear(*(f.inner for f in fields)))
