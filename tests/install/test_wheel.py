"""The wheel needs nothing of the system but glibc 2.28, and a GPU's driver."""

import json
import math
import os
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
STENCIL = ["run", ROOT / "examples/gray_scott.lk", "n=64", "steps=10"]
COMPILED = [*STENCIL, "--lanes", "4"]  # or so small a run would be interpreted
FILES = {"v.png": b"\x89PNG", "u.nc": b"\x89HDF", "u.h5": b"\x89HDF"}
AS_THE_EXAMPLE = """
import sys, lockstep, numpy as np
plate = np.zeros((300, 400), np.float32)
plate[0] = 100
print(f"mean temperature {lockstep.load(sys.argv[1]).heat(plate, 500).mean(dtype=float):.4f}")
"""
CALLS_WAVE = """
#include <stdio.h>
#include "wave.h"
int main(void) { float y; return wave_wave(1e6, &y, NULL) || printf("%.7f", y) < 0; }
"""


def test_one_small_file_serves_every_python(wheel):
    assert wheel.name.endswith("-cp310-abi3-manylinux_2_28_x86_64.whl")
    assert wheel.stat().st_size < 60e6


def test_the_module(each_home, taken_from_outside):
    script = [ROOT / "bindings/python/tests/installed.py", ROOT / "examples/heat.lk"]
    assert not taken_from_outside(each_home.package, each_home.python, "-I", *script)


@pytest.mark.parametrize("name", FILES)
def test_the_command_writes_each_format(home, taken_from_outside, name):
    output = f"{Path(name).stem}={name}"
    assert not taken_from_outside(
        home.site, home.package / "bin/lockstep", *COMPILED, "--out", output
    )
    assert Path(name).read_bytes().startswith(FILES[name])


def test_the_bridge(home, run):
    report = json.loads(run(home.command, *STENCIL, "--backend", "webgpu", "--json"))
    assert report["backend"] == "webgpu"


def test_on_glibc_2_28(home, run, pytestconfig):
    glibc = pytestconfig.getoption("toolchain") / "x86_64-conda-linux-gnu/sysroot/lib64"
    Path("others").mkdir()
    for name in ("libgcc_s.so.1", "libz.so.1"):
        Path("others", name).symlink_to(pytestconfig.getoption("toolchain") / "lib" / name)
    loader = [glibc / "ld-linux-x86-64.so.2", "--library-path", f"{glibc}:others"]
    run(*loader, home.package / "bin/lockstep", *COMPILED, "--out", "u=u.nc", LD_BIND_NOW="1")
    assert Path("u.nc").read_bytes().startswith(FILES["u.nc"])


def test_an_export(home, run):
    run(home.command, "export", ROOT / "examples/heat.lk", "--into", ".", PATH="")
    run("c++", ROOT / "examples/export/heat.cpp", "-I.", "-L.", "-lheat", "-lm", "-pthread")
    assert run("./a.out") == run(home.python, "-c", AS_THE_EXAMPLE, ROOT / "examples/heat.lk")


def test_an_export_holds_its_math(home, run):
    Path("wave.lk").write_text("plan wave(x: f32) -> y { let y = sin(x); }")
    Path("main.c").write_text(CALLS_WAVE)
    run(home.command, "export", "wave.lk", "--into", ".", PATH="")
    run("cc", "main.c", "-L.", "-lwave", "-lm", "-pthread")
    assert float(run("./a.out")) == pytest.approx(math.sin(1e6), abs=1e-6)


def test_only_the_api_is_exported(home, run):
    symbols = run("nm", "--dynamic", "--defined-only", "--just-symbols", home.library).split()
    assert "lk_compile" in symbols
    assert [name for name in symbols if not name.startswith("lk_")] == []


def test_beside_other_copies_of_llvm(home, run):
    # Only the package is put on the path, since the peers have a NumPy of their own.
    Path("lockstep").symlink_to(home.package)
    Path("lockstep.libs").symlink_to(home.site / "lockstep.libs")
    test = ROOT / "bindings/python/tests/test_running.py::test_beside_other_copies_of_llvm"
    run(sys.executable, "-m", "pytest", test, PYTHONPATH=os.getcwd())


def test_the_licences(home):
    folder = next(home.site.glob("lockstep-*.dist-info")) / "licenses/bundled"
    index = (folder / "README.md").read_text()
    for name in ("llvmdev", "sleef", "libhwloc", "wgpu-native", "libcjson1", "hdf5", "openssl"):
        assert f"| {name} |" in index
        assert any(path.stat().st_size > 500 for path in (folder / name).iterdir())
