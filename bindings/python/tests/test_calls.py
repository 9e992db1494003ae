"""Signatures, arguments, results and errors."""

import inspect
import sys

import lockstep
import numpy as np
import pytest
from numpy.testing import assert_array_equal

SQUARE = "plan square(a: f32[n, n]) -> a {}"


def test_heat_matches_numpy(examples):
    u = np.random.default_rng(1).random((20, 33), np.float32)
    got = lockstep.load(examples / "heat.lk", math="strict").heat(u, steps=5)
    for _ in range(5):
        c = u[1:-1, 1:-1]
        c += np.float32(0.2) * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * c)
    assert_array_equal(got, u, strict=True)


def test_signature_is_the_sources(examples):
    assert (
        str(inspect.signature(lockstep.load(examples / "heat.lk").heat))
        == "(u: f32[h, w], steps: i32 = 1024, alpha: f32 = 0.2, *, out=None) -> u"
    )


def test_several_results_are_a_named_tuple(program, grid):
    results = program.both(grid)
    assert results._fields == ("shifted", "twice", "total")
    assert_array_equal(results.twice, 2 * grid)
    assert results.total == 595.0


def test_a_call_remembers_nothing_of_the_last(program, grid):
    program.shift(grid, by=3)
    assert_array_equal(program.shift(grid), np.roll(grid, 1, 1))
    with pytest.raises(TypeError, match=r"missing argument: 'shift' needs 'a: f32\[h, w\]"):
        program.shift()


def test_results_are_separate_and_writable(program, grid):
    results = [*program.same(grid), *program.same(grid)]
    for i, result in enumerate(results):
        result[:] = i
    assert [result.max() for result in results] == list(range(6))
    assert grid[1, 1] == 8


def test_a_call_lets_go_of_its_arrays(program, grid):
    out = np.empty_like(grid)
    before = sys.getrefcount(grid), sys.getrefcount(out)
    program.shift(grid, out=out)
    program.shift.run(grid, out=out)
    assert (sys.getrefcount(grid), sys.getrefcount(out)) == before


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("i64", 2**63 - 1),
        ("i64", -(2**53) - 1),
        ("u32", 2**32 - 1),
        ("u8", np.int64(255)),
        ("i32", 1e3),
        ("f64", 0.1),
        ("f32", np.float32(0.1)),
        ("f32", np.array(2.5)),
        ("bool", np.True_),
    ],
)
def test_scalars_pass_unchanged(name, value):
    assert lockstep.compile(f"plan p(v: {name}) -> v {{}}").p(value) == value


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("i64", 2**63),
        ("i64", 2**70),
        ("u32", np.int32(-1)),
        ("i32", 2.5),
        ("f32", 1e39),
        ("f32", "1"),
        ("f32", 1j),
        ("i32", None),
    ],
)
def test_scalars_that_would_change_are_refused(name, value):
    with pytest.raises(lockstep.ArgumentError, match=f"'v: {name}'"):
        lockstep.compile(f"plan p(v: {name}) -> v {{}}").p(value)


def test_names_that_python_or_the_options_use():
    source = "plan from(lambda: i32, out: i32, threads: i32) -> (class, out) {"
    program = lockstep.compile(source + "let class = lambda + threads; }")
    assert program.from_(lambda_=1, out=2, threads=3) == (4, 2)
    assert program["from"].run(**{"lambda": 1}, out=2, threads=3).value.class_ == 4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p, a: p.shift(a, bye=1), "no parameter called 'bye'; did you mean 'by'"),
        (lambda p, a: p.shift(a, 1, 2), "at most 2 arguments"),
        (lambda p, a: p.shift(a, a=a), "given 'a' twice"),
        (lambda p, a: p.shift(a[0]), "is 2-D, but was given a 1-D array"),
        (lambda p, a: p.shift(1.0), "is an array, but was given a scalar"),
        (lambda p, a: lockstep.compile(SQUARE).square(a), "mismatched extents"),
        (lambda p, a: p.shift(a, backend="gpu"), "backend must be one of cpu, webgpu"),
        (lambda p, a: p.shift.with_options(thread=1), "did you mean 'threads'"),
    ],
)
def test_wrong_calls(program, grid, call, message):
    with pytest.raises(lockstep.ArgumentError, match=message):
        call(program, grid)
    assert_array_equal(program.shift(grid), np.roll(grid, 1, 1))


def test_unknown_plan(program):
    assert "shift" in program
    with pytest.raises(AttributeError, match="did you mean 'shift'"):
        program.shfit()


def test_errors_have_their_place(program):
    with pytest.raises(lockstep.CompileError, match=r"bad\.lk:2:13: error") as caught:
        lockstep.compile("plan p() -> a {\n    let a = b;\n}", name="bad.lk")
    assert (caught.value.line, caught.value.column) == (2, 13)
    assert "bad.lk" not in caught.value.cause
    with pytest.raises(lockstep.RunError, match=r"(?s)tests\.lk:4:.*a\[at\[i\]\]"):
        program.pick([1, 2], [0, 2])


def test_files_as_editors_save_them(tmp_path):
    path = tmp_path / "größe.lk"
    path.write_bytes("\ufeff// größe\r\nplan p() -> a {\r\n let a = 1;\r\n}\r\n".encode())
    assert lockstep.load(path).p() == 1
    path.write_bytes(b"plan p\xff() {}")
    with pytest.raises(lockstep.CompileError, match=r"größe\.lk:1"):
        lockstep.load(path)


def test_defines():
    source = "type real = f32; const N = 1; plan p() -> a { let a = zeros(real, N); }"
    made = lockstep.compile(source, defines={"real": np.float64, "N": 3}).p()
    assert_array_equal(made, np.zeros(3), strict=True)
