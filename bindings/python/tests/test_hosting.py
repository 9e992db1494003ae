"""What a program that generates source relies on."""

import pickle

import lockstep
import numpy as np
import pytest


def ramp(constant, **options):
    source = f"kernel ramp(a: f32[n]) -> f32 over (i: n) {{ return a[i] + {constant}; }}"
    return lockstep.compile(source, **options).ramp


def test_small_calls_are_interpreted_unless_compiled():
    assert ramp(901).run([1]).report.executor == "interpreter"
    assert ramp(902, engine=lockstep.Engine(compile_first=True)).run([1]).report.compile_ms > 0
    plan = ramp(903)
    plan.compile((1,))
    value, report = plan.run([1])
    assert (value.tolist(), report.interpreted_steps, report.compile_ms) == ([904], 0, 0)


def test_an_error_has_its_values():
    source = "#at 7 mine.py\nkernel get(a: f32[n]) -> f32 over (i: n) { return a[2 * i]; }"
    with pytest.raises(lockstep.RunError, match=r"^mine\.py:7: error") as caught:
        lockstep.compile(source).get(np.zeros(5, np.float32))
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert (error.file, error.line, error.column) == ("mine.py", 7, None)
        assert (error.fault, error.function, error.cell) == ("index", "get", (3,))
        assert (error.array, error.index, error.shape) == ("a", (6,), (5,))


def test_lines_are_printed_to_python(capsys):
    plan = lockstep.compile('plan count(n: i32) -> n { for t in 0..n { print "step", t; } }').count
    lines = []
    plan(2, on_print=lines.append)
    plan(1)
    assert (lines, capsys.readouterr().err) == (["step 0", "step 1"], "step 0\n")
    with pytest.raises(ZeroDivisionError):
        plan(1, on_print=lambda line: 1 / 0)


def test_imports_come_from_files_only_for_a_file(tmp_path, monkeypatch):
    source = 'import "parts/k.lk"; plan get() -> k { let k = K; }'
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/k.lk").write_text("const K = 3;")
    (tmp_path / "main.lk").write_text(source)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(lockstep.CompileError, match=r"parts/k\.lk"):
        lockstep.compile(source)
    assert lockstep.compile(source, imports={"parts/k.lk": "const K = 4;"}).get() == 4
    pickled = pickle.dumps(lockstep.load(tmp_path / "main.lk"))
    (tmp_path / "parts/k.lk").unlink()
    assert pickle.loads(pickled).get() == 3
