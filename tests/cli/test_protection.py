"""No closed stream, failed report, signal or mistaken path damages a file or leaves one behind."""

import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

COPY = ["run", "copy.lk", "a=plate.npy", "--out", "b=b.npy", "--out", "b=new.npy"]
PROFILE = ["profile", "copy.lk", "a=plate.npy", "--repeat=1"]

SPARED = "KILL STOP TSTP TTIN TTOU CONT CHLD URG WINCH XFSZ"
CRASHES = {
    signal.Signals[f"SIG{name}"]
    for name in ["QUIT", "ABRT", "SEGV", "BUS", "FPE", "ILL", "TRAP", "SYS"]
}
FATAL = sorted(set(signal.Signals) - {signal.Signals[f"SIG{name}"] for name in SPARED.split()})


@pytest.fixture(autouse=True)
def earlier(plate):
    Path("b.npy").write_text("earlier")


def assert_outputs_unchanged():
    assert Path("b.npy").read_text() == "earlier"
    assert not Path("new.npy").exists()


@pytest.mark.parametrize("closed", ["0", "1", "2", "01", "02", "12", "012"])
def test_closed_streams_do_not_reach_the_outputs(lockstep, plate, closed):
    def close():
        for descriptor in closed:
            os.close(int(descriptor))

    # The conversion prints a note.
    lockstep(*COPY, "-Delement=f64", preexec_fn=close)
    for name in ("b.npy", "new.npy"):
        np.testing.assert_array_equal(np.load(name), plate.astype(np.float64), strict=True)


@pytest.mark.parametrize(
    "words", [COPY, [*COPY, "--json"], [*PROFILE, "--trace=b.npy", "--roofline=new.npy"]]
)
def test_a_report_that_cannot_be_printed_changes_nothing(lockstep, words):
    with open("/dev/full", "w") as full:
        assert "standard output" in lockstep.error(*words, stdout=full)
    assert_outputs_unchanged()
    reader, writer = os.pipe()
    os.close(reader)
    lockstep(*words, stdout=writer, status=128 + signal.SIGPIPE)
    os.close(writer)
    assert_outputs_unchanged()


def start_endless_run(lockstep, prepare):
    outputs = ["--out", "a=b.npy", "--out", "started=new.npy", "--timeout=60"]
    process = lockstep.start(
        "run", "endless.lk", *outputs, stderr=subprocess.PIPE, preexec_fn=prepare
    )
    while process.poll() is None and not any(p.stat().st_size for p in Path().glob(".lockstep-*")):
        time.sleep(0.01)
    return process


@pytest.mark.parametrize("number", FATAL, ids=lambda number: number.name)
def test_a_signal_stops_an_endless_kernel_and_changes_nothing(lockstep, number, request):
    def prepare():
        signal.signal(number, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    if number in CRASHES:
        request.getfixturevalue("unsanitized")
    with start_endless_run(lockstep, prepare) as process:
        process.send_signal(number)
        said = process.communicate()[1]
    if number in CRASHES:
        assert process.returncode == -number
    else:
        assert process.returncode == 128 + number
        assert b"cancelled" in said
    assert_outputs_unchanged()


def test_ignored_and_harmless_signals_do_not_stop_a_run(lockstep):
    with start_endless_run(lockstep, lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)) as run:
        for number in (signal.SIGHUP, signal.SIGCHLD, signal.SIGWINCH, signal.SIGRTMAX):
            run.send_signal(number)
        run.communicate()
    assert run.returncode == 128 + signal.SIGRTMAX


def test_dangling_links_are_followed(lockstep, plate):
    Path("near").mkdir()
    Path("far").mkdir()
    Path("near/first.npy").symlink_to("second")
    Path("near/second").symlink_to("../far/third")
    Path("far/third").symlink_to(Path("far/real.npy").absolute())
    lockstep("run", "copy.lk", "a=plate.npy", "--out", "b=near/first.npy")
    assert all(Path(name).is_symlink() for name in ("near/first.npy", "near/second", "far/third"))
    np.testing.assert_array_equal(np.load("far/real.npy"), plate)


@pytest.mark.parametrize(
    ("destination", "status", "named"),
    [
        ("absent/a.npy", 1, "No such file"),
        ("absent/", 1, "No such file"),
        ("link.npy", 1, "levels of symbolic links"),
        ("new.npy", 2, "two outputs"),
        ("b.npy", 2, "two outputs"),
        ("copy.lk", 2, "the source file copy.lk"),
    ],
)
def test_a_link_that_cannot_be_written(lockstep, destination, status, named):
    os.symlink(destination, "link.npy")
    assert named in lockstep.error(*COPY, "--out", "b=link.npy", status=status)
    assert os.readlink("link.npy") == destination
    assert_outputs_unchanged()


@pytest.mark.parametrize("option", ["--trace", "--roofline"])
@pytest.mark.parametrize(("needed", "named"), [("copy.lk", "source"), ("plate.npy", "argument a")])
def test_a_report_never_replaces_an_input(lockstep, option, needed, named):
    content = Path(needed).read_bytes()
    os.symlink(needed, "soft")
    os.link(needed, "hard")
    os.symlink(".", "here")
    for path in (needed, "soft", "hard", f"here/{needed}"):
        assert named in lockstep.error(*PROFILE, option, path, status=2)
        assert Path(path).read_bytes() == content


def test_two_reports_cannot_share_a_file(lockstep):
    assert "two outputs" in lockstep.error(*PROFILE, "--trace=t", "--roofline=./t", status=2)


def test_an_output_never_replaces_the_log(lockstep):
    with open("b.npy", "a") as log:
        assert "standard output" in lockstep.error(*COPY, stdout=log, status=2)
    assert_outputs_unchanged()


def test_a_report_may_go_to_a_pipe(lockstep):
    assert "traceEvents" in lockstep(*PROFILE, "--trace=/dev/stdout").stdout
