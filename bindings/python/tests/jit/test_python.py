"""A jitted function is still a Python function, whatever it does between its arrays."""

import concurrent.futures
import contextlib
import functools
import gc
import math
import pickle
import runpy
import subprocess
import sys
import threading
import traceback
import weakref
from pathlib import Path

import lockstep
import numpy as np
import pytest
from agreement import check, grid
from generator import arguments_for, module_for
from numpy import fft

eager = lockstep.jit(always=True, backend="reference")
RATE, LOG = 0.5, None


def reasons(report):
    return " ".join(each.reason for each in report.in_numpy)


def test_numpy_runs_what_is_not_compiled_and_recording_goes_on():
    def inner(u):
        u[1:] += u[:-1]
        u[:] = fft.ifft2(fft.fft2(u)).real
        return u * 2 + 1

    def solve(u, m, steps):
        for _ in range(steps):
            u = m @ inner(u)
            u[0] = u[1] * 0.5
        return u

    report = check(solve, [grid(12, 12), grid(12, 12, seed=1), 3])
    first = inner.__code__.co_firstlineno
    assert {each.first_line - first for each in report.compiled} == {1, 3, 8}
    assert all(each.times == 3 for each in report.compiled)
    assert f"{__file__}:{first + 2}: NumPy, 3 times: it calls `fft2`" in str(report)


def test_a_print_every_hundred_steps_leaves_the_rest_rolled():
    def run(u, steps):
        for t in range(steps):
            u[1:-1] = 0.5 * (u[2:] + u[:-2])
            if t % 100 == 0:
                print(t, u.max())
            u[0] += 1
        else:
            print("done", t)

    report = check(run, [grid(30), 450])
    assert sum(each.times for each in report.compiled) <= 12


def test_errors_are_numpys_and_come_after_earlier_changes():
    def mismatch(a, b):
        a[1:] += 1
        b[:] = a[1:] * 2
        a[:] = 0

    def index(a, b):
        for t in range(40):
            a += b[t]

    def cast(a, b):
        counts = a.astype(int)
        a *= 2
        counts += 0.5

    def division(a, b):
        for t in range(5, -5, -1):
            a += 1 / t

    def domain(a, b):
        for t in range(20):
            b[1:] += math.sqrt(9.5 - t) + (7.5 - t) ** 2

    def unbound(a, b):
        if a.ndim > 5:
            c = 1
        a += 1
        return c

    def caught(a, b):
        try:
            scaled = a * 2
            b[100] = 1
            scaled = None
        except IndexError as error:
            return scaled, str(error)
        finally:
            a += 1

    def overflow(a, b):
        return a.astype(np.uint8) + 300

    def read_only(a, b):
        a.flags.writeable = False
        a += 1

    for function in (mismatch, index, cast, division, domain, caught, overflow, read_only):
        check(function, [grid(20), grid(20, seed=1)], calls=2)
    with pytest.raises(UnboundLocalError) as raised:
        eager(unbound)(grid(20), None)
    last = traceback.extract_tb(raised.tb)[-1]
    assert (last.name, last.line) == ("unbound", "return c")
    check(mismatch, [grid(3)])


def test_floating_point_errors_can_be_raised():
    def divide(a):
        with np.errstate(divide="raise"):
            return 1 / (a * 0)

    check(divide, [grid(20)])


def test_globals_are_read_at_each_call_and_may_be_set(monkeypatch):
    @eager
    def damp(u):
        global LOG
        LOG = u * RATE
        return LOG + 1

    u = grid(20)
    for rate in (0.5, 0.25, 2, np.float32(3), grid(20, seed=1)):
        monkeypatch.setitem(globals(), "RATE", rate)
        np.testing.assert_array_equal(damp(u), u * rate + 1)
        np.testing.assert_array_equal(LOG, u * rate, strict=True)
        assert not damp.report.in_numpy


def test_one_function_with_changing_aliases():
    def shift(a, b, c):
        a[1:] = b[:-1] + 1
        c *= 2
        return a + b

    jitted = eager(shift)
    choices = [
        lambda x, y: (x[:20], y[:20], x[20:]),
        lambda x, y: (x[:20], x[:20], y),
        lambda x, y: (x[:20], x[1:21], y),
        lambda x, y: (x[:20], x[2:22], y),
        lambda x, y: (x, x, x),
        lambda x, y: (x, y, y),
        lambda x, y: (x, y, x[::-1]),
        lambda x, y: (x[::2], x[1::2], x.reshape(5, 8)),
        lambda x, y: (x, y, x.view(np.int64)[:0]),
    ]
    for choose in choices * 2:
        ours, theirs = (grid(40), grid(40, seed=1)), (grid(40), grid(40, seed=1))
        np.testing.assert_array_equal(jitted(*choose(*ours)), shift(*choose(*theirs)))
        np.testing.assert_array_equal(ours, theirs)


def test_a_line_that_is_copied_over_itself():
    def spread(a):
        a[1::2] = a[2:12]
        a[:] = a[::-1]

    check(spread, [grid(20)])


def test_what_escapes_is_an_array_with_its_aliases():
    def keep(u, history, table):
        inner = u[1:-1]
        for _ in range(4):
            inner += 1
            doubled = u * 2
            history.append(doubled)
            doubled[0] = -1
        table["view"], table["same"] = doubled[::2].T, u
        later = lambda: doubled + 1  # noqa: E731
        doubled += 1
        return later(), inner, [doubled, doubled]

    check(keep, [grid(6, 5), [], {}])


def test_a_view_that_a_loop_makes_is_a_new_object():
    def windows(u, steps):
        first = last = u[1:]
        whole = u
        for _ in range(steps):
            last, whole = u[1:], whole[:]
            last += 1
        return first, last, whole

    check(windows, [grid(20), 5])


def test_other_kinds_of_array_are_left_to_numpy():
    def scale(a):
        a *= 2
        return a * a + 1

    for a in (np.ma.masked_less(grid(9), 0.5), grid(0, 3), np.array(2.0), grid(4).astype(">f8"), 3):
        assert not check(scale, [a]).compiled


def test_control_flow_and_scopes():
    class Base:
        def step(self, u):
            return u + 1

    class Child(Base):
        def step(self, u, *rest, scale: float = 2, **named):
            total: float = 0

            def add(amount):
                nonlocal total
                total += amount

            with contextlib.suppress(KeyError):
                u *= scale
                named["missing"]
            for i, j in zip(range(5), "abcde", strict=True):
                if i == 1:
                    continue
                while (total := total + 1) % 3:
                    add(i)
                    break
                else:
                    u += i
                match j:
                    case "d":
                        break
            return super().step(u), total, rest, [i * n for n in range(3)], add.__qualname__

    check(Child.step, [Child(), grid(20), 7], calls=2)


def test_python_numbers_keep_their_types_and_do_not_wrap():
    def count(u, steps):
        big, time, total = 1, 0, 0
        for t in range(steps):
            u += 1
            big, time = big * 7, time + 0.5 * t
        for t in range(steps):
            total += u.max() * t
        return big, time, total, t

    check(count, [grid(20, dtype=np.float32), 50])


def test_no_array_is_kept():
    jitted = eager(lambda u: u * 2 + u[::-1])
    u = grid(20)
    references = weakref.ref(u), weakref.ref(jitted(u))
    del u
    gc.collect()
    assert [each() for each in references] == [None, None]


def test_threads_share_a_function():
    @eager
    def grow(u, steps):
        for _ in range(steps):
            u += np.ones(u.shape)

    arrays = [np.zeros(20 + n % 2) for n in range(6)]
    threads = [threading.Thread(target=grow, args=(u, 5 + n)) for n, u in enumerate(arrays)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [set(u) for u in arrays] == [{5 + n} for n in range(6)]


def test_another_threads_cells_are_not_written_back():
    def ours(u):
        u[1:20] += u[:19]

    def theirs(_):
        u[20:] += 1

    u = np.zeros(40)
    jitted = lockstep.jit(ours, always=True, progress=theirs)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        pool.submit(jitted, u).result()
    assert jitted.report.compiled
    assert u[20:].min() >= 1


def test_deep_recursion():
    def depth(u, n):
        return u + 1 if n == 0 else depth(u, n - 1)

    check(depth, [grid(20), 600], always=False)


@lockstep.jit
def jacobi(a, b, steps, weight=0.25):
    for _ in range(steps):
        b[1:-1, 1:-1] = weight * (a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:])
        a[...] = b


def test_sizes_and_numbers_are_not_in_the_program():
    sources = set()
    for h, w, steps, weight in ((64, 64, 100, 0.25), (50, 91, 333, 0.2), (16, 16, 100_000, 0.1)):
        jacobi(grid(h, w), grid(h, w), steps, weight)
        (stretch,) = jacobi.report.stretches
        assert (stretch.times, stretch.run.steps) == (1, steps)
        sources.add(stretch.source)
    assert len(sources) == 1


def test_small_work_is_left_to_numpy_until_it_grows():
    for n, is_compiled in ((4, False), (4, False), (500, True), (4, False)):
        jacobi(grid(n, n), grid(n, n), 1)
        assert bool(jacobi.report.compiled) == is_compiled
    assert "no faster" in reasons(jacobi.report)


def test_options_apply():
    shares = []
    jitted = jacobi.with_options(threads=1, progress=shares.append)
    jitted(grid(64, 64), grid(64, 64), 100)
    assert (jitted.report.compiled[0].run.threads, shares[-1]) == (1, 1)
    with pytest.raises(lockstep.RunTimeoutError):
        jacobi.with_options(timeout=0.05)(grid(64, 64), grid(64, 64), 10**8)
    with pytest.raises(lockstep.ArgumentError, match="threads"):
        lockstep.jit(thread=2)(reasons)
    with pytest.raises(lockstep.ArgumentError, match="Python function"):
        lockstep.jit(np.sum)


def test_explain_changes_no_argument():
    a = grid(64, 64)
    text = str(jacobi.explain(a, a.copy(), 100))
    assert f"{__file__}:{jacobi.__wrapped__.__code__.co_firstlineno + 2}-" in text
    assert "kernel0" in text
    np.testing.assert_array_equal(a, grid(64, 64))


def test_it_can_be_pickled_and_called_by_another():
    assert pickle.loads(pickle.dumps(jacobi)) is jacobi

    def twice(a, b):
        jacobi(a, b, 5)
        jacobi(b, a, steps=5)

    assert len(check(twice, [grid(20, 20), grid(20, 20, seed=1)]).stretches) == 1


def test_an_edited_file_is_not_believed(tmp_path):
    path = tmp_path / "edited.py"
    path.write_text("def f(a):\n    return a + 1\n")
    function = runpy.run_path(path)["f"]
    path.write_text("def f(a):\n    return a - 10\n")
    check(function, [grid(20)])


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="the bytecode is Python 3.11's")
def test_functions_from_exec_are_read_from_their_bytecode():
    names = {}
    exec((Path(__file__).parents[4] / "bench/jit/programs.py").read_text(), names)
    exec(module_for(range(30)), names)
    assert not check(names["cavity"], [*grid(3, 14, 15), 0.5, 0.01, 0.1, 2]).in_numpy
    assert check(names["relax"], [grid(14, 15), 0.5, 1e-3]).compiled[-1].run.steps > 9
    for seed in range(30):
        report = check(names[f"program_{seed}"], functools.partial(arguments_for, seed))
        assert "source" not in reasons(report)


def test_a_command_line_has_source():
    script = "import lockstep, numpy\nf = lockstep.jit(lambda a: a * a, always=True)\n"
    script += "print(f(numpy.arange(3)), len(f.report.compiled))"
    done = subprocess.run([sys.executable, "-c", script, "x"], capture_output=True, text=True)
    assert done.stdout == "[0 1 4] 1\n", done.stderr
