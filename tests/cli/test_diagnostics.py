"""`explain`, `profile` and `compare`, mostly on the kernels of tests/diagnose."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

SPELLINGS = Path(__file__).resolve().parents[1] / "diagnose"
KERNELS = [
    pytest.param(path, name, parameters, id=name)
    for path in sorted(SPELLINGS.glob("*.lk"))
    for name, parameters in re.findall(r"^kernel (\w+)\((.*?)\) ->", path.read_text(), re.M | re.S)
]
HISTOGRAMS = ("scatter.lk", "histogram_scatter", "histogram_gather", "codes=codes.npy")


def write(source):
    Path("own.lk").write_text(source)
    return "own.lk"


def by_name(report):
    return {kernel["name"]: kernel for kernel in report["kernels"]}


@pytest.fixture
def codes(lockstep):
    np.save("codes.npy", np.random.default_rng(1).integers(0, 64, 50000, np.int32))


def shapes_for(parameters):
    for name, axes, default in re.findall(r"(\w+): \w+(?:\[(.*?)\])?( =)?", parameters):
        extents = [axis if axis.isdigit() else "1200" for axis in axes.split(", ")]
        if not default:
            yield f"{name}={'x'.join(extents)}"


@pytest.mark.parametrize(("path", "name", "parameters"), KERNELS)
def test_patterns_are_found_however_they_are_spelt(lockstep, path, name, parameters):
    report = lockstep.json("explain", path, "--plan", name, *shapes_for(parameters))
    (kernel,) = report["kernels"]
    is_innocent = path.stem == "innocent"
    assert kernel["pattern"] == (None if is_innocent else path.stem.replace("_", "-"))
    assert bool(kernel["rewrite"]) == (not is_innocent and not name.startswith("kept"))


def test_accesses_are_classed_as_compiled(lockstep):
    source = write("""kernel mix(a: f32[h, w], at: i32[w]) -> f32 over (y: h, x: w) {
        let same = a[y, 0];
        let next = a[y, (x + 1) % w];
        let across = a[x, y];
        return same + next + across + a[y, at[x]];
    }""")
    (kernel,) = lockstep.json("explain", source, "--plan", "mix", "a=300x300", "at=300")["kernels"]
    reads = [access for access in kernel["accesses"] if access["access"] == "read"]
    assert [(read["line"], read["class"], read.get("step")) for read in reads] == [
        (2, "uniform", None),
        (3, "contiguous", None),
        (4, "strided", 300),
        (5, "contiguous", None),
        (5, "gather", None),
    ]
    assert kernel["read_amplification"] == pytest.approx(5 * 300**2 / (300**2 + 300))
    assert kernel["operations_per_cell"] == 3


def test_the_main_finding_comes_first_and_all_fits_a_screen(lockstep):
    words = ("explain", "scatter.lk", "--plan", "histogram_gather", "codes=1000000", "bins=256")
    text = lockstep(*words).stdout
    assert text.startswith("'count_by_scanning' (scatter.lk:10) scans 'codes' once for each of 256")
    assert "rewritten as one scatter pass" in text
    assert len(text.splitlines()) <= 24
    assert max(map(len, text.splitlines())) <= 100
    assert "rewrites are switched off" in lockstep(*words, "--no-rewrites").stdout


def test_a_plan_too_large_to_run_is_explained(lockstep):
    report = lockstep.json("explain", "heat.lk", "u=200000x200000", "steps=1000")
    assert report["steps"] == 1000
    assert report["peak_bytes"] >= 2 * 4 * 200000**2
    assert "time-tiled" in report["schedule"]
    assert by_name(report)["diffuse"]["bytes_per_cell"] == 8


def test_unread_results_are_named(lockstep):
    source = write("""kernel both(a: f32[n]) -> (f32, f32) over (i: n) { return (a[i], -a[i]); }
        plan half(a: f32[n]) -> b { let (b, _) = both(a); }""")
    report = lockstep.json("explain", source, "a=100")
    assert report["unread_results"] == [{"kernel": "both", "result": "result1"}]


def test_plans_that_the_data_steers_are_explained(lockstep):
    report = lockstep.json("explain", "scatter.lk", "v=65536")
    assert by_name(report)["keep_by_searching"]["cells"] == 32768
    assert "half" in report["caveat"]
    assert lockstep.json("explain", "poisson.lk", "q=64x64")["kernels"]
    source = write("""kernel same(a: f32[n]) -> f32 over (i: n) { return a[i]; }
        plan forever(a: f32[n]) -> a { while sum(a) >= 0 { a = same(a); } }""")
    assert "goes on" in lockstep.json("explain", source, "a=10")["caveat"]


def test_a_wrong_shape_is_an_error(lockstep):
    words = (
        "explain",
        "scatter.lk",
        "--plan",
        "keep_by_searching",
        "v=5",
        "kept_so_far=6",
        "total=1",
    )
    assert "mismatched extents" in lockstep.error(*words)
    assert "cpu backend" in lockstep.error("explain", "heat.lk", "u=9x9", "--backend", "reference")


FIXED_TRIPS = """
kernel edges(a: f32[h, w]) -> f32 over (y: h, x: w) {
    if y == 0 || x == 0 || x >= w - 2 { return a[y, x]; }
    return a[y - 1, x] + a[y, x - 1] + a[y, x + 2];
}
kernel colours(a: f32[h, w] clamp) -> f32 over (y: h, x: w) {
    return (x + y) % 3 == 0 ? a[y, x] : a[y, x - 1] + a[y, x + 1];
}
kernel triangle(a: f32[h, w]) -> f32 over (y: h, x: w) {
    var s = 0.0;
    for j in y..h by 2 { for k in 0..x { s += a[j, k]; } }
    return s;
}
kernel doubling(a: f32[h, w]) -> f32 over (y: h, x: w) {
    var (s, gap) = (0.0, 1);
    while gap <= x { s += a[y, x - gap]; gap *= 2; }
    return s;
}
kernel leaving(a: f32[h, w]) -> f32 over (y: h, x: w) {
    var s = 0.0;
    for k in 0..w { if k * k > x + y { break; } s += a[y, k] * a[y, x]; }
    return s;
}
plan all(a: f32[h, w]) -> a {
    for t in 0..3 { a = leaving(doubling(triangle(colours(edges(a))))); }
}
"""


def test_static_counts_equal_instrumented_ones(lockstep, plate):
    words = (write(FIXED_TRIPS), "a=plate.npy", "--no-rewrites")
    static = by_name(lockstep.json("explain", *words))
    counted = by_name(lockstep.json("profile", *words, "--repeat", "1"))
    assert len(static) == 5
    for name, kernel in static.items():
        assert not kernel["estimated"], name
        assert kernel["reads"] == counted[name]["reads"], name
    assert static["edges"]["reads"] == 3 * (37 * 53 + 2 * 36 * 50)


def test_a_profile_counts_lanes_and_lines(lockstep):
    source = write("""kernel far(a: f32[n]) -> f32 over (i: n / 64) { return a[64 * i]; }
        kernel one_in_four(a: f32[n]) -> f32 over (i: n) {
            var s = a[i];
            if i % 4 == 0 { for k in 0..500 { s = s * s + 0.1; } }
            return s;
        }
        plan both() -> b { let b = one_in_four(far(zeros(f32, 1 << 20))); }""")
    report = lockstep.json(
        "profile", source, "--lanes", "8", "--trace", "t.json", "--roofline", "r.svg"
    )
    kernels = by_name(report)
    assert kernels["far"]["lines_per_gather"] == 8
    assert kernels["far"]["lane_occupancy"] == 1
    assert kernels["one_in_four"]["lane_occupancy"] == pytest.approx(0.25, abs=0.01)
    times = sum(kernel["time_ms"] for kernel in kernels.values()) + report["between_passes_ms"]
    assert times == pytest.approx(report["run_ms"])
    assert all(0 <= kernel["waiting_ms"] <= kernel["time_ms"] for kernel in kernels.values())
    events = json.loads(Path("t.json").read_text())["traceEvents"]
    assert {event["name"] for event in events if event["ph"] == "X"} == set(kernels)
    assert "one_in_four" in ElementTree.parse("r.svg").getroot().itertext()


COLOURS = """kernel blur(a: f32[h, w, 3] clamp) -> f32 over (y: h, x: w, c: 3) {
    return a[y, x - 1, c] + a[y, x + 1, c];
}
plan blurred(a: f32[h, w, 3], steps: i32) -> a { for t in 0..steps { a = blur(a); } }"""
SHELL = """kernel damp(a: f32[h, w]) -> f32 over (y: h, x: w) {
    let v = a[y, x];
    if x < 40 || x >= w - 40 { return 0.5 * v; }
    return v + a[y, x - 40] + a[y, x + 40];
}
plan damped(a: f32[h, w]) -> a { for t in 0..50 { a = damp(a); } }"""
LOOKUP = """kernel look(a: f32[n], at: i32[n]) -> f32 over (i: n) {
    let k = at[i];
    return a[k];
}
plan looked(a: f32[n], at: i32[n]) -> b { let b = look(a, at); }"""
SHUFFLES = """kernel shuffle(a: f32[h, w]) -> f32 over (y: h, x: w) { return a[7 * y % h, x]; }
plan shuffled(a: f32[h, w]) -> a {
    for t in 0..20 { a = shuffle(a); }
}"""
NORMS = """kernel scale(a: f32[h, w], gain: f32) -> f32 over (y: h, x: w) { return gain * a[y, x]; }
plan normalised(a: f32[h, w]) -> a {
    for t in 0..20 {
        let top = max(a);
        a = scale(a, 1 / top);
    }
}"""
PICTURE = ("a=1000x1000x3", "steps=100")


@pytest.mark.parametrize(
    ("source", "words", "kind", "line", "phrase"),
    [
        (COLOURS, (*PICTURE, "--no-unroll"), "empty-lanes", 1, "last axis, c, has 3 cells"),
        (COLOURS, (*PICTURE, "--no-layout"), "gathers", 2, "reads 'a' with a stride of 3"),
        (SHELL, ("a=1024x200",), "masked-cells", 3, "runs 32% of its cells"),
        (LOOKUP, ("a=1000000", "at=1000000"), "gathers", 3, "gathers from 'a'"),
        (SHUFFLES, ("a=16384x16384",), "end-of-group", 3, "its reads of 'a'"),
        (NORMS, ("a=16384x16384",), "wait", 4, "the plan waits"),
    ],
    ids=["lanes", "strides", "masks", "gathers", "groups", "waits"],
)
def test_the_worst_bottleneck_comes_first(lockstep, source, words, kind, line, phrase):
    report = lockstep.json("explain", write(source), *words, "--lanes", "8")
    worst = report["bottlenecks"][0]
    assert (worst["kind"], worst["line"]) == (kind, line)
    assert report["finding"] == worst["finding"]
    assert f"(own.lk:{line})" in worst["finding"]
    assert phrase in worst["finding"]


def test_a_tall_shuffle_is_planned_in_linear_time(lockstep):
    report = lockstep.json("explain", write(SHUFFLES), "a=2000000x256")
    assert "end-of-group" in [bottleneck["kind"] for bottleneck in report["bottlenecks"]]


def test_plans_that_tile_well_have_no_bottleneck(lockstep):
    assert lockstep.json("explain", "heat.lk", "u=8192x8192", "steps=2000")["bottlenecks"] == []
    assert lockstep.json("explain", write(NORMS), "a=16x16")["bottlenecks"] == []


def test_components_in_planes_are_not_strided(lockstep):
    source = write("""kernel turn(f: f32[h, w, 9]) -> f32[9] over (y: h, x: w) {
        var out: f32[9];
        for q in 0..9 { out[q] = f[y, x, q] + f[y, x, 8 - q]; }
        return out;
    }
    plan turned(f: f32[h, w, 9]) -> f { for t in 0..100 { f = turn(f); } }""")
    for words, kind in (((), "contiguous"), (("--no-layout",), "strided")):
        (kernel,) = lockstep.json("explain", source, "f=1024x1024x9", *words)["kernels"]
        assert {access["class"] for access in kernel["accesses"]} == {kind}
        assert words or kernel["pattern"] is None


def test_a_profile_judges_what_ran(lockstep):
    np.save("a.npy", np.zeros((256, 1024, 3), np.float32))
    words = ("profile", write(COLOURS), "a=a.npy", "steps=40", "--lanes", "8", "--repeat", "1")
    (kernel,) = lockstep.json(*words)["kernels"]
    assert (kernel["name"], kernel["calls"], kernel["cells"]) == ("blur", 40, 40 * 256 * 1024 * 3)
    assert kernel["lane_occupancy"] == pytest.approx(1)
    assert kernel["lines_per_gather"] is None
    report = lockstep.json(*words, "--no-unroll")
    assert report["kernels"][0]["lane_occupancy"] == pytest.approx(3 / 8)
    assert report["bottlenecks"][0]["kind"] == "empty-lanes"
    assert "own.lk:1 it leaves" in report["finding"]


def test_merged_kernels_keep_their_own_accounts(lockstep):
    source = write("""kernel twice(a: f32[n]) -> f32 over (i: n) { return 2 * a[i]; }
    kernel less(a: f32[n]) -> f32 over (i: n) { return a[i] - 1; }
    kernel back(a: f32[n]) -> f32 over (i: n - 8) { return a[n - 1 - i]; }
    plan all(a: f32[n]) -> (a, c) {
        var c = back(a);
        for t in 0..100 { let b = twice(a); c = back(a); a = less(b); }
    }""")
    np.save("a.npy", np.zeros(1 << 20, np.float32))
    kernels = by_name(lockstep.json("explain", source, "a=a.npy"))
    assert [access["in_registers"] for access in kernels["less"]["accesses"]] == [True, False]
    report = lockstep.json("profile", source, "a=a.npy", "--repeat", "1")
    kernels = by_name(report)
    assert [kernels[name]["calls"] for name in ("twice", "less", "back")] == [100, 100, 101]
    assert kernels["twice"]["time_ms"] == pytest.approx(kernels["less"]["time_ms"], rel=0.5)
    assert kernels["less"]["time_ms"] > 0
    assert sum(kernel["share"] for kernel in kernels.values()) <= 1 + 1e-9


def test_a_failed_profile_writes_nothing(lockstep, codes):
    words = ("profile", "scatter.lk", "--plan", "histogram_scatter", "codes=codes.npy", "bins=9")
    assert "outside 'count'" in lockstep.error(*words, "--trace", "t.json")
    assert not Path("t.json").exists()


def test_compare_splits_the_ratio(lockstep, codes):
    report = lockstep.json("compare", *HISTOGRAMS, "bins=2048", "--no-rewrites", "--repeat", "3")
    assert [plan["reads"] for plan in report["plans"]] == [50000, 2048 * 50000]
    assert report["same_bits"]
    assert report["read_ratio"] * report["read_cost_ratio"] == pytest.approx(report["time_ratio"])
    assert lockstep.json("compare", *HISTOGRAMS, "--repeat", "1")["read_ratio"] == 1


def test_compare_refuses_plans_that_disagree(lockstep, plate):
    source = write("""kernel scale(a: f32[h, w], gain: f32) -> f32 over (y: h, x: w) {
            return y == 2 && x > 4 ? a[y, x] * gain : a[y, x];
        }
        plan plain(a: f32[h, w]) -> b { let b = a; }
        plan scaled(a: f32[h, w], gain: f32) -> c { let c = scale(a, gain); }
        plan shorter(a: f32[h, w]) -> b { let b = a[0]; }""")
    words = ("compare", source, "plain", "scaled", "a=plate.npy", "--repeat", "1")
    assert "the plans disagree: b[2, 5] is" in lockstep.error(*words, "gain=2")
    assert not lockstep.json(*words, "gain=1.000001")["same_bits"]
    assert "[53] in 'shorter'" in lockstep.error(
        "compare", source, "plain", "shorter", "a=plate.npy"
    )
