"""Installs the packages that stand alone. tools/package.sh makes them, and gives the options."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

# What the manylinux standard lets a package take from the system, less what Lockstep does not use.
ALWAYS_THERE = re.compile(r"(ld-linux-x86-64|lib(c|m|dl|rt|pthread|resolv|gcc_s|z))\.so")


def pytest_addoption(parser):
    parser.addoption("--packages", type=Path, help="the folder of the wheel and the tarball")
    parser.addoption("--wheel", type=Path, help="another wheel, in place of that one")
    parser.addoption("--toolchain", type=Path, help="the environment that built them")
    parser.addoption("--python", action="append", help="each Python to try, in place of this one")
    parser.addoption("--thorough", action="store_true", help="also collect test_product.py")


def pytest_ignore_collect(collection_path, config):
    if collection_path.name == "test_product.py":
        return not config.getoption("thorough")
    return None


def pytest_generate_tests(metafunc):
    if "each_home" in metafunc.fixturenames:
        pythons = metafunc.config.getoption("python") or [sys.executable]
        metafunc.parametrize("each_home", pythons, indirect=True, scope="session")


def finish(*words, **settings):
    """Returns what the command printed."""
    done = subprocess.run(words, env=os.environ | settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Home:
    """A new Python environment with the wheel in it."""

    def __init__(self, folder, python, wheel):
        self.python = folder / "bin/python"
        self.command = folder / "bin/lockstep"
        finish(python, "-m", "venv", "--without-pip", folder)
        self.install(wheel)
        self.site = next(folder.glob("lib/python*/site-packages"))
        self.package = self.site / "lockstep"
        self.library = self.package / "lib/liblockstep.so.0"

    def install(self, *requirements):
        pip = [sys.executable, "-m", "pip", "--python", self.python]
        finish(*pip, "install", "--no-compile", "--only-binary", ":all:", *requirements)


@pytest.fixture(scope="session")
def wheel(pytestconfig):
    return pytestconfig.getoption("wheel") or next(pytestconfig.getoption("packages").glob("*.whl"))


@pytest.fixture(scope="session")
def home(tmp_path_factory, wheel):
    return Home(tmp_path_factory.mktemp("home"), sys.executable, wheel)


@pytest.fixture(scope="session")
def each_home(request, tmp_path_factory, wheel, home):
    if request.param == sys.executable:
        return home
    return Home(tmp_path_factory.mktemp("home"), request.param, wheel)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command in an empty folder, with an empty cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return finish


@pytest.fixture
def taken_from_outside(run, tmp_path):
    """Runs a command with no other program in reach. Returns the libraries that files under the
    folder needed, that the loader found elsewhere, and that not every system has."""

    def trace(folder, *words):
        run(*words, PATH="", LD_DEBUG="files", LD_DEBUG_OUTPUT=str(tmp_path / "loader"))
        log = "".join(path.read_text() for path in tmp_path.glob("loader.*"))
        needed = re.findall(rf"file=(\S+) \[0\];  needed by {re.escape(str(folder))}", log)
        assert any("sleef" in name for name in needed), log
        started = {Path(path) for path in re.findall(r"calling init: (\S+)", log)}
        outside = {path.name for path in started if not path.is_relative_to(folder)}
        return {name for name in outside & set(needed) if not ALWAYS_THERE.match(name)}

    return trace
