"""The decorator that records a function's calls."""

import contextlib
import copy
import pickle
import types
from typing import Any, NamedTuple

import lockstep
import numpy as np
import pytest
from numpy.testing import assert_array_equal


@lockstep.trace
def unchanged(a):
    return a


def test_runs_as_one_plan(program, grid):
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
    assert recorded == [3, 3, 100]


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
        (np.sum, r"use \.sum of"),
        (lambda h: 2 * h, "compute with"),
        (lambda h: np.ones(1) + h, "read"),
        (print, "read"),
        (lambda h: h.max(), r"use \.max of"),
        (lambda h: h.shape, "ask for the shape of"),
    ],
)
def test_reading_a_handle(program, grid, use, action):
    with pytest.raises(lockstep.TraceError, match=f"cannot {action} 'result' from 'shift'"):
        lockstep.trace(lambda a: use(program.shift(a)))(grid)
    assert isinstance(program.shift(grid), np.ndarray)


def test_misuse(program, grid):
    with pytest.raises(lockstep.TraceError, match="takes no 'out'"):
        lockstep.trace(lambda a: program.shift(a, out=grid))(grid)
    with pytest.raises(lockstep.TraceError, match="cannot use in another trace"):
        lockstep.trace(lambda a: lockstep.trace(lambda: program.shift(a)).run())(grid)
    with pytest.raises(lockstep.ArgumentError, match="no kernel computes 'result1'"):
        lockstep.trace(lambda a: (program.shift(a), 1))(grid, out=(None, grid))
    with pytest.raises(lockstep.TraceError, match="cannot go to on_emit"):
        lockstep.trace(lambda a: program.film(a, 2))(grid, on_emit=print)
    with pytest.raises(lockstep.TraceError, match="cannot go to on_emit"):
        lockstep.trace(lambda a: program.film.with_options(on_emit=print)(a, 2))(grid)


def test_pickles_by_name(grid):
    assert_array_equal(pickle.loads(pickle.dumps(unchanged))(grid), grid)


BY = 1


def global_step():
    return BY


@pytest.mark.parametrize("shape", [(5, 7), (100, 100)])
def test_every_call_sees_the_present_state(program, shape, monkeypatch):
    a = np.random.default_rng(1).random(shape, np.float32)
    state = types.SimpleNamespace(by=1, kernel=program.shift, field=np.zeros_like(a), steps=[1])
    default, by = np.zeros_like(a), 1

    def plain(a, state, extra=default):
        for each in (by, BY, global_step(), state.by, *state.steps):
            a = state.kernel(a, each)
        return program.add(program.add(a, state.field), extra if by < 3 else a)

    traced = lockstep.trace(plain)
    source = "kernel k(a: f32[h, w], by: i32) -> f32 over (y: h, x: w) { return a[y, x] + 1; }"
    for change in (
        lambda: None,
        lambda: monkeypatch.setitem(globals(), "BY", 2),
        lambda: setattr(state, "by", 3),
        lambda: state.steps.append(2),
        lambda: state.field.fill(5),
        lambda: default.fill(7),
        lambda: setattr(state, "kernel", lockstep.compile(source).k),
    ):
        change()
        for by in (1, 2, 3):  # noqa: B007
            assert_array_equal(traced(a, state), plain(a, state))


def test_the_sign_of_zero():
    plan = lockstep.compile("plan p(v: f64) -> v {}").p
    signs = np.signbit(lockstep.trace(lambda: (plan(0.0), plan(-0.0)))())
    assert signs.tolist() == [False, True]


def test_large_arrays_that_change_between_uses(program):
    def plain(a, source):
        for t in range(5):
            source["field"][0] = t % 2
            a = program.add(a, source["field"])
        return a

    a, source = np.zeros((100, 100), np.float32), {"field": np.ones((100, 100), np.float32)}
    assert_array_equal(lockstep.trace(plain)(a, source), plain(a, source))


def test_an_argument_that_changes_under_another_name(program, grid):
    @lockstep.trace
    def spoil(a):
        a = program.shift(a)
        grid[0] = -1
        return a

    with pytest.raises(lockstep.TraceError, match="argument 'a' of 'spoil' was changed"):
        spoil(grid)


def test_changed_options(program, grid):
    kernels = [program.shift]
    traced = lockstep.trace(lambda threads: kernels[0](threads))
    assert traced.run(grid).report.backend == "cpu"
    kernels[0] = program.shift.with_options(backend="reference")
    assert traced.run(grid).report.backend == "reference"
    assert traced.run(grid, backend="cpu").report.backend == "cpu"


def test_new_contents_need_no_new_plan(program):
    field = np.zeros((100, 100), np.float32)
    traced = lockstep.trace(lambda a: program.add(a, field))
    for value in range(3):
        field.fill(value)
        assert (traced(field + 1) == 2 * value + 1).all()
    assert traced._plan_for.cache_info().misses == 1


def test_arguments_are_converted_as_in_a_plain_call(program, grid):
    with pytest.warns(lockstep.ConversionWarning):
        assert_array_equal(lockstep.trace(program.shift)(grid.astype(float), 0), grid, strict=True)
    masked = np.ma.masked_equal(grid, 0)
    assert_array_equal(lockstep.trace(lambda a: program.shift(a.filled(0), 0))(masked), grid)


def test_any_value_may_be_returned(program, grid):
    result = lockstep.trace(lambda a: {"a": a, "n": 3, "all": [(program.both(a).total,)]})(grid)
    assert result.pop("a") is grid
    assert repr(result) == "{'n': 3, 'all': [(595.0,)]}"
    assert type(result["all"][0][0]) is float


def test_a_dropped_call_still_fails(program):
    @lockstep.trace
    def check():
        program.pick([1], [1])

    with pytest.raises(lockstep.RunError):
        check()


class Solver:
    def __init__(self, program, u):
        self.program, self.u, self.steps = program, u, 0

    @lockstep.trace
    def step(self, log):
        self.steps += 1
        self.u = self.program.shift(self.u, self.steps)
        log.append(self.u)


def test_methods_that_store_their_results(program, grid):
    solver, log = Solver(program, grid), []
    assert solver.step(log) is None
    assert solver.step.run(log).report.steps == 1
    assert {type(each) for each in (solver.u, *log)} == {np.ndarray}
    assert_array_equal(log, [np.roll(grid, 1, 1), np.roll(grid, 3, 1)])
    pickle.loads(pickle.dumps(solver.step))(log)
    assert_array_equal(log[-1], np.roll(grid, 6, 1))
    solver.step.explain(log)
    assert_array_equal(solver.u, np.roll(grid, 6, 1))


@pytest.mark.parametrize("fails", [False, True])
def test_kept_handles_act_as_their_values(program, grid, fails):
    kept = []

    @lockstep.trace
    def keep(a):
        kept.extend([a, *program.both(a)])
        if fails:
            raise KeyError

    with pytest.raises(KeyError) if fails else contextlib.nullcontext():
        keep(grid)
    a, shifted, twice, total = kept
    assert (total == 595, f"{total:.1f}", twice.max(), twice.shape) == (True, "595.0", 68, (5, 7))
    assert np.array([total, total]).tolist() == [595, 595]
    assert_array_equal(np.stack([a, twice]), [grid, 2 * grid])
    assert_array_equal(1 - twice + a, 1 - grid)
    assert_array_equal(program.shift(shifted, -1), grid)
    assert_array_equal(lockstep.trace(program.shift)(shifted, -1), grid)
    assert type(copy.deepcopy(twice)) is np.ndarray
