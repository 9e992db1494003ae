"""The product's own tests, on the wheel: its LLVM, SLEEF and HDF5 are not those of a checkout."""

import os
from pathlib import Path

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ["LOCKSTEP_BUILD"])
NEEDED = ["pytest", "pillow", "tqdm", "h5py", "netCDF4", "pandas", "xarray"]
IN_WEBASSEMBLY = """
import load from './heat.mjs';
const program = await load();
const u = [[0, 0, 0, 0, 0], [0, 0, 0, 0, 0], [0, 0, 1, 0, 0], [0, 0, 0, 0, 0], [0, 0, 0, 0, 0]];
const results = await program.runAsync('heat', { u, steps: 1, alpha: 0.25 });
console.log(results.u[1].slice(1, 4).join());
program.destroy();
"""


def test_the_language(home, run):
    programs = ROOT.glob("tests/conformance/*.lk")
    run(BUILD / "test_conformance", *programs, LD_PRELOAD=str(home.library))
    run(BUILD / "test_accuracy", LD_PRELOAD=str(home.library))


def test_the_python_package(each_home, run):
    each_home.install(*NEEDED)
    tests = [ROOT / "bindings/python/tests", "-k", "not beside_other_copies"]
    run(each_home.python, "-m", "pytest", *tests)


def test_the_commands_files(home, run):
    home.install(*NEEDED)
    tests = [ROOT / f"tests/cli/test_{name}.py" for name in ("containers", "pictures")]
    run(home.python, "-m", "pytest", *tests, LOCKSTEP_BUILD=str(home.package / "bin"))


def test_exports_for_other_targets(home, run):
    export = [home.command, "export", ROOT / "examples/heat.lk", "--into", ".", "--target"]
    run(*export, "aarch64-linux-gnu", PATH="")
    assert "AArch64" in run("readelf", "--file-header", "libheat.a")
    run(*export, "wasm32")
    assert run("node", "--input-type=module", "--eval", IN_WEBASSEMBLY) == "0,0.25,0\n"
