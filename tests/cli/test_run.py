"""Running plans: results against NumPy, reports, options and errors."""

import os
import pty
from pathlib import Path

import numpy as np
import pytest

f32 = np.float32


def heat(u, steps, alpha=0.2):
    for _ in range(steps):
        c = u[1:-1, 1:-1]
        around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        u = u.copy()
        u[1:-1, 1:-1] = c + f32(alpha) * (around - f32(4) * c)
    return u


def run_heat(lockstep, *options):
    words = ["heat.lk", "u=plate.npy", "steps=25", "--math=strict", "--out", "u=u.npy"]
    return lockstep.json("run", *words, *options), np.load("u.npy")


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (37, 53), (130, 2), (0, 4)])
def test_strict_heat_equals_numpy(lockstep, shape):
    u = np.random.default_rng(2).random(shape, dtype=f32)
    np.save("plate.npy", u)
    _, result = run_heat(lockstep, "alpha=0.17")
    np.testing.assert_array_equal(result, heat(u, 25, 0.17), strict=True)


def test_strict_gray_scott_equals_numpy(lockstep):
    def run(steps):
        outputs = ["--out", "u=u.npy", "--out", "v=v.npy"]
        lockstep("run", "gray_scott.lk", "n=131", f"steps={steps}", "--math=strict", *outputs)
        return np.load("u.npy"), np.load("v.npy")

    def laplacian(a):
        return np.roll(a, 1, 0) + np.roll(a, -1, 0) + np.roll(a, 1, 1) + np.roll(a, -1, 1) - 4 * a

    u, v = run(0)
    assert v.any()
    feed, kill = f32(0.037), f32(0.06)
    for _ in range(40):
        rate = u * v * v
        u, v = (
            u + f32(0.2) * laplacian(u) - rate + feed * (1 - u),
            v + f32(0.1) * laplacian(v) + rate - (feed + kill) * v,
        )
    np.testing.assert_array_equal(run(40), (u, v))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--backend reference", {"backend": "reference", "executor": "interpreter"}),
        ("--threads 1", {"backend": "cpu", "executor": "fused-sync", "threads": 1}),
        (
            "--threads 3 --grain 1",
            {"executor": "fused-threaded", "threads": 3, "fallback_reason": None},
        ),
        ("--lanes 4", {"lanes": 4}),
        ("--lanes 16 --repeat 3", {"lanes": 16, "repeat": 3, "steps": 25}),
        ("--tile 8x16 --tile-depth 3 --memory-limit 64M --timeout 100", {"cells": 25 * 37 * 53}),
        ("--no-time-tiling --no-fusion --no-in-place --no-neighbour-waits", {"plan": "heat"}),
        ("--no-row-groups --no-streaming-stores --no-padding --no-rewrites", {"plan": "heat"}),
    ],
)
def test_options_change_the_report_and_not_the_result(lockstep, plate, options, expected):
    report, result = run_heat(lockstep, *options.split())
    assert {key: report[key] for key in expected} == expected
    np.testing.assert_array_equal(result, heat(plate, 25))


def test_json_report(lockstep, plate):
    report = lockstep.json("run", "poisson.lk", "q=plate.npy", "limit=64", "-D", "real=f64")
    assert "fallback_reason" in report
    assert report["compile_ms"] > 0
    assert report["run_ms"] > 0
    assert report["results"]["u"] == {"type": "f64", "shape": [37, 53]}
    assert report["results"]["sweeps"] == 64


def test_scalars_come_back_exactly(lockstep):
    Path("echo.lk").write_text(
        "plan echo(a: i64, b: f32, c: f64, d: bool, e: u32, f: f32, g: i32)"
        " -> (a, b, c, d, e, f, g) {}"
    )
    np.save("g.npy", np.int64(-7))
    words = ["a=-9007199254740993", "b=0.1", "c=-inf", "d=true", "e=4e9", "f=nan", "g=g.npy"]
    assert lockstep.json("run", "echo.lk", *words)["results"] == {
        "a": -9007199254740993,
        "b": float(f32(0.1)),
        "c": "-inf",
        "d": True,
        "e": 4_000_000_000,
        "f": "nan",
        "g": -7,
    }
    text = lockstep("run", "echo.lk", *words, "--out", "b=b.npy").stdout
    assert "\na = -9007199254740993\nb = 0.1\nc = -inf\nd = true\n" in text
    np.testing.assert_array_equal(np.load("b.npy"), f32(0.1), strict=True)


def test_a_kernel_runs_by_name(lockstep, plate):
    words = ["--plan", "diffuse", "u=plate.npy", "alpha=0.2", "--math", "strict"]
    lockstep("run", "heat.lk", *words, "--out", "result=u.npy")
    np.testing.assert_array_equal(np.load("u.npy"), heat(plate, 1))


def test_the_cache_goes_where_it_is_told(lockstep, plate, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("home").resolve()))
    run_heat(lockstep, "--no-cache")
    run_heat(lockstep, "--cache-path", "kept")
    assert list(Path("kept").iterdir())
    assert not Path("home").exists()


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("heat.lk", ["u"]),
        ("heat.lk u=plate.npy step=3", ["step", "steps"]),
        ("heat.lk u=plate.npy steps=1 steps=2", ["steps is given twice"]),
        ("heat.lk u=plate.npy steps=1.5", ["steps", "i32", "1.5"]),
        ("heat.lk u=plate.npy steps=3000000000", ["steps", "i32"]),
        ("heat.lk u=plate.npy alpha=1e999", ["alpha", "1e999"]),
        ("heat.lk u=plate.npy alpha=0,2", ["alpha", "'0,2' is not a number"]),
        ("heat.lk u=plate.npy steps=plate.npy", ["steps", "rank 2"]),
        ("heat.lk u=3", ["u is an array"]),
        ("heat.lk u=64x64", ["only explain takes a bare shape"]),
        ("heat.lk u=row.npy", ["u is f32[h, w]", "row.npy has rank 1"]),
        ("heat.lk u=absent.npy", ["absent.npy", "No such file"]),
        ("heat.lk u=.", ["Is a directory"]),
        ("heat.lk u=plate.npy --plan heet", ["heet", "heat"]),
        ("heat.lk u=plate.npy -D SIZE=3", ["SIZE"]),
        ("heat.lk u=plate.npy --memory-limit 1K", ["limit"]),
        ("gray_scott.lk --plan react u=plate.npy v=other.npy feed=0 kill=0", ["v", "37", "36"]),
        ("absent.lk", ["absent.lk", "No such file"]),
        ("/dev/zero", ["too large"]),
        ("endless.lk --timeout 0.05", ["0.05"]),
    ],
)
def test_bad_input_is_named(lockstep, plate, words, named):
    np.save("row.npy", plate[0])
    np.save("other.npy", plate[1:])
    message = lockstep.error("run", *words.split())
    assert [part for part in named if part not in message] == [], message


def test_a_read_outside_an_array_is_located(lockstep, plate):
    Path("bad.lk").write_text(
        "kernel shift(field: f32[h, w]) -> f32 over (y: h, x: w) {\n"
        "    return field[y, x + 1];\n"
        "}\n"
    )
    words = ["run", "bad.lk", "--plan", "shift", "field=plate.npy"]
    message = lockstep.error(*words)
    assert message.startswith("bad.lk:2:")
    assert all(part in message for part in ("shift", "field", "53", "^")), message
    assert lockstep.json(*words, status=1)["line"] == 2


def test_a_fault_is_json_whatever_bytes_it_quotes(lockstep):
    assert 'a"b.lk' in lockstep.json("run", b'a"b\xff.lk', status=1)["error"]
    assert "--fast" in lockstep.json("run", "--fast", status=2)["error"]


def test_a_long_run_shows_progress_on_a_terminal(lockstep, plate):
    screen, terminal = pty.openpty()
    words = ["run", "heat.lk", "u=plate.npy", "steps=2000000000", "--timeout", "60"]
    with lockstep.start(*words, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while b"left" not in shown:
            shown += os.read(screen, 4096)
        process.terminate()
    os.close(screen)
    assert b"\r[...." in shown


def test_progress_stays_out_of_a_log(lockstep, plate):
    words = ["run", "heat.lk", "u=plate.npy", "steps=2000000000", "--timeout", "0.8"]
    assert "\033" not in lockstep.error(*words)


@pytest.mark.usefixtures("unsanitized", "plate")
def test_heat_holds_its_input_its_output_and_one_more_array(lockstep):
    large = np.ones((4096, 4096))
    np.save("large.npy", large)
    words = ["run", "heat.lk", "steps=9", "--threads=2", "--no-cache", "--out", "u=u.npy"]
    fixed = lockstep.peak_bytes(*words, "u=plate.npy")
    assert lockstep.peak_bytes(*words, "u=large.npy") - fixed < 3.15 * large.size * 4
