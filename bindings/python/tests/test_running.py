"""Options, reports, stopping, and life among other threads, processes and compilers."""

import io
import multiprocessing
import re
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import lockstep
import numpy as np
import pytest
from lockstep._options import OPTIMISATIONS
from numpy.testing import assert_array_equal
from tqdm import tqdm


class Enough(Exception):
    pass


def test_report(program, grid):
    value, report = program.shift.run(grid, backend="reference")
    assert_array_equal(value, np.roll(grid, 1, 1))
    assert (report.backend, report.steps, report.cells) == ("reference", 1, 35)
    report = program.shift.with_options(threads=1, disable=["fusion"]).run(grid).report
    assert (report.backend, report.threads) == ("cpu", 1)


def test_disable_takes_each_of_the_commands_switches(examples):
    header = (examples.parent / "include/lockstep.h").read_text()
    command = (examples.parent / "cli/options.c").read_text()
    switches = re.findall(r'OFF\("no-([\w-]+)", (\w+)', command)
    assert len(switches) == len(OPTIMISATIONS)
    heat, u = lockstep.load(examples / "heat.lk").heat, np.eye(64, dtype=np.float32)
    for name, constant in switches:
        assert re.search(rf"{constant} = 1 << {OPTIMISATIONS.index(name)}\b", header)
        value, report = heat.run(u, 12, disable=[name])
        assert_array_equal(value, heat(u, 12))
        assert ("time tiling is switched off" in report.schedule) == (name == "time-tiling")


def test_forced_lanes_and_tiles(examples):
    heat, u = lockstep.load(examples / "heat.lk").heat, np.eye(64, dtype=np.float32)
    value, report = heat.run(u, 12, lanes=4, grain=1, tile=(24, 32), tile_depth=3)
    assert_array_equal(value, heat(u, 12))
    assert report.lanes == 4
    assert "24x32" in report.schedule


def test_math_mode():
    source = "kernel half(a: f32[n]) -> f32 over (i: n) { return a[i] / 2; }"
    assert lockstep.compile(source, math="strict").half([2.0**-126]) == 2.0**-127
    assert lockstep.compile(source).half([2.0**-126]) == 0


def test_timeout(program):
    with pytest.raises(TimeoutError, match="timed out"):
        program.spin(0, timeout=0.05)


def test_memory_limit():
    engine = lockstep.Engine(memory_limit=1 << 20)
    plan = lockstep.compile("plan p(n: i32) -> a { let a = zeros(f32, n); }", engine=engine).p
    with pytest.raises(MemoryError, match="limit"):
        plan(1 << 24)


def test_progress_ends_at_one(program, grid):
    with tqdm(file=io.StringIO()) as bar:
        program.shift(grid, progress=bar)
    assert bar.n == bar.total == 100


@pytest.mark.parametrize("name", ["long", "endless"])
def test_progress_comes_during_the_run_and_may_end_it(program, grid, name):
    def stop(fraction):
        raise Enough(fraction)

    with pytest.raises(Enough) as caught:
        program[name](grid, progress=stop)
    (fraction,) = caught.value.args
    assert 0 < fraction < 1 if name == "long" else fraction is None


def test_other_threads_run_meanwhile(program):
    """The kernel ends only by its timeout, and a thread that cannot get the GIL counts nothing."""
    stop, ticks = threading.Event(), []

    def tick():
        while not stop.wait(0.001):
            ticks.append(sys._current_frames()[threading.main_thread().ident].f_code.co_name)

    with ThreadPoolExecutor() as pool:
        pool.submit(tick)
        with pytest.raises(TimeoutError):
            program.spin(0, timeout=0.5)
        stop.set()
    assert ticks.count("_execute") > 2


def test_one_plan_from_many_threads(program, grid):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda by: program.shift(grid, by), range(500)))
    assert_array_equal(results, [np.roll(grid, by, 1) for by in range(500)])


@pytest.mark.parametrize("call", ["spin(0)", "endless([[1]])"])
def test_ctrl_c(python, call):
    script = f"""
        import os, signal, threading, lockstep
        program = lockstep.compile(SOURCE)
        for attempt in range(2):
            signal.signal(signal.SIGINT, signal.default_int_handler)  # as notebooks do
            try:
                threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
                program.{call}
            except KeyboardInterrupt:
                print(program.spin(1))
    """
    assert python(script).split() == ["[1]", "[1]"]


def test_a_signal_handler_that_does_not_raise_leaves_the_run_alone(python):
    script = """
        import os, signal, threading, lockstep
        signal.signal(signal.SIGINT, lambda *_: print("handled"))
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            lockstep.compile(SOURCE).endless([[1]], timeout=0.4)
        except TimeoutError:
            print("ran on")
    """
    assert sorted(python(script).splitlines()) == ["handled", "ran on"]


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing(program, method):
    grids = [np.full((600, 600), i, np.float32) for i in range(3)]
    program.both(grids[0])
    with ProcessPoolExecutor(2, multiprocessing.get_context(method)) as pool:
        assert [each.total for each in pool.map(program.both, grids)] == [0, 360000, 720000]
        error = pool.submit(program.pick, [1], [1]).exception()
    assert isinstance(error, lockstep.RunError)
    assert error.line == 4


PEERS = """
    import numpy as np
    def with_lockstep():
        import lockstep
        a = np.ones((64, 64), np.float32)
        engine = lockstep.Engine(cache=False, compile_first=True)
        return lockstep.compile(SOURCE, engine=engine).add(a, a)[0, 0]
    def with_numba():
        import numba
        return numba.njit(lambda v: v + v)(1)
    def with_halide():
        import halide
        f, x = halide.Func(), halide.Var()
        f[x] = x + x
        return f.realize([4])[1]
    def with_taichi():
        import taichi
        taichi.init(taichi.cpu, offline_cache=False)
        @taichi.kernel
        def twice(v: int) -> int:
            return v + v
        return twice(1)
"""


@pytest.mark.parametrize(
    "order", ["lockstep numba halide taichi lockstep", "taichi halide numba lockstep numba halide"]
)
def test_beside_other_copies_of_llvm(python, peers_python, order, monkeypatch):
    monkeypatch.setenv("TI_SKIP_VERSION_CHECK", "ON")  # which would go to the network
    calls = "".join(f"    assert with_{name}() == 2\n" for name in order.split())
    assert python(f"{PEERS}{calls}    print('done')", peers_python).endswith("done\n")


def test_the_command(examples):
    command = [sys.executable, "-m", "lockstep", "check"]
    assert subprocess.run([*command, examples / "heat.lk"], capture_output=True).returncode == 0
    assert subprocess.run(command, capture_output=True).returncode == 2
