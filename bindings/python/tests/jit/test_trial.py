"""NumPy is timed against plans only when they are in doubt, and the faster is kept."""

import pytest
from lockstep._jit.trial import Trial


@pytest.mark.parametrize(
    ("plan", "numpy", "expected"),
    [(1, 9, "pppppp"), (3, 9, "ppnppp"), (3, 4, "ppnnpp"), (3, 2, "ppnnnn")],
)
def test_the_faster_is_kept(plan, numpy, expected):
    trial, runs = Trial(), ""
    for _ in expected:
        runs += "n" if trial.wants_numpy else "p"
        if trial.wants_numpy:
            trial.note_numpy(numpy)
        else:
            trial.note_plans(plan, most=2)
    assert runs == expected
