"""Tests, inner loops and objects that depend on what a plan computes stay inside that plan."""

import dataclasses
import math

import lockstep
import numpy as np
import pytest
from agreement import check, compiled, grid


def test_both_sides_of_a_test_on_the_counter():
    def split(u, frames, steps):
        for n in range(steps):
            if n % 2 == 0:
                change = u[1:] - u[:-1]
            else:
                u[0] = n
                change = u[:-1] * 0.5
            u[1:] -= 0.1 * change
            if 3 <= n < 9:
                u[4, 4] += math.sin(n)
            if n % 5 == 0:
                frames[n // 5] = u

    compiled(split, grid(14, 15), np.zeros((4, 14, 15)), 20, tolerance=8, backend="reference")


def test_time_levels_and_neighbours_that_wrap():
    def advance(u, steps):
        for n in range(steps):
            u[(n + 1) % 2, 1:] = u[n % 2, :-1] + 1
        for i in range(u.shape[1]):
            u[:, i] += u[:, i - 1]

    compiled(advance, grid(2, 30), 7, backend="reference")


@pytest.mark.parametrize("end", [0.01, 0.9, 1.0])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_step_that_is_pythons_float_or_numpys(end, dtype):
    def advance(u, end, steps):
        t = 0.0
        while t < end:
            dt = min(0.1 / np.float64(u.max()), 0.105)
            if t + dt > end:
                dt = end - t
            u[1:] -= dt * (u[1:] - u[:-1])
            t += dt
            steps.append(dt)
        return t

    report = check(advance, [grid(30, dtype=dtype), end, []])
    assert dtype is np.float32 or len(report.stretches) == 1


def relax_while(p, b):
    change, rounds = 1, 0
    while change > 1e-3 and rounds < 40:
        old = p.copy()
        p[1:-1] = (old[2:] + old[:-2]) / 3 + b[1:-1]
        change, rounds = np.abs(p - old).max(), rounds + 1
    return p, rounds


def relax_for(p, b):
    for n in range(40):
        old, p = p, np.roll(p, 1) / 3 + b
        if np.abs(p - old).max() < 1e-3:
            break
        p[0] = 0.5 * p[0] if n < 2 else p[0]
    return p, n


@pytest.mark.parametrize("relax", [relax_while, relax_for])
def test_a_solve_inside_a_time_loop(relax):
    def project(u, p, steps):
        counts = 0.0
        for _ in range(steps):
            p, rounds = relax(p, 0.1 * u)
            u[1:] -= p[1:] - p[:-1]
            counts += rounds
        return p, counts

    assert len(compiled(project, grid(30), grid(30, seed=1), 6).stretches) == 1


@pytest.mark.filterwarnings("ignore:overflow")
def test_a_helper_that_returns_from_either_side():
    def ramp(t):
        if t < 5:
            return t / 5
        if t > 20:
            raise ValueError("too late")
        return 1.0

    def drive(u, steps):
        for t in range(steps):
            u[1:] += ramp(t) * u[:-1]
            assert np.isfinite(u).all(), f"it blew up at {t}"

    compiled(drive, grid(30), 12, backend="reference")
    check(drive, [grid(30), 30])
    with pytest.raises(AssertionError, match="it blew up at 6"):
        lockstep.jit(drive)(np.full(30000, 1e307), 12)


def test_a_print_under_two_tests_leaves_the_rest_rolled():
    def run(u, steps, verbose):
        for t in range(steps):
            if verbose:
                if t % 50 == 0:
                    print(t, u[3])
                u[0] += 1
            u[1:] = 0.5 * (u[1:] + u[:-1])

    assert sum(each.times for each in check(run, [grid(30), 120, True]).compiled) < 12


@dataclasses.dataclass
class State:
    fields: list
    time: float = 0.0

    def __add__(self, other):
        return State([a + b for a, b in zip(self.fields, other.fields, strict=True)], self.time + 1)

    def __rmul__(self, factor):
        return State([factor * each for each in self.fields])

    def __getitem__(self, at):
        return self.fields[at]


def test_objects_that_each_round_makes_anew():
    def advance(state, steps):
        for _ in range(steps):
            before = state
            state = state + 0.1 * State([np.roll(state[1], 1), -state[0]])
        return state, before, state.fields

    report = compiled(advance, State([grid(30), grid(30, seed=1)]), 40, backend="reference")
    assert report.compiled[0].source.count("for ") == 1


def test_pooling_windows_move_by_a_multiple():
    def pool(x, out):
        for i in range(out.shape[0]):
            for j in range(out.shape[1]):
                out[i, j] = np.max(x[2 * i : 2 * i + 2, 2 * j : 2 * j + 2], axis=(0, 1))

    report = compiled(pool, grid(12, 14, 3), np.zeros((6, 7, 3)), backend="reference")
    assert report.compiled[0].source.count("kernel ") <= 3
