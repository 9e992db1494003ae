"""The check of includes, on small trees with one fault each."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).resolve().parents[2] / "tools" / "includes.py"
TABLE = "| `low/` | a job | |\n| `high/` | a job | low |\n"
TREE = {
    "docs/design.md": TABLE,
    "low/a.h": "",
    "low/b.h": '#include "low/a.h"',
    "high/c.h": '#include <stdio.h>\n#include "low/b.h"',
    "high/c.c": '#include "high/c.h"',
}


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({}, ""),
        ({"low/a.c": "#include <b.h>"}, ""),
        ({"low/d.c": '#include "high/c.h"'}, "low/d.c includes high/c.h"),
        ({"low/d.c": '#include "../high/c.h"'}, "low/d.c includes high/c.h"),
        ({"low/a.c": '#include "low/b.h"'}, "a cycle: low/a.c includes b.h; low/b.h includes a.h"),
        ({"new/e.c": ""}, "new/e.c: its folder has no row"),
        ({"docs/design.md": TABLE + "| `gone/` | a job | |\n"}, "there is no folder gone/"),
        ({"docs/design.md": TABLE.replace("| |", "| high |")}, "the table allows a cycle"),
    ],
)
def test_faults_are_found(tmp_path, change, fault):
    tree = TREE | change
    for name, text in tree.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    sources = [name for name in tree if not name.endswith(".md")]
    command = [sys.executable, CHECK, *sources]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert fault in done.stderr
    assert done.returncode == len(done.stderr.splitlines()) == bool(fault)
