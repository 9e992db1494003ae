"""Writing colour pictures and animations."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageSequence

SOURCE = """
type element = u8;
kernel grey(a: element[n, h, w], t: i32) -> element over (y: h, x: w) { return a[t, y, x]; }
kernel colour(a: u8[n, h, w, c], t: i32) -> u8 over (y: h, x: w, k: c) { return a[t, y, x, k]; }
plan greys(a: element[n, h, w]) -> b { for t in 0..n { emit grey(a, t) to b; } }
plan colours(a: u8[n, h, w, c]) -> b { for t in 0..n { emit colour(a, t) to b; } }
plan whole(a: element[n, h, w]) -> b { let b = a; }
plan never(a: u8[h, w, c]) -> b { assert max(a) == 0, "it ran"; let b = a; }
"""


def noise(*shape):
    return np.random.default_rng(3).integers(0, 256, shape, np.uint8)


def words_for(plan, array, path="b.png"):
    Path("film.lk").write_text(SOURCE)
    np.save("a.npy", array)
    return ["run", "film.lk", f"--plan={plan}", "a=a.npy", f"--out=b={path}"]


def frames_of(path):
    with Image.open(path) as film:
        return np.array([np.asarray(frame) for frame in ImageSequence.Iterator(film)])


@pytest.mark.parametrize("channels", [3, 4])
def test_colours_are_written_as_they_are(lockstep, channels):
    lockstep(*words_for("whole", still := noise(9, 7, channels)))
    assert_array_equal(frames_of("b.png"), [still])
    lockstep(*words_for("colours", film := noise(3, 90, 70, channels)))
    assert_array_equal(frames_of("b.png"), film)


@pytest.mark.parametrize(("plan", "path"), [("greys", "b.png"), ("whole", "b.apng")])
def test_all_frames_share_one_range(lockstep, plan, path):
    film = np.maximum(noise(5, 100, 3), 1) // 2 + 1
    film[0, 0, 0], film[4, 0, 0] = 0, 255
    words = words_for(plan, film / np.float32(4), path)
    lockstep(*words, "-Delement=f32", "--colours=grey", "--fps=8", "--repeat=2")
    assert_array_equal(frames_of(path), np.stack([film] * 3, -1))
    with Image.open(path) as opened:
        assert opened.get_format_mimetype() == "image/apng"
        assert (opened.info["duration"], opened.info["loop"]) == (125, 0)


def test_an_animation_may_go_to_a_pipe(lockstep, monkeypatch):
    monkeypatch.setenv("TMPDIR", os.getcwd())
    os.mkfifo("b.png")
    with open("c.png", "wb") as copy, subprocess.Popen(["cat", "b.png"], stdout=copy):
        lockstep(*words_for("colours", film := noise(2, 4, 5, 3)))
    assert_array_equal(frames_of("c.png"), film)


@pytest.mark.parametrize(
    ("plan", "shape", "option", "named"),
    [
        ("never", (4, 5, 2), "-Delement=u8", "a last extent of 3 or 4, but that of b is 2"),
        ("colours", (2, 4, 5, 6), "-Delement=u8", "a last extent of 3 or 4"),
        ("whole", (4, 5, 3), "-Delement=f32", "b has rank 3 and type f32"),
        ("greys", (0, 4, 5), "-Delement=u8", "empty shape"),
    ],
)
def test_what_makes_no_picture(lockstep, plan, shape, option, named):
    assert named in lockstep.error(*words_for(plan, noise(*shape)), option)


@pytest.mark.usefixtures("unsanitized")
def test_an_animation_takes_constant_memory(lockstep):
    Path("long.lk").write_text(
        "plan p(n: i32) -> b { for t in 0..n { emit zeros(f64, 200, 200) to b; } }"
    )
    words = ["run", "long.lk", "--out=b=b.png", "--range=0:1"]
    assert lockstep.peak_bytes(*words, "n=100") - lockstep.peak_bytes(*words, "n=2") < 16e6
