"""When the command runs out of memory, it says how much it wanted and for what."""

import resource

import numpy as np
import pytest
from test_pictures import COLOUR_ALPHA, write_png


@pytest.fixture
def starved(lockstep, unsanitized):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (200 << 20, 200 << 20))

    return lambda *words: lockstep.error("run", *words, "--threads=1", preexec_fn=limit)


def test_an_argument(starved):
    np.lib.format.open_memmap("a.npy", "w+", np.float32, (20000, 10000))
    said = starved("copy.lk", "a=a.npy")
    assert "out of memory: 800000000 bytes were wanted for the f32[20000, 10000] of a.npy" in said


def test_the_times_of_repeats(starved, plate):
    said = starved("copy.lk", "a=plate.npy", "--repeat=100000000")
    assert "out of memory: 800000000 bytes were wanted for the times of --repeat" in said


def test_a_row_inside_libpng(starved):
    write_png((1, 100_000_000), COLOUR_ALPHA, 8, np.random.default_rng(1).bytes(500_000))
    said = starved("copy.lk", "a=a.png")
    assert "out of memory: 4000" in said
    assert "bytes were wanted for the picture a.png" in said
