"""lockstep-mpi, against lockstep."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

COPY = """
type element = f32;
kernel copy(a: element[d, h, w]) -> element over (z: d, y: h, x: w) { return a[z, y, x]; }
"""

FILM = """
kernel start(h: i32) -> f32 over (y: h, x: 64) { return random(y, x); }
kernel blur(u: f32[h, w] clamp, t: i32, last: i32) -> f32 over (y: h, x: w) {
    assert t != last || y != h - 1, "the last row gave way";
    return (u[y - 1, x] + u[y + 1, x]) / 2;
}
kernel column(u: f32[h, w]) -> f32 over (y: h) { return u[y, 0]; }
plan film(steps: i32 = 3, last: i32 = -1, h: i32 = 100) -> (u, frames, totals, columns) {
    var u = start(h);
    for t in 0..steps {
        u = blur(u, t, last);
        emit u to frames;
        emit sum(u) to totals;
        emit column(u) to columns;
    }
}
"""

WARP = """kernel warp(a: f32[h, w] wrap) -> f32 over (y: h, x: w) {
    return a[i32(900 * a[y, x]), i32(700 * a[y, x])];
}
"""

RING = """
kernel spread(u: f32[h, w] wrap) -> (f32, energy: sum f32) over (y: h, x: w) {
    emit u[y, x] * u[y, x] to energy;
    return 0.25 * (u[y - 1, x] + u[y + 1, x] + u[y, x - 1] + u[y, x + 1]);
}
kernel inject(u: f32[h, w], t: i32) -> (next: sum f32[h, w] from u) over (i: 4) {
    emit f32(t) to next[99 + i, 7];
}
kernel listen(u: f32[h, w]) -> f32 over (i: 20) { return u[i * i % h, i]; }
plan ring(u: f32[h, w]) -> (u, traces, heard, energies, trace) {
    var traces = zeros(f32, 40, 20);
    for t in 0..40 {
        let (next, energy) = spread(u);
        u = inject(next, t);
        u[100, 3] += 1;
        traces[t] = listen(u);
        emit listen(u) to heard;
        emit energy to energies;
        emit u[9, 9] to trace;
    }
}
"""

CUBE = """
kernel blur(u: f32[d, h, w] clamp) -> f32 over (z: d, y: h, x: w) {
    return (u[z - 1, y, x] + u[z + 1, y, x] + u[z, y - 1, x] + u[z, y + 1, x]) / 4;
}
plan cube(u: f32[d, h, w], steps: i32) -> u { for t in 0..steps { u = blur(u); } }
"""


def saved(name, array):
    np.save(name, array)
    return f"{name}={name}.npy"


def noise(*shape, dtype=np.float32):
    return np.random.default_rng(1).random(shape).astype(dtype)


def wave():
    receivers = [[z, 11, 5 + z % 9] for z in range(0, 150, 3)]
    return [
        saved("courant2", 0.1 * noise(150, 20, 24)),
        saved("wavelet", noise(30)),
        saved("sources", np.int32([[75, 10, 12], [50, 3, 3], [0, 0, 0], [75, 10, 12]])),
        saved("receivers", np.int32(receivers)),
    ]


# The arguments, and the array results.
EXAMPLES = {
    "heat": (lambda: [saved("u", noise(601, 130)), "steps=50"], ["u"]),
    "gray_scott": (lambda: ["n=301", "steps=40"], ["u", "v"]),
    "poisson": (lambda: [saved("q", noise(250, 31)), "tolerance=0.3"], ["u"]),
    "conjugate_gradients": (lambda: ["n=47"], ["u"]),
    "wave": (wave, ["now", "traces"]),
}


def outcome(launch, ranks, words, outputs):
    """The results that a run reports, and the bytes of its files."""
    report = launch.run(ranks, *words, *(f"--out={name}={path}" for name, path in outputs.items()))
    files = {path: Path(path).read_bytes() for path in outputs.values()}
    for path in files:
        Path(path).unlink()
    return report["results"], files


@pytest.mark.parametrize("example", EXAMPLES)
def test_the_same_bits_as_one_process(launch, example):
    arguments, results = EXAMPLES[example]
    words = [f"examples/{example}.lk", *arguments()]
    outputs = {name: f"{name}-out.npy" for name in results}
    expected = outcome(launch, None, words, outputs)
    for ranks in (1, 2, 3, 5):
        assert outcome(launch, ranks, words, outputs) == expected, f"on {ranks} ranks"


def test_large_shares_on_threads(launch):
    words, outputs = ["examples/gray_scott.lk", "n=2100", "steps=30"], {"v": "v.npy"}
    expected = outcome(launch, None, words, outputs)
    assert outcome(launch, 2, [*words, "--threads", 2], outputs) == expected


def test_ranks_divide_the_memory(launch):
    def limit(ranks, *options):
        said = launch.error(ranks, "examples/gray_scott.lk", "n=4000000", "steps=1", *options)
        return float(re.search(r"memory limit is ([0-9.]+) MiB", said)[1])

    assert limit(3) == pytest.approx(limit(1) / 3, abs=0.1)
    assert limit(3, "--memory-limit=90M") == 90


def test_ranks_divide_the_cores(launch):
    words = ["examples/gray_scott.lk", "n=2100", "steps=2"]
    alone = launch.run(None, *words)["threads"]
    assert launch.run(1, *words)["threads"] == alone
    assert launch.run(2, *words)["threads"] <= max(1, len(os.sched_getaffinity(0)) // 2)


def test_more_ranks_than_rows(launch):
    words, outputs = ["examples/heat.lk", saved("u", noise(3, 9000)), "steps=5"], {"u": "v.npy"}
    assert outcome(launch, 5, words, outputs) == outcome(launch, None, words, outputs)


def test_the_halo_sets_the_exchanges(launch):
    report = launch.run(2, "examples/heat.lk", saved("u", noise(200, 50)), "steps=40", "--halo=10")
    assert (report["ranks"], report["exchanges"], report["deepest_steps"]) == (2, 4, 10)
    assert report["message_bytes"] == 40 * 50 * 4


def test_sources_receivers_and_sums_share_an_exchange(launch):
    Path("ring.lk").write_text(RING)
    words = ["ring.lk", saved("u", noise(200, 500))]
    outputs = {name: f"{name}-out.npy" for name in ("u", "traces", "heard", "energies", "trace")}
    assert outcome(launch, 2, [*words, "--halo=10"], outputs) == outcome(
        launch, None, words, outputs
    )
    report = launch.run(2, *words, "--halo=10")
    assert (report["exchanges"], report["deepest_steps"]) == (4, 10)


def survey(steps):
    places = np.random.default_rng(3).uniform(5, 190, (2, 60, 2)).astype(np.float32)
    fields = [
        saved(name, 0.1 * abs(noise(400, 200))) for name in ("v2", "theta", "epsilon", "delta")
    ]
    return [
        *fields,
        saved("sponge_z", np.ones(400, np.float32)),
        saved("sponge_x", np.ones(200, np.float32)),
        saved("sources", places[0] * np.float32([2, 1])),
        saved("receivers", places[1] * np.float32([2, 1])),
        saved("wavelets", noise(steps, 60)),
    ]


def test_a_split_table_of_sources_is_fetched_once(launch):
    report = launch.run(2, solver(launch, "tti"), *survey(90), "--halo=24")
    assert report["exchanges"] <= 90 // 3 + 3


def test_a_cube_is_cut_on_two_axes(launch):
    Path("cube.lk").write_text(CUBE)
    words = ["cube.lk", saved("u", noise(40, 40, 40)), "--halo=1"]
    sent = [launch.run(4, *words, f"steps={steps}")["message_bytes"] for steps in (2, 3)]
    assert sent[1] - sent[0] == 4 * 40 * (20 + 20 + 1)  # two half planes, and the edge between


def solver(launch, name):
    return launch.root / "bench/solvers" / name / "plan.lk"


def shot():
    return [
        saved("u", noise(80, 40, 48)),
        saved("courant2", 0.1 * noise(80, 40, 48)),
        saved("decay", noise(2, 16)),
        saved("wavelet", noise(10)),
        saved("receivers", np.int32([[z, 20, 20] for z in range(80)])),
        *("sz=41", "sy=20", "sx=24"),
    ]


def gas():
    return [saved("q", noise(4, 96, 80) * 0.1 + [[[1]], [[0]], [[0]], [[3]]]), "cfl=0.4", "steps=9"]


def vortices():
    fields = [saved(name, noise(90, 140, dtype=np.float64)) for name in ("omega", "psi")]
    return [*fields, saved("shifts", np.float64([20, 2])), "nu=0.3", "steps=1"]


# The arguments, the result, and the most bytes that a rank may send, as a multiple of the result's.
SOLVERS = {
    "acoustic_pml": (shot, "u", 2.5),
    "euler": (gas, "q", 4),
    "multigrid": (lambda: [saved("f", noise(513, 513, dtype=np.float64)), "cycles=2"], "u", 0.25),
    "tti": (lambda: survey(90), "traces", 500),
    "vorticity_adi": (vortices, "omega", 6),
}


@pytest.mark.parametrize("name", SOLVERS)
def test_solvers_send_little_more_than_halos(launch, name):
    arguments, result, most = SOLVERS[name]
    words = [solver(launch, name), *arguments()]
    launch.run(None, *words, f"--out={result}=one.npy")
    report = launch.run(2, *words, f"--out={result}=two.npy")
    assert Path("one.npy").read_bytes() == Path("two.npy").read_bytes()
    assert report["message_bytes"] < most * np.load("one.npy").nbytes


def test_over_tcp_on_the_loopback(launch, monkeypatch):
    monkeypatch.setenv("OMPI_MCA_btl", "self,tcp")
    monkeypatch.setenv("OMPI_MCA_btl_tcp_if_include", "lo")
    words = [solver(launch, "acoustic_pml"), *shot()]
    outputs = {"u": "u-out.npy", "traces": "traces.npy"}
    assert outcome(launch, 4, words, outputs) == outcome(launch, None, words, outputs)
    assert "0 refused" in launch(4, "test_mpi_programs", "--grids", 2, 2).stdout


@pytest.mark.parametrize(
    "stored",
    [np.asfortranarray, lambda a: a.astype(">f8"), lambda a: np.asfortranarray(a, np.float16)],
    ids=["Fortran order", "swapped and wider", "both"],
)
def test_stored_forms(launch, stored):
    Path("copy.lk").write_text(COPY)
    array = stored(noise(37, 20, 11))
    done = launch(
        3, "lockstep-mpi", "run", "copy.lk", "--plan=copy", saved("a", array), "--out=result=b.npy"
    )
    np.testing.assert_array_equal(np.load("b.npy"), array.astype(np.float32), strict=True)
    assert done.stderr.count("converted") == (array.itemsize != 4)


@pytest.mark.parametrize("component", ["ompio", "romio321"])
def test_awkward_paths(launch, monkeypatch, component):
    monkeypatch.setenv("OMPI_MCA_io", component)
    folder = Path("ufs:a b", "12:30", "é" * 100, "x" * 200)
    folder.mkdir(parents=True)
    np.save(folder / "u.npy", plate := np.asfortranarray(noise(100, 100)))
    launch.run(2, "examples/heat.lk", f"u={folder}/u.npy", "steps=0", f"--out=u={folder}/u.npy")
    np.testing.assert_array_equal(np.load(folder / "u.npy"), plate)
    assert os.listdir(folder) == ["u.npy"]


@pytest.mark.parametrize("steps", [0, 3])
def test_streams(launch, steps):
    Path("film.lk").write_text(FILM)
    words = ["film.lk", f"steps={steps}", "--repeat=2"]
    outputs = {name: f"{name}.npy" for name in ("frames", "totals", "columns")}
    assert outcome(launch, 3, words, outputs) == outcome(launch, None, words, outputs)


def test_pictures(launch):
    Path("film.lk").write_text(FILM)
    outputs = {name: f"{name}.png" for name in ("u", "columns", "frames")}
    assert outcome(launch, 3, ["film.lk"], outputs) == outcome(launch, None, ["film.lk"], outputs)
    Image.fromarray((255 * noise(90, 80)).astype(np.uint8)).save("plate.png")
    words, outputs = ["examples/heat.lk", "u=plate.png", "steps=9"], {"u": "u.npy"}
    assert outcome(launch, 2, words, outputs) == outcome(launch, None, words, outputs)


@pytest.mark.usefixtures("unsanitized")
def test_no_rank_holds_the_whole_array(launch):
    def peak_bytes(rows):
        words = launch.words(5, "lockstep-mpi", "run", "examples/heat.lk", "steps=2")
        at = words.index("-n") + 2
        words[at:at] = ["time", "-f%M", "-a", f"-opeaks{rows}"]
        launch.finish([*words, saved("u", np.ones((rows, 4096), np.float32)), "--out=u=v.npy"])
        return 1024 * max(map(int, Path(f"peaks{rows}").read_text().split()))

    assert peak_bytes(5000) - peak_bytes(10) < 5000 * 4096 * 4


def test_a_plan_that_cannot_be_split(launch):
    Path("warp.lk").write_text(WARP)
    message = launch.error(3, "warp.lk", "--plan=warp", saved("a", noise(200, 100)))
    assert re.search(r"warp.lk:2:\d+: error: the plan cannot be split.*\n +return a\[i32", message)


def test_a_fault_on_one_rank_leaves_earlier_output(launch):
    Path("film.lk").write_text(FILM)
    Path("frames.npy").write_text("earlier")
    message = launch.error(5, "film.lk", "last=2", "--out=frames=frames.npy", "--out=u=u.npy")
    assert re.search(r"film.lk:4:\d+: error: .*the last row gave way", message)
    assert Path("frames.npy").read_text() == "earlier"
    assert not Path("u.npy").exists()
    assert "kept the first 2 items of frames in frames.partial.npy" in message
    launch.run(None, "film.lk", "steps=2", "--out=frames=two.npy")
    assert Path("frames.partial.npy").read_bytes() == Path("two.npy").read_bytes()


def test_a_write_that_fails_on_one_rank(launch):
    Path("film.lk").write_text(FILM)
    Path("u.npy").write_text("earlier")
    words = launch.words(2, "lockstep-mpi", "run", "film.lk", "h=50000", "steps=1")
    at = words.index("-n") + 2
    words[at:at] = ["prlimit", "--fsize=10000000"]  # past the first rank's rows
    for result in ("u", "frames"):
        done = launch.finish([*words, f"--out={result}=u.npy"], status=1)
        assert done.stderr.count("error: cannot write u.npy") == 1, done.stderr
        assert Path("u.npy").read_text() == "earlier"


def test_a_value_that_only_the_last_rank_reads(launch):
    Path("copy.lk").write_text(COPY)
    array = np.zeros((30, 20, 10))
    array[29, 3, 4] = 0.5
    message = launch.error(3, "copy.lk", "--plan=copy", "-Delement=i32", saved("a", array))
    assert "holds 0.5 at [29, 3, 4]" in message


@pytest.mark.parametrize(
    ("words", "status", "named"),
    [
        ("u=missing.npy", 1, "cannot read missing.npy"),
        ("u=short.npy", 1, "short.npy is truncated"),
        ("u=pipe", 1, "pipe is a pipe"),
        ("u=u.npy --out u=nowhere/u.npy", 1, "cannot write nowhere/u.npy"),
        ("u=u.npy steps=2000000000 --timeout 0.2", 1, "timed out"),
        ("u=u.npy --memory-limit 4K", 1, "memory limit"),
        ("u=u.npy --backend webgpu", 1, "webgpu"),
        ("steps=1", 1, "missing argument"),
        ("--hallo 3", 2, "there is no option --hallo"),
    ],
)
def test_bad_input(launch, words, status, named):
    saved("u", noise(100, 100))
    Path("short.npy").write_bytes(Path("u.npy").read_bytes()[:-1])
    os.mkfifo("pipe")
    assert named in launch.error(2, "examples/heat.lk", *words.split(), status=status)


def test_an_error_as_json(launch):
    done = launch(2, "lockstep-mpi", "run", "missing.lk", "--json", status=1)
    assert "missing.lk" in json.loads(done.stdout)["error"]


def in_shell(launch, ranks, script, *words):
    """The words that start each rank from a script, in which "$0" "$@" is the command."""
    words = launch.words(ranks, "lockstep-mpi", "run", *words)
    at = words.index("-n") + 2
    return [*words[:at], "sh", "-c", script, *words[at:]]


def test_closed_streams_and_a_dangling_link(launch):
    plate = noise(100, 100, dtype=np.float64)  # whose conversion prints a note
    Path("link.npy").symlink_to("v.npy")
    words = ["examples/heat.lk", saved("u", plate), "steps=0", "--out=u=link.npy"]
    launch.finish(in_shell(launch, 2, 'exec "$0" "$@" <&- >&- 2>&-', *words))
    np.testing.assert_array_equal(np.load("v.npy"), plate.astype(np.float32), strict=True)


def test_a_report_that_cannot_be_printed_changes_nothing(launch):
    Path("v.npy").write_text("earlier")
    words = ["examples/gray_scott.lk", "n=100", "steps=1", "--out=v=v.npy", "--out=u=u.npy"]
    done = launch.finish(in_shell(launch, 2, 'exec "$0" "$@" >/dev/full', *words), status=1)
    assert "cannot write standard output" in done.stderr
    assert Path("v.npy").read_text() == "earlier"
    assert not Path("u.npy").exists()


def test_an_output_never_replaces_the_source(launch):
    Path("film.lk").write_text(FILM)
    Path("u.npy").symlink_to("film.lk")
    assert "the source file" in launch.error(2, "film.lk", "--out=u=u.npy", status=2)
    assert Path("film.lk").read_text() == FILM


@pytest.mark.parametrize(
    ("rank", "name"), [(1, "SIGTERM"), (0, "SIGUSR1"), (1, "SIGXCPU"), (1, "SIGABRT")]
)
def test_a_signal_to_one_rank_ends_all(launch, rank, name):
    Path("film.lk").write_text(FILM)
    script = 'ulimit -c 0; echo $$ > "pid$OMPI_COMM_WORLD_RANK"; exec "$0" "$@"'
    words = in_shell(launch, 2, script, "film.lk", "steps=2000000000")
    with subprocess.Popen([*words, "--out=totals=t.npy"], stderr=subprocess.PIPE, text=True) as job:
        while job.poll() is None and not any(
            p.stat().st_size for p in Path().glob(".lockstep-??????")
        ):
            time.sleep(0.02)
        os.kill(int(Path(f"pid{rank}").read_text()), signal.Signals[name])
        said = job.communicate(timeout=300)[1]
    assert said.count("error: the run was cancelled") == (name != "SIGABRT")
    assert job.returncode != 0
    assert not Path("t.npy").exists()
    assert Path("t.partial.npy").exists() == ("kept the first" in said)
