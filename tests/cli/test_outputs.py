"""Writing results: pictures, streamed results, and earlier files kept whole."""

import os
import resource
import stat
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

FILM = """
kernel frame(n: i32, t: i32) -> i32 over (i: n) { return t * 1000 + i; }
plan film(n: i32 = 5, count: i32 = 12, fail_at: i32 = -1) -> (frames, times, last) {
    var last = frame(n, 0);
    for t in 0..count {
        assert t != fail_at, "the film tore";
        last = frame(n, t);
        emit last to frames;
        emit f32(t) / 2 to times;
    }
}
"""


@pytest.fixture(autouse=True)
def film(lockstep):
    Path("film.lk").write_text(FILM)


def picture_of(lockstep, values, *options):
    np.save("a.npy", np.array(values, np.float32))
    lockstep("run", "copy.lk", "a=a.npy", "--out", "b=b.PNG", *options)
    return np.asarray(Image.open("b.PNG")).tolist()


def test_colours_span_the_finite_values(lockstep):
    low, middle, high, red = [68, 1, 84], [33, 145, 140], [253, 231, 37], [255, 0, 0]
    values = [[-3e38, 0, 3e38], [-np.inf, np.nan, np.inf]]
    assert picture_of(lockstep, values) == [[low, middle, high], [low, red, high]]
    assert picture_of(lockstep, [[7, 7]]) == [[low, low]]


def test_a_chosen_map_and_range(lockstep):
    picture = picture_of(lockstep, [[-20, 0, 41, 300]], "--colours", "grey", "--range", "-10:245")
    assert picture == [[[grey] * 3 for grey in (0, 10, 51, 255)]]


@pytest.mark.parametrize(("count", "repeat"), [(12, 1), (12, 3), (0, 1)])
def test_streamed_results(lockstep, count, repeat):
    outputs = ["--out", "frames=frames.npy", "--out", "times=times.npy"]
    report = lockstep.json("run", "film.lk", f"count={count}", f"--repeat={repeat}", *outputs)
    times, frames = np.load("times.npy"), np.load("frames.npy")
    np.testing.assert_array_equal(times, np.arange(count, dtype=np.float32) / 2, strict=True)
    assert frames.tolist() == [[t * 1000 + i for i in range(5)] for t in range(count)]
    assert report["results"]["frames"] == {"type": "i32", "shape": list(frames.shape)}
    assert Path("frames.npy").stat().st_size == 128 + frames.nbytes


def test_streamed_rows_make_a_picture(lockstep):
    colours = ["--colours=grey", "--range=0:255000", "--repeat=2"]
    lockstep("run", "film.lk", "--out", "frames=frames.png", *colours)
    assert np.asarray(Image.open("frames.png"))[..., 0].tolist() == [[t] * 5 for t in range(12)]


@pytest.mark.usefixtures("unsanitized")
def test_streaming_takes_constant_memory(lockstep):
    words = ["run", "film.lk", "n=250000", "--no-cache", "--out", "frames=frames.npy"]
    short = lockstep.peak_bytes(*words, "count=4")
    assert lockstep.peak_bytes(*words, "count=100") - short < 16e6
    assert np.load("frames.npy", mmap_mode="r")[99, -1] == 99000 + 249999


def small_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))


@pytest.mark.parametrize(
    ("words", "limit", "named"),
    [
        ("fail_at=7 --out frames=b.npy", None, "the film tore"),
        ("n=9000 --out frames=b.npy", small_disk, "cannot write b.npy"),
        ("n=600 --out last=b.npy", small_disk, "cannot write b.npy"),
        ("n=400000 count=3 --out frames=b.png", small_disk, "cannot write b.png"),
        ("--out last=full.npy", None, "full.npy: No space left on device"),
        ("--out last=absent/b.npy", None, "absent/b.npy: No such file"),
        ("--out last=folder.npy", None, "folder.npy: Is a directory"),
        ("--out last=b.png", None, "last has rank 1"),
        ("count=0 --out frames=b.png", None, "empty shape"),
        ("--out lost=b.npy", None, "lost"),
    ],
)
def test_a_failure_leaves_every_earlier_file_whole(lockstep, words, limit, named):
    earlier = [Path(name) for name in ("a.npy", "b.npy", "b.png")]
    for path in earlier:
        path.write_text("earlier")
    Path("full.npy").symlink_to("/dev/full")
    Path("folder.npy").mkdir()
    outputs = ["--out", "times=a.npy", *words.split(), "--out", "times=new.npy"]
    assert named in lockstep.error("run", "film.lk", "--no-cache", *outputs, preexec_fn=limit)
    assert [path.read_text() for path in earlier] == ["earlier"] * 3
    assert not Path("new.npy").exists()


def test_one_path_cannot_take_two_results(lockstep):
    outputs = ["--out", "times=a.npy", "--out", "last=./a.npy"]
    assert "two outputs" in lockstep.error("run", "film.lk", *outputs, status=2)


def test_an_output_may_replace_its_input(lockstep, plate):
    lockstep("run", "copy.lk", "a=plate.npy", "-Delement=f64", "--out", "b=plate.npy")
    np.testing.assert_array_equal(np.load("plate.npy"), plate.astype(np.float64), strict=True)


def test_links_and_permissions_are_kept(lockstep):
    Path("real.npy").touch(mode=0o600)
    Path("link.npy").symlink_to("real.npy")
    outputs = ["--out", "last=link.npy", "--out", "last=new.npy"]
    lockstep("run", "film.lk", *outputs, preexec_fn=lambda: os.umask(0o027))
    assert Path("link.npy").is_symlink()
    assert np.load("real.npy")[0] == 11000
    assert [stat.S_IMODE(os.stat(name).st_mode) for name in ("real.npy", "new.npy")] == [
        0o600,
        0o640,
    ]
