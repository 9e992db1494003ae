"""Exported WebAssembly, under Node.js and in a browser."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from browser import Browser
from exporting import (
    ASSORTED,
    BUILD,
    BUILT_INS,
    HEAT,
    HERE,
    ROOT,
    lockstep,
    math_arguments,
    noise,
    run,
)

WASM = ("--target=wasm32", "--math=strict")
EXAMPLES = ROOT / "examples/export"
CONFORMANCE = [*ROOT.glob("tests/conformance/*.lk"), *ROOT.glob("tests/errors/run_*.lk")]
ALWAYS = ("reductions", "sweeps")
SHARES = min(len(os.sched_getaffinity(0)), 2)


def replay(export, cases, *options):
    """Returns the reports."""
    module = export.folder / f"{export.name}.mjs"
    done = run("node", HERE / "replay.mjs", module, *options, input=cases)
    return [json.loads(line) for line in done.stdout.splitlines()]


def case(export, plan, **arguments):
    """As print_cases.c would write it, with the JIT's results."""

    def view(port, value):
        array = np.asarray(value, {"i32": np.int32, "f64": np.float64}.get(port["type"]))
        kind = port["type"].partition("[")[0]
        return {"type": kind, "shape": array.shape, "hex": array.tobytes().hex()}

    def views(side, values):
        ports = [port for port in export.plans[plan][side] if port["name"] in values]
        return {port["name"]: view(port, values[port["name"]]) for port in ports}

    results = views("results", export.jit(plan, **arguments)[0])
    return json.dumps(
        {"plan": plan, "status": "ok", "values": views("parameters", arguments), "results": results}
    )


@pytest.fixture
def assorted(exported):
    return exported(ASSORTED, *WASM, "--plan=smooth", "u=600x700x3")


@pytest.mark.parametrize(
    "source",
    [
        pytest.param(path, marks=() if path.stem in ALWAYS else pytest.mark.long)
        for path in CONFORMANCE
    ],
    ids=lambda path: path.stem,
)
def test_conformance(exported, source):
    export = exported(source, *WASM)
    cases = run(BUILD / "print_cases", source).stdout
    assert cases
    replay(export, cases)


def test_tiles_and_threads_give_the_jits_bits(exported):
    export = exported(HEAT, *WASM)
    cases = case(export, "heat", u=noise(1100, 1000), steps=30)
    [shared], [alone] = replay(export, cases), replay(export, cases, "--unshared")
    assert "time-tiled" in shared["schedule"]
    assert shared["threads"] >= SHARES
    assert (alone["threads"], alone["executor"]) == (1, "fused-sync")
    assert "no shared memory" in alone["fallbackReason"]


def test_passes_give_the_jits_bits(assorted):
    [report] = replay(assorted, case(assorted, "smooth", u=noise(200, 300, 3), steps=60))
    assert "blur + mix" in report["schedule"]
    assert "exported" not in (report["fallbackReason"] or "")


def test_math_built_ins_give_the_jits_bits(exported):
    export = exported(BUILT_INS, *WASM)
    replay(export, case(export, "table", **math_arguments()))


def test_fast_math_built_ins_are_near_the_jits(exported):
    export = exported(HERE / "waves.lk", "--target=wasm32")
    assert "--math strict" in export.notes
    replay(export, case(export, "waves", a=noise(1001), phase=2.5), "--near")


def test_the_interface(assorted):
    environment = {**os.environ, "EXPORTED_MODULE": str(assorted.folder / "assorted.mjs")}
    run("node", HERE / "interface.test.mjs", env=environment)


def test_the_declarations(assorted):
    shutil.copy(assorted.folder / "assorted.d.mts", ".")
    shutil.copy(HERE / "typed.mts", ".")
    options = ["--strict", "--noEmit", "--module", "nodenext", "--skipDefaultLibCheck"]
    run(ROOT / "node_modules/.bin/tsc", *options, "--lib", "es2022,dom", "typed.mts")


def test_the_manuals_example(exported):
    Path("out").symlink_to(exported(HEAT, *WASM).folder)
    script = re.search("```js\n(.*?)```", (ROOT / "docs/export.md").read_text(), re.DOTALL)[1]
    assert run("node", "--input-type=module", "-e", script).stdout.startswith("0.8000000")


def test_any_file_name_can_be_loaded():
    Path("it's #1.lk").write_text("plan twice(x: i32) -> y { let y = 2 * x; }")
    lockstep("export", "it's #1.lk", "--into", ".", *WASM)
    script = """import load from "./it's %231.mjs";
        console.log((await (await load()).runAsync('twice', { x: 4 })).y);"""
    assert run("node", "--input-type=module", "-e", script).stdout == "8\n"


def test_a_missing_linker_is_named():
    done = lockstep("export", HEAT, "--into", "new", *WASM, status=1, env={"PATH": "/nowhere"})
    assert "apt-get install lld-19" in done.stderr
    assert not Path("new").exists()


# Waits for a frame, and gives the page's words and the number of colours on its canvas.
WATCH = """new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error(document.body.innerText)), 120000);
    new MutationObserver(() => {
        const words = document.querySelector('p').textContent;
        const canvas = document.querySelector('canvas').getContext('2d');
        const { data } = canvas.getImageData(0, 0, 512, 512);
        resolve([words, new Set(new Uint32Array(data.buffer)).size, data.reduce((a, b) => a + b)]);
    }).observe(document.querySelector('p'), { childList: true });
})"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    os.chdir(tmp_path_factory.mktemp("browser"))
    browser = Browser()
    yield browser
    browser.close()


@pytest.mark.parametrize("is_isolated", [True, False])
def test_the_example_page(exported, browser, is_isolated):
    folder = exported(EXAMPLES / "reaction.lk", "--target=wasm32").folder
    shutil.copy(EXAMPLES / "index.html", folder)
    server = [EXAMPLES / "serve.py"] if is_isolated else ["-um", "http.server", "-b", "127.0.0.1"]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen([sys.executable, *server, "0"], cwd=folder, **options) as serving:
        try:
            browser.open(re.search(r"http://[\d.:]+/", serving.stdout.readline())[0])
            (_, _, earlier), (words, colours, later) = map(browser.evaluate, [WATCH, WATCH])
            browser.call("Page.close")
        finally:
            serving.terminate()
    assert colours > 50
    assert earlier != later
    threads = int(re.search(r"threads: (\d+)", words)[1])
    assert threads >= SHARES if is_isolated else threads == 1
    assert ("not cross-origin isolated" in words) != is_isolated
