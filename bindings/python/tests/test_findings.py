"""Diagnostics, and the manual's examples."""

import json
import re
import shutil

import lockstep
import numpy as np


def test_explain_takes_shapes(program):
    findings = program.shift.explain((4096, 4096))
    assert "shift" in repr(findings)
    assert "shift" in json.dumps(findings.data)


def test_profile_shows_in_a_notebook(program):
    findings = program.both.profile(np.ones((64, 64), np.float32))
    assert json.loads(findings.trace)
    assert "<svg" in findings.roofline
    assert re.fullmatch(r"(?s)<pre .*shift.*</pre><img .*>", findings._repr_html_())


def test_text_stays_text_in_a_notebook():
    assert "a &lt;b&gt;" in lockstep.Findings(b"a <b>", b"{}", None, None)._repr_html_()


def test_compare(examples):
    program = lockstep.load(examples / "scatter.lk")
    codes = np.arange(1000, dtype=np.int32) % 64
    findings = program.histogram_scatter.compare(program.histogram_gather, codes)
    assert "histogram_gather" in findings.text


def test_listing_and_devices(program, grid):
    assert "shift" in program.shift.listing()
    assert program.shift.run(grid).report.device in lockstep.devices().text


def test_the_manual_runs(examples, tmp_path, monkeypatch):
    page = (examples.parent / "docs" / "python.md").read_text()
    blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert blocks
    shutil.copytree(examples, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    exec("".join(blocks), {})
