"""--checkpoint: kills, signals, refusals, and the samples of each version of the format.

LOCKSTEP_KILLS and LOCKSTEP_SEED make the test of kills a longer or another one.
"""

import os
import random
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

HERE = Path(__file__).resolve().parents[1] / "checkpoint"
RESULTS = ("u", "frames", "sums", "tally", "mask", "bytes")
OUTPUTS = [word for name in RESULTS for word in ("--out", f"{name}={name}.npy")]
SAVING = ["--checkpoint", "run.ck", "--checkpoint-every", "0.002"]
LONG = ["run", "everything.lk", "k=k.npy", "steps=1000000", *SAVING]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}


@pytest.fixture(autouse=True)
def everything(lockstep):
    shutil.copy(HERE / "everything.lk", ".")
    np.save("k.npy", np.random.default_rng(1).random((40, 43), dtype=np.float32))


def take_outputs():
    outputs = {name: Path(f"{name}.npy").read_bytes() for name in RESULTS}
    for name in RESULTS:
        Path(f"{name}.npy").unlink()
    return outputs


def read_frames(name):
    if name.endswith(".png"):
        return np.fromfile(name, np.uint8)
    with h5py.File(name) as file:
        return file["frames"][:]


def checkpoint_files():
    return {path.name: path.read_bytes() for path in Path().glob("run.ck*")}


def start_and_wait_for_save(lockstep, *words):
    process = lockstep.start(*words, **QUIET)
    while not (Path("run.ck").exists() and Path("run.ck.items").stat().st_size > 20000):
        assert process.poll() is None, process.communicate()
        time.sleep(0.002)
    return process


def stop(process):
    process.terminate()
    assert "saved in run.ck" in process.communicate()[1]
    assert process.returncode == 128 + signal.SIGTERM


@pytest.fixture
def saved(lockstep):
    """The files of a long run that has been stopped."""
    stop(start_and_wait_for_save(lockstep, *LONG))
    assert checkpoint_files().keys() == {"run.ck", "run.ck.items"}
    return checkpoint_files()


def test_runs_that_are_killed_at_random_end_as_an_unbroken_one(lockstep):
    dice = random.Random(int(os.environ.get("LOCKSTEP_SEED", 1)))
    words = ["run", "everything.lk", "k=k.npy", "steps=400", *OUTPUTS]
    lockstep(*words)
    unbroken = take_outputs()
    start = time.monotonic()
    lockstep(*words, *SAVING)
    seconds = min(time.monotonic() - start, 0.4)
    assert take_outputs() == unbroken

    kills, resumed, is_under_way = int(os.environ.get("LOCKSTEP_KILLS", 40)), 0, False
    while kills > 0 or is_under_way:
        threads = ["--threads", str(dice.randint(1, 4)), "--grain", "64"]
        process = lockstep.start(*words, *SAVING, *threads, **QUIET)
        try:
            process.wait(dice.uniform(0, seconds) if kills > 0 else 120)
        except subprocess.TimeoutExpired:
            process.kill()
        said = process.communicate()[1]
        is_under_way = process.returncode == -signal.SIGKILL
        kills -= is_under_way
        if not is_under_way:
            assert process.returncode == 0, said
            assert take_outputs() == unbroken
            assert not checkpoint_files()
            resumed += "resumed from run.ck" in said
    assert resumed
    print(f"{resumed} runs were resumed to their end")


@pytest.mark.parametrize("name", ["frames.h5", "frames.nc", "frames.png"])
def test_each_format_gets_each_item_once(lockstep, name):
    words = ["run", "everything.lk", "k=k.npy", "steps=1000", "--out", f"frames={name}"]
    lockstep(*words)
    unbroken = read_frames(name)
    process = start_and_wait_for_save(lockstep, *words, *SAVING)
    process.kill()
    process.communicate()
    assert "resumed" in lockstep(*words, *SAVING).stderr
    np.testing.assert_array_equal(read_frames(name), unbroken)


def test_sigterm_saves_at_once_and_comes_twice_without_harm(lockstep):
    words = ["run", "everything.lk", "k=k.npy", "steps=4000", *OUTPUTS, "--out", "frames=f.npy"]
    lockstep(*words)
    unbroken = take_outputs()
    process = lockstep.start(*words, "--checkpoint", "run.ck", **QUIET)
    while not (Path("run.ck.items").exists() and Path("run.ck.items").stat().st_size > 20000):
        assert process.poll() is None
    assert not Path("run.ck").exists()
    process.terminate()
    stop(process)
    assert "resumed from run.ck" in lockstep(*words, "--checkpoint", "run.ck").stderr
    assert take_outputs() == unbroken
    assert Path("f.npy").read_bytes() == unbroken["frames"]


@pytest.mark.parametrize("sample", sorted(HERE.glob("version-*/*.ck")), ids=lambda path: path.stem)
@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_the_kept_samples_resume(lockstep, sample, backend):
    for suffix in ("", ".items"):
        shutil.copy(f"{sample}{suffix}", f"run.ck{suffix}")
    np.save("k.npy", (np.arange(54, dtype=np.float32) % 7 / 8).reshape(6, 9))
    words = ["everything.lk", "k=k.npy", "--math", "strict", "--backend", backend, *OUTPUTS]
    assert "resumed" in lockstep("run", *words, "--checkpoint", "run.ck").stderr
    for name, expected in np.load(HERE / "version-1/results.npz").items():
        np.testing.assert_array_equal(np.load(f"{name}.npy"), expected, strict=True)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["steps=999999"], "other inputs: 'steps' differs"),
        (["k=other.npy"], "other inputs: 'k' differs"),
        (["-DGAIN=0.2"], "other definitions (none)"),
        (["--math", "strict"], "a run in fast math"),
    ],
)
def test_another_run_cannot_take_it(lockstep, saved, words, cause):
    other = np.load("k.npy")
    other[-1, -1] += 1
    np.save("other.npy", other)
    same = [word for word in LONG if word.split("=")[0] != words[0].split("=")[0]]
    assert cause in lockstep.error(*same, *words)
    assert checkpoint_files() == saved


def test_another_program_cannot_take_it(lockstep, saved):
    assert "another plan, 'everything'" in lockstep.error(
        "run", "everything.lk", "--plan", "start", "n=3", *SAVING
    )
    Path("everything.lk").write_text(Path("everything.lk").read_text().replace("12345", "12346"))
    assert "belongs to another program" in lockstep.error(*LONG)
    assert checkpoint_files() == saved


@pytest.mark.parametrize("name", ["run.ck", "run.ck.items"])
def test_a_cut_file_is_refused(lockstep, saved, name):
    for length in (0, 5, 39, 40, len(saved[name]) // 2, len(saved[name]) - 1):
        Path(name).write_bytes(saved[name][:length])
        assert "has been cut short" in lockstep.error(*LONG)
        assert checkpoint_files() == {**saved, name: saved[name][:length]}


def test_missing_items_and_later_versions_are_refused(lockstep, saved):
    Path("run.ck.items").unlink()
    assert "run.ck.items is missing" in lockstep.error(*LONG)
    Path("run.ck").write_bytes(saved["run.ck"][:8] + b"\x63" + saved["run.ck"][9:])
    assert "format version 99" in lockstep.error(*LONG)


@pytest.mark.parametrize("name", ["run.ck", "run.ck.items", "run.ck.saving"])
def test_other_files_are_never_replaced(lockstep, name):
    Path(name).write_text("a year of notes")
    assert name in lockstep.error(*LONG)
    assert checkpoint_files() == {name: b"a year of notes"}


def test_a_full_disk_leaves_the_last_checkpoint(lockstep, plate):
    words = ["run", "heat.lk", "u=plate.npy", "steps=2000000000", *SAVING]
    process = lockstep.start(*words, **QUIET)
    while not Path("run.ck").exists():
        assert process.poll() is None
    stop(process)
    before = checkpoint_files()

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    said = lockstep.error(*words, "--no-cache", preexec_fn=limit)
    assert "cannot write the checkpoint run.ck: File too large" in said
    assert checkpoint_files() == before


def test_two_runs_cannot_share_one_even_through_a_link(lockstep):
    Path("link").symlink_to("run.ck")
    process = start_and_wait_for_save(lockstep, *LONG)
    try:
        assert "run.ck is in use by another run" in lockstep.error(*LONG)
        assert "in use" in lockstep.error(*LONG, "--checkpoint", "link")
    finally:
        stop(process)


def test_a_fault_after_saves_is_worded_as_without_them(lockstep):
    Path("late.lk").write_text("""
        kernel pick(a: i32[n], t: i32) -> i32 over (i: n) { return a[i + t / 9000] + 1; }
        plan late() -> seen {
            var a = zeros(i32, 100);
            for t in 0..10000 { a = pick(a, t); emit a[0] to seen; }
        }
    """)
    expected = lockstep.error("run", "late.lk")
    for _ in range(2):
        assert lockstep.error("run", "late.lk", *SAVING) == expected
        assert Path("run.ck").exists()


def test_wrong_command_lines(lockstep):
    words = ["run", "everything.lk", "k=k.npy"]
    assert "needs --checkpoint" in lockstep.error(*words, "--checkpoint-every", "1", status=2)
    assert "--repeat" in lockstep.error(*words, *SAVING, "--repeat", "2", status=2)
    assert "for an output and for the checkpoint" in lockstep.error(
        *words, "--checkpoint", "u.npy", "--out", "u=./u.npy", status=2
    )
