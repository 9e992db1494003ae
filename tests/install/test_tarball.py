"""The tarball of `npm pack` runs as it comes."""

import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ON_A_GPU = """
import { compile } from 'lockstep';
const program = compile('kernel count(n: i32) -> i32 over (i: n) { return i; }', {
  backend: 'webgpu',
});
const { result } = await program.runAsync('count', { n: 3 });
console.log(program.report.backend, ...result);
"""


@pytest.fixture
def install(run, pytestconfig):
    tarball = next(pytestconfig.getoption("packages").glob("*.tgz"))
    Path("package.json").write_text("{}")
    shutil.copy(ROOT / "bindings/node/tests/installed.mjs", ".")
    return lambda *options: run("npm", "install", "--no-audit", *options, tarball, CC="false")


def test_with_no_compiler(install, taken_from_outside):
    install()
    package = Path("node_modules/lockstep").resolve()
    assert not taken_from_outside(package, shutil.which("node"), "installed.mjs")
    assert (package / "bindings/node/prebuilt/licenses/llvmdev").is_dir()


def test_with_no_install_script_on_a_gpu(install, run):
    install("--ignore-scripts")
    assert run("node", "--input-type=module", "--eval", ON_A_GPU) == "webgpu 0 1 2\n"
