"""The options `checkpoint` and `checkpoint_every`."""

import signal
import subprocess
import sys

import lockstep
import numpy as np
import pytest

SOURCE = """
kernel shift(a: f32[h, w] wrap) -> f32 over (y: h, x: w) { return a[y, x - 1] + 1; }
plan film(a: f32[h, w], frames: i32) -> (shown, a) {
    for t in 0..frames { a = shift(a); emit a to shown; }
}
"""
START = np.arange(12, dtype=np.float32).reshape(3, 4)

STOPPED_BY_SIGTERM = f"""
import os, signal, sys, lockstep, numpy as np
if sys.argv[2] == "handled":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))
def on_emit(name, item):
    if item[0, 0] > 500:
        os.kill(os.getpid(), signal.SIGTERM)
start = np.arange(12, dtype=np.float32).reshape(3, 4)
lockstep.compile({SOURCE!r}).film(start, 50000, checkpoint=sys.argv[1], on_emit=on_emit)
"""


@pytest.mark.parametrize(("handler", "status"), [("default", -signal.SIGTERM), ("handled", 7)])
def test_sigterm_saves_and_then_takes_its_course(tmp_path, handler, status):
    path = tmp_path / "run.ck"
    done = subprocess.run([sys.executable, "-c", STOPPED_BY_SIGTERM, path, handler], timeout=120)
    assert done.returncode == status
    film = lockstep.compile(SOURCE).film.with_options(checkpoint=path)
    with pytest.raises(lockstep.CheckpointError, match="'a' differs"):
        film(START + 1, 50000)
    resumed, report = film.run(START, 50000)
    assert report.steps < 49600
    np.testing.assert_array_equal(resumed.shown, film(START, 50000, checkpoint=None).shown)
    assert not list(tmp_path.iterdir())


def test_a_resumed_call_emits_every_item_once(tmp_path):
    film = lockstep.compile(SOURCE).film
    saving = {"checkpoint": str(tmp_path / "run.ck"), "checkpoint_every": 1e-4}

    def fail_once_saved(name, item):
        if (tmp_path / "run.ck").exists():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        film(START, 100000, on_emit=fail_once_saved, **saving)
    items = []
    film(START, 100000, on_emit=lambda name, item: items.append(item), **saving)
    np.testing.assert_array_equal(items, film(START, 100000).shown)


def test_what_cannot_have_one(tmp_path):
    program = lockstep.compile(SOURCE)
    with pytest.raises(lockstep.ArgumentError, match="traced plan"):
        lockstep.trace(lambda a: program.shift(a))(START, checkpoint=tmp_path / "run.ck")
    with pytest.raises(lockstep.ArgumentError, match="must be a path"):
        program.film(START, 1, checkpoint=3)
    with pytest.raises(lockstep.ArgumentError, match="needs a checkpoint"):
        program.film(START, 1, checkpoint_every=3)
