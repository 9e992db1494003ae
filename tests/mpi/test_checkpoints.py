"""Checkpoints that ranks save, and resume on another number of them."""

import os
import random
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

RESULTS = ("u", "frames", "sums", "tally", "mask", "bytes")
OUTPUTS = [word for name in RESULTS for word in ("--out", f"{name}={name}.npy")]
SAVING = ["--checkpoint", "run.ck", "--checkpoint-every", "0.005"]


@pytest.fixture
def words(launch):
    np.save("k.npy", np.random.default_rng(1).random((150, 153), dtype=np.float32))
    return [str(launch.root / "tests/checkpoint/everything.lk"), "k=k.npy", "steps=400", *OUTPUTS]


def outputs():
    return {name: Path(f"{name}.npy").read_bytes() for name in RESULTS}


def last_save():
    return Path("run.ck").stat().st_mtime_ns if Path("run.ck").exists() else None


def start_until_saved(launch, ranks, words):
    """The process, and those of its ranks. With no ranks it is lockstep itself."""
    before = last_save()
    command = (
        launch.words(ranks, "lockstep-mpi", "run", *words)
        if ranks
        else [launch.build / "lockstep", "run", *words]
    )
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    while last_save() == before:
        assert process.poll() is None, process.communicate()
        time.sleep(0.001)
    children = Path(f"/proc/{process.pid}/task").glob("*/children") if ranks else []
    return process, [int(pid) for each in children for pid in each.read_text().split()]


def test_kills_and_changes_of_ranks(launch, words):
    dice = random.Random(int(os.environ.get("LOCKSTEP_SEED", 1)))
    launch.run(None, *words)
    unbroken = outputs()
    for ranks in (2, 4, None, 3, 1):
        process, pids = start_until_saved(launch, ranks, [*words, *SAVING])
        time.sleep(dice.uniform(0, 0.03))
        os.kill(dice.choice(pids or [process.pid]), signal.SIGKILL)
        process.communicate()
        assert process.returncode != 0
    assert "resumed from run.ck" in launch(2, "lockstep-mpi", "run", *words, *SAVING).stderr
    assert outputs() == unbroken
    assert not list(Path().glob("run.ck*"))


def test_sigterm_on_one_rank_saves_and_damage_stops_all(launch, words):
    words = [word.replace("steps=400", "steps=1000000") for word in [*words, *SAVING]]
    process, pids = start_until_saved(launch, 3, words)
    os.kill(pids[-1], signal.SIGTERM)
    assert process.communicate()[1].count("saved in run.ck") == 1

    damaged = bytearray(Path("run.ck").read_bytes())
    damaged[20000] ^= 1
    Path("run.ck").write_bytes(damaged)
    assert "does not match its checksum" in launch.error(2, *words)
