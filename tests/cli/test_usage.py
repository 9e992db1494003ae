"""Wrong usage, the help, and `check`."""

import re
from pathlib import Path

import pytest
from conftest import ROOT


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("", "expected a command"),
        ("walk heat.lk", "'walk'"),
        ("run", "needs a .lk file"),
        ("run heat.lk plate.npy", "NAME=VALUE"),
        ("run heat.lk u=", "NAME=VALUE"),
        ("run heat.lk --fast", "no option --fast"),
        ("run heat.lk -x", "no option -x"),
        ("run heat.lk --threads", "--threads needs a value"),
        ("run heat.lk --threads 0", "above 0"),
        ("run heat.lk --threads 2x", "'2x'"),
        ("run heat.lk --repeat -1", "above 0"),
        ("run heat.lk --timeout nan", "seconds"),
        ("run heat.lk --backend cuda", "cpu|webgpu|reference|auto"),
        ("run heat.lk --lanes 5", "4|8|16"),
        ("run heat.lk --tile 4x", "shape"),
        ("run heat.lk --range 1:1", "two different numbers"),
        ("run heat.lk --memory-limit 4Q", "512M"),
        ("run heat.lk --no-cache=1", "takes no value"),
        ("run heat.lk -D real", "NAME=VALUE"),
        ("run heat.lk --out u.npy", "NAME=PATH"),
        ("run heat.lk --out u=u.csv", ".npy, .h5, .nc, .png or .apng"),
        ("run heat.lk --fps 61", "from 1 to 60"),
        ("run heat.lk --trace t.json", "run does not take --trace"),
        ("devices steps=1", "devices does not take 'steps=1'"),
        ("check heat.lk --target aarch64-linux-gnu", "needs --print"),
    ],
)
def test_wrong_usage(lockstep, words, named):
    assert named in lockstep.error(*words.split(), status=2)


def test_the_manual_has_every_option(lockstep):
    options = set(re.findall(r"--[a-z-]+", lockstep("--help").stdout))
    assert options == set(re.findall(r"--[a-z][a-z-]+", (ROOT / "docs/command.md").read_text()))


def test_help_for_one_command(lockstep):
    text = lockstep("check", "--help").stdout
    assert "--print" in text
    assert "--out" not in text


def test_version(lockstep):
    version = re.search(r"VERSION (\d+\.\d+\.\d+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert lockstep("--version").stdout == f"lockstep {version}\n"


def test_check_lists_signatures(lockstep):
    text = lockstep("check", "heat.lk").stdout
    assert "plan heat(u: f32[h, w], steps: i32 = 1024, alpha: f32 = 0.2) -> (u: " in text
    kernel, plan = lockstep.json("check", "heat.lk")["plans"]
    assert (kernel["name"], kernel["kind"]) == ("diffuse", "kernel")
    assert plan["parameters"][1] == {"name": "steps", "type": "i32", "rank": 0, "default": 1024}


def test_check_points_at_a_misspelt_name(lockstep):
    Path("bad.lk").write_text(Path("heat.lk").read_text().replace("c + alpha", "c + alpah"))
    cause, line, caret = lockstep.error("check", "bad.lk").splitlines()
    assert cause.startswith("bad.lk:6:16: error: ")
    assert "alpha" in cause
    assert caret.index("^") == line.index("alpah")


@pytest.mark.parametrize(
    ("words", "pattern"),
    [
        ("--print ir", r"diffuse"),
        ("--print llvm --lanes 16", r"<16 x float>"),
        ("--print asm --target x86_64-linux-gnu:haswell --lanes 8", r"vfmadd\w+ps.*ymm"),
        ("--print asm --target aarch64-linux-gnu --lanes 4", r"fmla\s+v\d+\.4s"),
    ],
)
def test_listings(lockstep, words, pattern):
    assert re.search(pattern, lockstep("check", "heat.lk", *words.split()).stdout)


@pytest.mark.parametrize("path", sorted((ROOT / "examples").glob("*.lk")), ids=lambda p: p.name)
def test_every_example_compiles_for_neon(lockstep, path):
    listing = lockstep("check", path, "--print", "asm", "--target", "aarch64-linux-gnu").stdout
    assert re.search(r"\bv\d+\.(4s|2d|16b)", listing)


@pytest.mark.parametrize("target", ["aarch64-linux-gnu", "x86_64-linux-gnu"])
def test_a_kernel_of_doubles_calls_float_routines_on_whole_vectors(lockstep, target):
    Path("mixed.lk").write_text(
        "kernel k(a: f64[n]) -> f64 over (i: n) { return a[i] * f64(tanh(f32(a[i]))); }"
    )
    listing = lockstep("check", "mixed.lk", "--plan=k", "--print=llvm", "--target", target).stdout
    assert set(re.findall(r"call <(\d+) x float> %", listing)) == {"4"}


def test_a_full_standard_output_is_a_fault(lockstep):
    with open("/dev/full", "w") as full:
        assert "standard output" in lockstep.error("check", "heat.lk", stdout=full)
