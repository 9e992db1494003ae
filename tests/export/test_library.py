"""Exported libraries, for this machine and for others under QEMU."""

import platform
import shutil
from pathlib import Path

import numpy as np
import pytest
from exporting import (
    ASSORTED,
    BUILT_INS,
    HEAT,
    HERE,
    ROOT,
    assert_same_bits,
    math_arguments,
    noise,
    run,
)
from native import Caller, link

ARM = ("aarch64-linux-gnu-gcc",)
ARM_QEMU = ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu")
COLLECTED = {"a": noise(50_000, dtype=np.float64), "limit": 0.999, "new": True, "default": 200}
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="it emulates other x86 cores")


@pytest.fixture
def assorted(exported):
    return exported(ASSORTED, "-DGAIN=3", "--plan=smooth", "u=600x700x3")


def check(export, plan, emulator=(), compiler=("cc",), **arguments):
    """Compares with the JIT's bits, and returns both reports."""
    results, report = Caller(export, plan, compiler, **arguments)(*emulator)
    expected, jit_report = export.jit(plan, **arguments)
    assert_same_bits(results, expected)
    return report, jit_report


def assert_needs_only_the_c_library():
    needed = [
        line for line in run("readelf", "-d", "caller").stdout.splitlines() if "NEEDED" in line
    ]
    assert all(any(f"[{name}" in line for name in ("libc.", "libm.", "ld-")) for line in needed)


@pytest.mark.parametrize("shape", [(0, 5), (1, 1), (7, 3), (33, 70)])
def test_shapes_stay_free(exported, shape):
    check(exported(HEAT), "heat", u=noise(*shape), steps=5)


def test_it_has_the_jits_schedule(exported):
    report, jit_report = check(exported(HEAT), "heat", u=noise(2000, 2100), steps=40)
    assert "tile" in report["schedule"]
    for name in ("executor", "lanes"):
        assert report[name] == jit_report[name]
    assert "exported" not in report["reason"]


def test_threads_can_be_limited(exported):
    _, report = Caller(exported(HEAT), "heat", threads=1, u=noise(500, 500), steps=20)()
    assert report["executor"] == "fused-sync"


def test_examples_bring_their_passes(assorted):
    report, _ = check(assorted, "smooth", u=noise(500, 900, 3), steps=30)
    assert "blur + mix" in report["schedule"]
    assert "exported" not in report["reason"]


def test_a_batch_of_small_grids_needs_no_example(exported):
    export = exported(HERE / "small.lk")
    usual, _ = check(export, "batch", u=noise(50_000, 32), steps=20)
    unusual, _ = check(export, "batch", u=noise(50_000, 31), steps=20)
    assert "exported" not in usual["reason"]
    assert "exported" in unusual["reason"]


@pytest.mark.parametrize("shape", [(2000, 2100), (60, 70_000)])
def test_pushes_become_a_stencil_on_any_grid(exported, shape):
    report, _ = check(exported(HERE / "pushes.lk"), "drift", u=noise(*shape), steps=40)
    assert "cells emit" not in report["schedule"]
    assert "push" in report["schedule"]


def test_a_pass_without_its_kernel_declines_and_says_so(assorted):
    report, _ = check(assorted, "smooth", u=noise(500, 900, 4), steps=30)
    assert "no kernel was exported" in report["reason"]


def test_collectors_streams_and_defines(assorted):
    check(assorted, "collect", **COLLECTED)


def test_errors_are_the_jits(assorted):
    arguments = {**COLLECTED, "a": 2 * COLLECTED["a"]}
    error = Caller(assorted, "collect", **arguments).error()
    assert "assorted.lk:" in error
    assert error == assorted.jit_error("collect", **arguments)
    assert "timed out" in Caller(assorted, "endless", timeout=0.05, n=64).error()


@pytest.mark.parametrize("length", [1, 300])
def test_imports_sweeps_and_array_expressions(exported, length):
    u, row = noise(200, 300, dtype=np.float64), noise(length, dtype=np.float64)
    check(exported(HERE / "whole_arrays.lk"), "relax", u=u, row=row, steps=4)


@pytest.mark.parametrize("math", ["fast", pytest.param("strict", marks=pytest.mark.long)])
def test_it_holds_its_math_built_ins(exported, math):
    check(exported(BUILT_INS, f"--math={math}"), "table", **math_arguments())
    assert_needs_only_the_c_library()


@on_x86
def test_math_built_ins_on_aarch64(exported):
    export = exported(BUILT_INS, "--target=aarch64-linux-gnu", "--math=strict")
    check(export, "table", ARM_QEMU, ARM, **math_arguments())


@on_x86
@pytest.mark.parametrize(("processor", "lanes"), [("Nehalem", 4), ("Haswell", 8)])
def test_it_picks_code_for_the_processor(exported, processor, lanes):
    qemu = ("qemu-x86_64", "-cpu", processor)
    report, _ = check(exported(HEAT), "heat", qemu, u=noise(90, 130), steps=9)
    assert report["lanes"] == lanes


@on_x86
def test_aarch64(exported):
    export = exported(ASSORTED, "--target=aarch64-linux-gnu", "--plan=smooth", "u=600x700x3")
    check(export, "collect", ARM_QEMU, ARM, **COLLECTED)
    report, _ = check(export, "smooth", ARM_QEMU, ARM, u=noise(200, 300, 3), steps=60)
    assert "blur + mix" in report["schedule"]
    assert "exported" not in report["reason"]


@pytest.mark.parametrize(
    ("example", "compiler"),
    [
        ("heat.cpp", ("c++", "-Wall", "-Wextra", "-pedantic", "-Werror")),
        ("heat.f90", ("gfortran",)),
    ],
)
def test_the_examples(exported, example, compiler):
    export = exported(HEAT)
    link(export, ROOT / "examples/export" / example, compiler)
    plate = np.zeros((300, 400), np.float32)
    plate[0] = 100
    mean = export.jit("heat", u=plate, steps=500)[0]["u"].mean(dtype=np.float64)
    assert run("./caller").stdout == f"mean temperature {mean:.4f}\n"


def test_a_program_is_small_and_needs_only_the_c_library(exported):
    Caller(exported(HEAT), "heat", u=noise(4, 4))
    run("strip", "caller")
    assert Path("caller").stat().st_size < 1_000_000
    assert_needs_only_the_c_library()


def test_two_libraries_share_a_program_with_its_own_names(exported, assorted):
    heat = exported(HEAT)
    shutil.copytree(assorted.folder, ".", dirs_exist_ok=True)
    link(heat, "libassorted.a", ("c++", "-I.", "-Werror", HERE / "together.cpp"))
    run("./caller")
