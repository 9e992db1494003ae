"""The examples in the README and the manual run, and are compiled."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[4]


@pytest.mark.parametrize(("page", "count"), [("README.md", 1), ("docs/numpy.md", None)])
def test_the_examples_run(page, count, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    (tmp_path / "solver.py").write_text("".join(blocks[:count]))
    report = runpy.run_path(tmp_path / "solver.py")["jacobi"].report
    assert [each.is_compiled for each in report.stretches] == [True]
