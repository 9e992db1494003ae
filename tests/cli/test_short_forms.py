"""What the diagnostics say of sweeps, slices and array functions, which the user did not lower."""

import re
from pathlib import Path

import numpy as np
import pytest

SOURCE = Path(__file__).with_name("short_forms.lk")
LINES = SOURCE.read_text().splitlines()
PLANS = re.findall(r"^plan (\w+)", SOURCE.read_text(), re.MULTILINE)
# Words for what the checker makes of those forms.
LOWERED = re.compile(r"emit|scatter|<sort>|\bblock\b|\bchunk\b|row-per-lane|stride of 2\b")


def explain(lockstep, plan):
    return lockstep.json("explain", SOURCE, "--plan", plan, "u=1000x1000")


@pytest.mark.parametrize("plan", PLANS)
def test_each_form_is_explained_in_the_sources_terms(lockstep, plan):
    text = lockstep("explain", SOURCE, "--plan", plan, "u=1000x1000").stdout
    assert "short_forms.lk:" in text
    assert not LOWERED.search(text), text


@pytest.mark.parametrize(
    ("plan", "cells", "words"),
    [
        ("lines", 10 * 1000**2, "It sweeps along x. Lanes and threads go across y."),
        (
            "diagonals",
            10 * 998**2,
            "It sweeps along y and x. Lanes and threads go along diagonals.",
        ),
        ("serial", 1000, "It is a sweep, whose cells run one at a time."),
    ],
)
def test_a_sweep_has_its_own_cells_and_order(lockstep, plan, cells, words):
    (kernel,) = explain(lockstep, plan)["kernels"]
    assert kernel["sweep"] == words
    assert kernel["cells"] == pytest.approx(cells, rel=0.05)
    (write,) = [access for access in kernel["accesses"] if access["access"] == "write"]
    assert write["per_cell"] == pytest.approx(1)


@pytest.mark.parametrize("plan", ["arrays", "sorting"])
def test_array_functions_are_named_at_their_lines(lockstep, plan):
    report = explain(lockstep, plan)
    helpers = {"expression", "slice", "transpose", "reshape"}
    kernels = [kernel for kernel in report["kernels"] if kernel["name"] not in helpers]
    for kernel in kernels:
        assert kernel["name"].split("_")[0] in LINES[kernel["line"] - 1]
    wanted = {"arrays": {"sum", "argmax", "dot", "product"}, "sorting": {"sort_runs"}}
    assert wanted[plan] <= {kernel["name"] for kernel in kernels}
    assert not report["unread_results"]


def test_a_profile_counts_a_sweeps_cells(lockstep):
    np.save("u.npy", np.ones((40, 50)))
    report = lockstep.json("profile", SOURCE, "--plan", "lines", "u=u.npy", "--repeat", "1")
    assert [kernel["cells"] for kernel in report["kernels"]] == [10 * 40 * 50]
