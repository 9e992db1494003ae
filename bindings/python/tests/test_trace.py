"""The decorator that records a function's calls."""

import pickle
from typing import Any, NamedTuple

import lockstep
import numpy as np
import pytest
from numpy.testing import assert_array_equal


@lockstep.trace
def unchanged(a):
    return a


def test_runs_as_one_plan_and_is_recorded_once(program, grid):
    recorded = []

    @lockstep.trace
    def roll(a, steps=3):
        recorded.append(steps)
        for t in range(steps):
            a = program.shift(a, by=t)
        return a

    assert_array_equal(roll(grid), np.roll(grid, 3, 1))
    assert_array_equal(roll(grid + 1, steps=3), np.roll(grid + 1, 3, 1))
    value, report = roll.run(grid, 100, backend="reference")
    assert_array_equal(value, np.roll(grid, 4950, 1))
    assert (report.steps, report.backend) == (100, "reference")
    assert recorded == [3, 100]


def test_structure_of_arguments_and_results(program, grid):
    class Pair(NamedTuple):
        added: Any
        total: Any

    @lockstep.trace(backend="reference")
    def combine(*arrays, **others):
        added = program.add(*arrays)
        return Pair(program.shift(added, others["by"]), program.both(added).total)

    result = combine(grid, 2 * grid, by=2)
    assert isinstance(result, Pair)
    assert_array_equal(result.added, np.roll(3 * grid, 2, 1))
    assert result.total == 3 * 595


def test_traced_functions_call_each_other(program, grid):
    inner = lockstep.trace(lambda a: program.shift(a, a.shape[1] - 1))
    outer = lockstep.trace(lambda a: (program.shift(inner(a)),))
    assert_array_equal(outer(grid)[0], grid)


def test_captured_arrays_are_copied_when_used(program, grid):
    @lockstep.trace
    def accumulate(a):
        extra = np.zeros_like(grid)
        for value in (1, 2):
            extra[:] = value
            a = program.add(a, extra)
        return a

    out = np.empty_like(grid)
    assert accumulate(grid, out=out) is out
    assert_array_equal(out, grid + 3)


@pytest.mark.parametrize(
    ("use", "action"),
    [
        (bool, "branch on"),
        (lambda h: h < 1, "compare"),
        (lambda h: h[0, 0], "read"),
        (float, "read"),
        (np.asarray, "read"),
        (np.sum, "read"),
        (lambda h: 2 * h, "compute with"),
        (lambda h: np.ones(1) + h, "compute with"),
        (lambda h: h.max(), r"use \.max of"),
        (lambda h: h.shape, "ask for the shape of"),
    ],
)
def test_reading_a_handle(program, grid, use, action):
    with pytest.raises(lockstep.TraceError, match=f"cannot {action} 'result' from 'shift'"):
        lockstep.trace(lambda a: use(program.shift(a)))(grid)
    assert isinstance(program.shift(grid), np.ndarray)


def test_misuse(program, grid):
    escaped = []
    with pytest.raises(lockstep.TraceError, match="must return handles"):
        lockstep.trace(lambda a: escaped.append(a))(grid)
    with pytest.raises(lockstep.TraceError, match="from another trace"):
        lockstep.trace(lambda: program.shift(escaped[0]))()
    with pytest.raises(lockstep.TraceError, match="cannot read the argument 'a'"):
        program.shift(escaped[0])
    with pytest.raises(lockstep.TraceError, match="takes no 'out'"):
        lockstep.trace(lambda a: program.shift(a, out=grid))(grid)
    with pytest.raises(lockstep.ArgumentError, match="f64"):
        lockstep.trace(lambda a: program.shift(a))(grid.astype(float))


def test_pickles_by_name(grid):
    assert_array_equal(pickle.loads(pickle.dumps(unchanged))(grid), grid)
