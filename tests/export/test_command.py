"""What `lockstep export` writes, and what it refuses."""

import json
import resource
import shutil
from pathlib import Path

import pytest
from exporting import BUILD, HEAT, lockstep, run

TINY = "plan twice(x: i32) -> y { let y = 2 * x; }\n"


def files():
    return sorted(str(path) for path in Path().rglob("*"))


@pytest.fixture
def tiny():
    Path("tiny.lk").write_text(TINY)
    return "tiny.lk"


def test_it_makes_the_folder_and_lists_the_files(tiny):
    listed = json.loads(lockstep("export", tiny, "--into", "a/b", "--json").stdout)
    assert listed == {"files": ["a/b/tiny.h", "a/b/libtiny.a"]}
    assert files() == ["a", "a/b", "a/b/libtiny.a", "a/b/tiny.h", "tiny.lk"]


def test_an_export_can_be_repeated_exactly(exported):
    lockstep("export", HEAT, "--into", ".")
    assert Path("libheat.a").read_bytes() == (exported(HEAT).folder / "libheat.a").read_bytes()


def test_any_file_name_gives_valid_c():
    Path("odd*").mkdir()
    Path('odd*/2d "heat".lk').write_text(TINY + '// "\\ é')
    lockstep("export", 'odd*/2d "heat".lk', "--into", ".")
    Path("main.c").write_text(
        "int main(void) { int32_t y = 0; return lk_2d__heat__twice(4, &y, 0) + y; }"
    )
    shutil.copy('2d "heat".h', "own.h")
    run("cc", "-Wall", "-Werror", "-include", "own.h", "main.c", 'lib2d "heat".a', "-lm")
    run("./a.out", status=8)


@pytest.mark.parametrize(
    ("words", "status", "named"),
    [
        ("", 2, "--into DIR"),
        ("--into new --lanes 4", 2, "export does not take --lanes"),
        ("--into new --plan twice", 2, "every plan is exported"),
        ("--into new --target riscv64", 2, "unknown target 'riscv64'; the targets are x86_64"),
        ("--into new z=3", 1, "no parameter called 'z'"),
        ("--into tiny.lk", 1, "tiny.lk: it is not a folder"),
        ("--into tiny.lk/new", 1, "cannot write into tiny.lk/new"),
    ],
)
def test_a_refusal_leaves_nothing(tiny, words, status, named):
    assert named in lockstep("export", tiny, *words.split(), status=status).stderr
    assert files() == [tiny]


@pytest.mark.parametrize(
    ("source", "named"),
    [
        ("", "no plan or kernel"),
        ("plan broken(", "bad.lk:1:"),
        (TINY.replace("twice", "release"), "'release' needs another name"),
    ],
)
def test_a_bad_program_leaves_nothing(source, named):
    Path("bad.lk").write_text(source)
    assert named in lockstep("export", "bad.lk", "--into", "new", status=1).stderr
    assert files() == ["bad.lk"]


def test_the_source_is_never_replaced():
    Path("tiny.h").write_text(TINY)
    assert "is the source" in lockstep("export", "tiny.h", "--into", ".", status=1).stderr
    assert Path("tiny.h").read_text() == TINY


def test_a_failed_write_keeps_the_earlier_files(tiny):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    Path("tiny.h").write_text("earlier")
    for folder in (".", "new/inner"):
        done = lockstep("export", tiny, "--into", folder, status=1, preexec_fn=limit_files)
        assert "libtiny.a: File too large" in done.stderr
        assert files() == ["tiny.h", tiny]
    assert Path("tiny.h").read_text() == "earlier"


def test_an_installed_lockstep_exports_or_says_what_it_lacks(tiny):
    run("cmake", "--install", BUILD, "--prefix", "prefix")
    Path("prefix").rename("moved")
    run("moved/bin/lockstep", "export", tiny, "--into", "out")
    shutil.rmtree(next(Path("moved").rglob("lockstep-executors")))
    words = ("export", tiny, "--into", "out", "--target", "aarch64-linux-gnu")
    assert "gcc-aarch64-linux-gnu" in run("moved/bin/lockstep", *words, status=1).stderr
