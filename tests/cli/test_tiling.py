"""That loops are really tiled, as the report says, and keep their bits."""

import re
from pathlib import Path

import numpy as np
import pytest

PROGRAM = str(Path(__file__).with_name("tiling.lk"))
UNTILED = ("--no-time-tiling", "--no-fusion")


@pytest.mark.parametrize(
    ("plan", "chain"),
    [
        ("one_axis", "smooth: .* time-tiled"),
        ("torus", "relax: .* time-tiled"),
        ("red_black", "colour: .* time-tiled"),
        ("leapfrog", "advance: .* time-tiled"),
        ("three_axes", "seep: .* time-tiled"),
        ("converging", r"relax( \+ measure)?: .* time-tiled"),
        ("sparse", r"relax \+ inject \+ listen: .* time-tiled"),
        ("pipeline", r"plate \+ relax \+ threshold: 3 calls fused"),
    ],
)
def test_a_tiled_loop_keeps_its_bits(lockstep, plan, chain):
    run = ("run", PROGRAM, "--plan", plan)
    tiled = lockstep.json(*run, "--tile-depth=4", "--tile=9x24", "--out", "u=tiled.npy")
    plain = lockstep.json(*run, *UNTILED, "--out", "u=plain.npy")
    assert re.search(chain, tiled["schedule"])
    assert "time-tiled" not in plain["schedule"]
    assert np.load("tiled.npy").tobytes() == np.load("plain.npy").tobytes()


@pytest.mark.parametrize(
    ("plan", "n"),
    [("one_axis", 2**30), ("torus", 30000), ("leapfrog", 30000), ("three_axes", 700)],
)
def test_a_grid_beyond_the_caches_is_tiled_unasked(lockstep, plan, n):
    assert "time-tiled" in lockstep("explain", PROGRAM, "--plan", plan, f"n={n}").stdout


def test_the_report_says_why_a_loop_was_not_tiled(lockstep):
    schedule = lockstep.json("run", PROGRAM, "--plan", "turning")["schedule"]
    assert "not tiled: a cell's own index does not bound its reads of 'u'" in schedule


@pytest.mark.parametrize(("plan", "waits"), [("two_domains", False), ("rescaling", True)])
def test_the_report_blames_a_wait_only_if_there_is_one(lockstep, plan, waits):
    schedule = lockstep.json("run", PROGRAM, "--plan", plan)["schedule"]
    assert "not tiled" in schedule
    assert ("the plan needs a result" in schedule) == waits


def test_a_source_inside_the_grid_does_not_shrink_the_interior(lockstep):
    listing = lockstep("check", PROGRAM, "--plan", "advance", "--print", "ir").stdout
    interior = listing.split("in the interior")[1].split("\n; ")[0]
    assert len(re.findall(r"= eq %\d+, 40", interior)) == 2


@pytest.mark.parametrize(
    ("kernel", "phrase"),
    [("advect", "reused"), ("spread", "reused"), ("separate", "reused"), ("flip", "one colour")],
)
def test_cells_share_work(lockstep, kernel, phrase):
    program = str(Path(__file__).parents[1] / "conformance" / "neighbours.lk")
    assert phrase in lockstep("check", program, "--plan", kernel, "--print", "ir").stdout


def test_a_pointwise_update_needs_one_array(lockstep):
    run = ("run", PROGRAM, "--plan", "pointwise", *UNTILED)
    array = 4 * 1000 * 1000
    assert lockstep.json(*run)["peak_bytes"] < 1.1 * array
    assert lockstep.json(*run, "--no-in-place")["peak_bytes"] >= 2 * array
