"""What the Python package's tests share."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import lockstep
import numpy as np
import pytest

ROOT = Path(__file__).parents[3]

SOURCE = """
kernel shift(a: f32[h, w] wrap, by: i32 = 1) -> f32 over (y: h, x: w) { return a[y, x - by]; }
kernel add(a: f32[h, w], b: f32[h, w]) -> f32 over (y: h, x: w) { return a[y, x] + b[y, x]; }
kernel pick(a: f32[n], at: i32[m]) -> f32 over (i: m) { return a[at[i]]; }
kernel keep(a: f32[n]) -> (kept: list f32) over (i: n) { if a[i] > 0 { emit a[i] to kept; } }
kernel spin(start: i32) -> i32 over (i: 1) {
    var k = start;
    while k != 1 { k += 2; }
    return k;
}
plan both(a: f32[h, w]) -> (shifted, twice, total) {
    let shifted = shift(a);
    let twice = add(a, a);
    let total = sum(a);
}
plan same(a: f32[h, w]) -> (first, second, a) {
    let first = shift(a);
    let second = first;
}
plan film(a: f32[h, w], frames: i32) -> (shown, a) {
    for t in 0..frames { a = shift(a); emit a to shown; }
}
plan endless(a: f32[h, w]) -> a { while sum(a) == sum(a) { a = shift(a); } }
plan long(a: f32[h, w]) -> a { for t in 0..2000000000 { a = shift(a); } }
"""


@pytest.fixture(scope="session")
def program():
    return lockstep.compile(SOURCE, name="tests.lk")


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture
def grid():
    return np.arange(35, dtype=np.float32).reshape(5, 7)


@pytest.fixture
def python(tmp_path):
    """Runs a script, with SOURCE defined, in a process of its own. Returns what it printed."""

    def run(script, executable=sys.executable):
        path = tmp_path / "script.py"
        path.write_text(f"SOURCE = {SOURCE!r}\n{textwrap.dedent(script)}")
        done = subprocess.run([executable, path], capture_output=True, text=True, timeout=60)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def peers_python():
    if "LOCKSTEP_PEERS_PYTHON" not in os.environ and os.environ.get("CI") != "true":
        pytest.skip("LOCKSTEP_PEERS_PYTHON names no Python with Numba, Halide and Taichi")
    return os.environ["LOCKSTEP_PEERS_PYTHON"]
