"""Starts ranks in a scratch folder. tools/mpi.sh sets Open MPI up to stay on this machine."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("LOCKSTEP_BUILD", ROOT / "build")).resolve()
# Ranks may outnumber the cores, so one that waits must make way.
MPIRUN = ["mpirun", "--oversubscribe", "--bind-to", "none", "--mca", "mpi_yield_when_idle", "1"]
MPIRUN += ["-x", f"LD_PRELOAD={BUILD / 'libmpi_nap.so'}"]
# How long mpirun lingers after a rank has failed.
MPIRUN += ["--mca", "odls_base_sigkill_timeout", "0"]
# In a sanitizer's build, its runtime comes after the preloaded library.
MPIRUN += ["-x", "ASAN_OPTIONS=verify_asan_link_order=0"]
MPIRUN += ["-x", f"LSAN_OPTIONS=suppressions={ROOT}/tests/mpi/leaks.supp:print_suppressions=0"]


class Launcher:
    root, build = ROOT, BUILD

    def words(self, ranks, program, *words):
        return [*MPIRUN, "-n", str(ranks), str(BUILD / program), *map(str, words)]

    def finish(self, words, status=0):
        done = subprocess.run(
            words, capture_output=True, errors="replace", timeout=300, stdin=subprocess.DEVNULL
        )
        assert done.returncode == status, done.stdout + done.stderr
        assert "Sanitizer" not in done.stderr, done.stderr
        return done

    def __call__(self, ranks, program, *words, status=0):
        return self.finish(self.words(ranks, program, *words), status)

    def run(self, ranks, *words):
        """The JSON report of lockstep-mpi, or with no ranks that of lockstep."""
        if ranks is None:
            return json.loads(self.finish([BUILD / "lockstep", "run", *words, "--json"]).stdout)
        return json.loads(self(ranks, "lockstep-mpi", "run", *words, "--json").stdout)

    def error(self, ranks, *words, status=1):
        """What the ranks say on failing, of which there must be one message."""
        done = self(ranks, "lockstep-mpi", "run", *words, status=status)
        assert not done.stdout
        assert done.stderr.count("error: ") == 1, done.stderr
        return done.stderr


@pytest.fixture
def launch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(BUILD / "cache"))
    Path("examples").symlink_to(ROOT / "examples")
    yield Launcher()
    assert not list(tmp_path.glob(".lockstep-*")), "a temporary file was left behind"


@pytest.fixture
def unsanitized():
    if "LOCKSTEP_SANITIZE:STRING=\n" not in (BUILD / "CMakeCache.txt").read_text():
        pytest.skip("a sanitizer holds on to memory, and needs its runtime linked in")
