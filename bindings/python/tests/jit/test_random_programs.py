"""Random NumPy programs give what NumPy gives. LOCKSTEP_SEEDS=FIRST:END tries others."""

import os
import runpy

import pytest
from agreement import check
from generator import arguments_for, module_for

SEEDS = range(*map(int, os.environ.get("LOCKSTEP_SEEDS", "0:120").split(":")))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_program_agrees_with_numpy(seed, tmp_path):
    path = tmp_path / "program.py"
    path.write_text(module_for([seed]))
    print(path.read_text())
    function = runpy.run_path(path)[f"program_{seed}"]
    backend = "cpu" if seed % 20 == 0 else "reference"
    check(function, lambda: arguments_for(seed), calls=2, warns=seed % 3 == 1, backend=backend)
