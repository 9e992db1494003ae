"""The diagnostics' advice, tested by making the change and counting again."""

import re
from pathlib import Path

import numpy as np
import pytest

RANDOM = np.random.default_rng(1)
ONCE = ("--repeat", "1")


def write(source):
    Path("own.lk").write_text(source)
    return "own.lk"


def save(**arrays):
    for name, array in arrays.items():
        np.save(f"{name}.npy", array)
    return [f"{name}={name}.npy" for name in arrays]


def kinds(report):
    return [bottleneck["kind"] for bottleneck in report["bottlenecks"]]


SCANS = {
    "plane": "(y: g, x: g + 3) { var s: f32 = 0; for i in 0..n {"
    " if cx[i] == x && cy[i] == y { s += w[i]; } } return s; }",
    "guarded": "(y: g, x: g) { var s: f32 = 0; for i in 0..n {"
    " if w[i] > 0.5 { if cy[i] == y && x == cx[i] / 2 { s += 2 * w[i] + 1; } } } return s; }",
    "batched": "(row: 3, x: g) { var s: f32 = 0; for i in 0..n {"
    " s += cx[i] == x && cy[i] != 4 ? w[i] : 0; } return s; }",
}


@pytest.mark.parametrize("body", SCANS.values(), ids=SCANS)
def test_the_direct_form_of_a_scan_gives_its_results(lockstep, body):
    scan = f"kernel scan_all(cx: i32[n], cy: i32[n], w: f32[n], g: i32) -> f32 over {body}\n"
    cx, cy = RANDOM.integers(-2, 24, (2, 3000), np.int32)
    values = (*save(cx=cx, cy=cy, w=RANDOM.random(3000, np.float32)), "g=20")
    (kernel,) = lockstep.json("explain", write(scan), "--plan", "scan_all", *values)["kernels"]
    source = write(scan + kernel["direct_form"])
    report = lockstep.json("compare", source, "scan_all", "direct", *values, *ONCE)
    rewritten, direct = (plan["reads"] for plan in report["plans"])
    assert report["agree"]
    assert rewritten < 3 * direct


DEPOSIT = """kernel deposit(at: i32[n], bins: i32) -> (total: sum f32[bins]) over (i: n) {
    emit 1 to total[at[i]];
    if i % 2 == 0 { emit 1 to total[0]; }
}"""


def test_sorting_by_cell_removes_the_misses(lockstep):
    at = RANDOM.integers(0, 1 << 22, 1 << 21, np.int32)
    words = (write(DEPOSIT), "--plan", "deposit", f"bins={1 << 22}", *save(at=at), *ONCE)
    np.save("sorted.npy", np.sort(at))
    worst = lockstep.json("explain", *words)["bottlenecks"][0]
    assert (worst["kind"], worst["line"]) == ("gathers", 2)
    assert "sort by cell" in worst["advice"]
    assert worst["predicted_gain"] > 1.3

    words = (words[0], *words[2:])
    report = lockstep.json("compare", *words, "--versus", "at=sorted.npy", "--threads", "1")
    before, after = report["plans"]
    assert report["same_bits"]
    assert before["cache_misses"] > len(at) / 2 > 20 * after["cache_misses"]
    (collector,) = before["collectors"]
    anywhere, crowded = collector["lines"]
    assert (anywhere["line"], anywhere["writes"]) == (2, len(at))
    assert (crowded["line"], crowded["writes"]) == (3, len(at) / 2)
    assert crowded["collisions"] > 0.8 * crowded["writes"] > 100 * anywhere["collisions"]
    assert 0 < collector["merging_ms"] < before["run_ms"]


RAYS = """kernel rays(starts: i32[rows], depth: f32[m]) -> f32 over (r: rows - 1) {
    var light: f32 = 1;
    for k in starts[r]..starts[r + 1] { light = 1 + sin(light) * exp(-depth[k]); }
    return light;
}"""


def test_sorting_by_degree_fills_the_lanes(lockstep):
    lengths = np.minimum(RANDOM.zipf(1.7, 20000), 100)
    reports = []
    for rows in (lengths, np.sort(lengths)):
        starts = np.cumsum([0, *rows], dtype=np.int32)
        values = save(starts=starts, depth=np.ones(starts[-1], np.float32))
        reports.append(lockstep.json("profile", write(RAYS), "--plan", "rays", *values, *ONCE))
    before, after = reports
    assert kinds(before)[0] == "ragged-rows"
    assert "sort by degree" in before["bottlenecks"][0]["advice"]
    assert "ragged-rows" not in kinds(after)
    assert after["kernels"][0]["lane_occupancy"] > 2 * before["kernels"][0]["lane_occupancy"]


CLOUDS = """kernel cloud(px: f32[n], py: f32[n], g: i32) -> f32 over (y: g, x: g) {
    var rho: f32 = 0;
    for i in 0..n { rho += max(1 - abs(px[i] - f32(x)), 0) * max(1 - abs(py[i] - f32(y)), 0); }
    return rho;
}
kernel turn(a: f32[g, g]) -> f32 over (y: g, x: g) { return a[x, y]; }
plan both(px: f32[n], py: f32[n]) -> rho { let rho = turn(cloud(px, py, 1024)); }"""


def test_a_cell_that_scans_every_particle_is_told_to_push(lockstep):
    report = lockstep.json("explain", write(CLOUDS), "px=100000", "py=100000")
    assert kinds(report) == ["rereads"]
    assert re.match(
        r"'cloud' \(own.lk:3\) goes through all of 'px'.* 1.05 million", report["finding"]
    )
    assert "push instead of pull" in report["bottlenecks"][0]["advice"]


def test_the_costliest_kernel_leads_though_another_has_a_pattern(lockstep):
    source = write("""kernel before(a: f32[n]) -> f32 over (i: n) {
        var s: f32 = 0;
        for k in 0..i { s += a[k]; }
        return s;
    }
    kernel spin(a: f32[n]) -> f32 over (i: n) {
        var s = a[i];
        for k in 0..300 { s = sin(s); }
        return s;
    }
    plan both(a: f32[n]) -> b { let b = spin(before(a)); }""")
    finding = lockstep.json("explain", source, "a=100000")["finding"]
    assert finding.startswith("'spin' (own.lk:6) takes")
    assert "arithmetic" in finding


def test_one_plan_may_differ_from_itself(lockstep):
    source = write("""const GAIN = 2;
    kernel ramp(n: i32) -> i32 over (i: n) { return GAIN * i; }
    plan ramps(n: i32) -> a { let a = ramp(n); }""")
    words = ("compare", source, "n=50", *ONCE, "--versus")
    assert lockstep.json(*words, "--lanes", "4")["same_bits"]
    assert [plan["writes"] for plan in lockstep.json(*words, "n=70")["plans"]] == [50, 70]
    assert "a[1] is 2 in Run 1 and 3 in Run 2" in lockstep(*words, "-D", "GAIN=3").stdout
    assert "n is given twice" in lockstep.error(*words, "n=1", "n=2")
    assert "two plans" in lockstep.error("compare", source, "n=50", status=2)
