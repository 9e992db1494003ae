"""A run that fails or is stopped keeps what it had emitted, and changes no other file."""

import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_array_equal
from PIL import Image, ImageSequence

FILM = """
kernel frame(n: i32, t: i32) -> u8 over (y: n, x: n) { return u8(i32(random(y, x) * 99) + t); }
kernel large(n: i32) -> f32 over (i: n) { return 1; }
plan film(n: i32 = 5, count: i32 = 12, fail_at: i32 = -1, size: i32 = 1) -> (frames, times, last) {
    for t in 0..count {
        assert sum(large(t + 1)) != f32(fail_at + 1), "the film tore"; // not known before the run
        emit frame(n, t) to frames;
        emit t to times;
    }
    let last = large(size);
}
"""
RUN = ["run", "film.lk", "--colours=grey", "--range=0:255", "--no-cache"]
FORMATS = ["npy", "h5", "nc", "png"]


@pytest.fixture(autouse=True)
def film(lockstep):
    Path("film.lk").write_text(FILM)


def load(path, name="frames"):
    match Path(path).suffix:
        case ".h5":
            with h5py.File(path) as file:
                return file[name][:]
        case ".nc":
            return xr.load_dataset(path)[name].values
        case ".png":
            with Image.open(path) as film:
                return np.array([np.asarray(each)[..., 0] for each in ImageSequence.Iterator(film)])
    return np.load(path)


def assert_first_frames(path, said):
    """Returns how many there are."""
    frames = load(path)
    assert f"of frames in {path}\n" in said
    assert f"kept the first {len(frames)} item" in said
    assert frames[0].any()
    steps = np.arange(len(frames)).astype(np.uint8)[:, None, None]
    assert_array_equal(frames, frames[0] + steps, strict=True)
    return len(frames)


def partials():
    return sorted(str(path) for path in Path().rglob("*partial*"))


def disk_of(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_failed_assert(lockstep, suffix):
    Path(f"a.{suffix}").write_text("earlier")
    Path(f"a.partial.{suffix}").write_text("an earlier run's")
    said = lockstep.error(*RUN, "fail_at=7", f"--out=frames=a.{suffix}", "--out=last=last.npy")
    assert "the film tore" in said
    assert assert_first_frames(f"a.partial.{suffix}", said) == 7
    assert Path(f"a.{suffix}").read_text() == "earlier"
    assert partials() == [f"a.partial.{suffix}"]
    assert not Path("last.npy").exists()


@pytest.mark.parametrize("suffix", ["h5", "nc"])
def test_several_streams_in_one_file(lockstep, suffix):
    outputs = [f"--out={name}=a.{suffix}" for name in ("last", "frames", "times")]
    report = lockstep.json(*RUN, "fail_at=3", *outputs, status=1)
    path = f"a.partial.{suffix}"
    assert report["partial"] == [
        {"result": r, "items": 3, "path": path} for r in ("frames", "times")
    ]
    assert load(path, "times").tolist() == [0, 1, 2]


def test_nothing_emitted_leaves_nothing(lockstep):
    outputs = [f"--out=frames=a.{suffix}" for suffix in FORMATS]
    assert "kept" not in lockstep.error(*RUN, "fail_at=0", *outputs)
    lockstep(*RUN, *outputs)
    assert not partials()


@pytest.mark.parametrize("suffix", ["npy", "h5", "nc"])
@pytest.mark.parametrize("n", [50, 1500])
def test_a_full_disk(lockstep, suffix, n):
    words = [*RUN, f"n={n}", "count=99999", f"--out=frames=a.{suffix}"]
    said = lockstep.error(*words, preexec_fn=disk_of(6_000_000))
    assert f"cannot write a.{suffix}: File too large" in said
    assert assert_first_frames(f"a.partial.{suffix}", said) * n * n > 4_000_000


def test_values_are_kept_where_their_picture_does_not_fit(lockstep):
    words = ["run", "film.lk", "--no-cache", "n=100", "--out=frames=a.png"]
    said = lockstep.error(*words, preexec_fn=disk_of(125_000))
    assert assert_first_frames("a.partial.npy", said) == 12
    assert partials() == ["a.partial.npy"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_failure_after_the_run(lockstep, suffix):
    Path(f"a.{suffix}").write_text("earlier")
    last = f"a.{suffix}" if suffix in ("h5", "nc") else "last.npy"
    words = [*RUN, f"--out=last={last}", f"--out=frames=a.{suffix}"]
    said = lockstep.error(*words, "size=1000000", preexec_fn=disk_of(1_000_000))
    assert assert_first_frames(f"a.partial.{suffix}", said) == 12
    with open("/dev/full", "w") as full:
        said = lockstep.error(*words, "count=9", stdout=full)
    assert assert_first_frames(f"a.partial.{suffix}", said) == 9
    assert Path(f"a.{suffix}").read_text() == "earlier"


@pytest.mark.parametrize("signals", [[], [signal.SIGINT], [signal.SIGTERM] * 9])
def test_a_timeout_or_signals(lockstep, signals):
    Path("slow.lk").write_text(FILM.replace("let last", "while count > 0 { size = 1; } let last"))
    outputs = [f"--out=frames=a.{suffix}" for suffix in FORMATS]
    words = ["run", "slow.lk", *RUN[2:], "n=100", *outputs]
    words += ["--timeout=60"] if signals else ["--timeout=2", "--backend=reference"]
    with lockstep.start(*words, stderr=subprocess.PIPE, text=True) as run:
        while run.poll() is None and all(p.stat().st_size < 100_000 for p in Path().glob(".lock*")):
            time.sleep(0.01)
        for number in signals:
            run.send_signal(number)
            time.sleep(0.001)
        said = run.communicate()[1]
    assert run.returncode == (128 + signals[0] if signals else 1)
    counts = {assert_first_frames(f"a.partial.{suffix}", said) for suffix in FORMATS}
    assert len(counts) == 1


def test_evidence_replaces_nothing_that_the_run_uses(lockstep):
    np.save("a.partial.npy", 4)
    Path("a.partial-2.npy").write_text("earlier")
    outputs = ["--out=frames=a.npy", "--out=last=a.partial-2.npy"]
    said = lockstep.error(*RUN, "fail_at=a.partial.npy", *outputs)
    assert assert_first_frames("a.partial-3.npy", said) == 4
    assert np.load("a.partial.npy") == 4
    assert Path("a.partial-2.npy").read_text() == "earlier"


def test_evidence_lies_where_a_link_leads(lockstep):
    os.mkdir("far")
    os.symlink("far/real", "a.npy")
    said = lockstep.error(*RUN, "fail_at=1", "--out=frames=a.npy")
    assert assert_first_frames(os.path.realpath("far/a.partial.npy"), said) == 1
