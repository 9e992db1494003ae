"""Runs the built command in a scratch folder. LOCKSTEP_BUILD names the build, as for ./dev."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("LOCKSTEP_BUILD", ROOT / "build")).resolve()

COPY = """
type element = f32;
kernel copy(a: element[h, w]) -> element over (y: h, x: w) { return a[y, x]; }
plan same(a: element[h, w]) -> b { let b = copy(a); }
"""

ENDLESS = """
kernel spin(n: i32) -> i32 over (i: n) {
    var x = i;
    while x != -1 { x = (x + 1) % 1000; }
    return x;
}
plan endless() -> (a, started) {
    emit zeros(u8, 100000) to started;
    let a = spin(64);
}
"""


class Lockstep:
    path = str(BUILD / "lockstep")

    def __call__(self, *words, status=0, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        done = subprocess.run([self.path, *words], errors="replace", timeout=120, **options)
        assert done.returncode == status, done.stderr
        assert "Sanitizer" not in done.stderr, done.stderr
        return done

    def json(self, *words, **options):
        def refuse(word):
            pytest.fail(f"{word} is not JSON")

        return json.loads(self(*words, "--json", **options).stdout, parse_constant=refuse)

    def error(self, *words, status=1, **options):
        done = self(*words, status=status, **options)
        assert not done.stdout
        return done.stderr

    def copy(self, path, element="f32"):
        """The file's array as the plan sees it, and what was said on standard error."""
        done = self("run", "copy.lk", f"a={path}", f"-Delement={element}", "--out", "b=b.npy")
        return np.load("b.npy"), done.stderr

    def start(self, *words, **options):
        return subprocess.Popen([self.path, *words], **options)

    def peak_bytes(self, *words):
        # The peak is inherited across exec, so the parent must be smaller than this process.
        subprocess.run(["time", "-f%M", "-opeak", self.path, *words], check=True)
        return int(Path("peak").read_text()) * 1024


@pytest.fixture
def lockstep(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(BUILD / "cache"))
    for example in ("heat", "gray_scott", "poisson", "scatter"):
        Path(f"{example}.lk").symlink_to(ROOT / "examples" / f"{example}.lk")
    Path("copy.lk").write_text(COPY)
    Path("endless.lk").write_text(ENDLESS)
    yield Lockstep()
    assert not list(tmp_path.rglob(".lockstep-*")), "a temporary file was left behind"


@pytest.fixture
def plate(lockstep):
    """A random array, which is also in plate.npy."""
    values = np.random.default_rng(1).random((37, 53), dtype=np.float32)
    np.save("plate.npy", values)
    return values


@pytest.fixture
def unsanitized():
    if "LOCKSTEP_SANITIZE:STRING=\n" not in (BUILD / "CMakeCache.txt").read_text():
        pytest.skip("a sanitizer holds on to memory")
