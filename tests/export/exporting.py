"""What the tests share: the command, and the JIT's answers to compare with."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = Path(os.environ.get("LOCKSTEP_BUILD", ROOT / "build")).resolve()
HEAT = ROOT / "examples/heat.lk"
ASSORTED = HERE / "assorted.lk"


def run(*words, status=0, **options):
    done = subprocess.run(
        [str(word) for word in words], capture_output=True, text=True, timeout=600, **options
    )
    assert done.returncode == status, done.stdout[-500:] + done.stderr
    return done


def lockstep(*words, **options):
    return run(BUILD / "lockstep", *words, **options)


def dtype_of(port):
    name = port["type"].partition("[")[0]
    return np.dtype(bool if name == "bool" else f"{name[0]}{int(name[1:]) // 8}")


def noise(*shape, dtype=np.float32):
    return np.random.default_rng(1).random(shape).astype(dtype)


def assert_same_bits(results, expected):
    assert results.keys() == expected.keys()
    for name, array in expected.items():
        assert (results[name].dtype, results[name].shape) == (array.dtype, array.shape), name
        assert results[name].tobytes() == array.tobytes(), name


class Export:
    def __init__(self, source, folder, *options):
        self.source, self.folder, self.name = source, folder, source.stem
        self.notes = lockstep("export", source, "--into", folder, *options).stderr
        self.compiling = [word for word in options if word.startswith(("-D", "--math="))]
        listed = json.loads(lockstep("check", source, "--json", *self.compiling).stdout)
        self.plans = {plan["name"]: plan for plan in listed["plans"]}

    def jit_words(self, plan, arguments):
        words = ["run", self.source, "--plan", plan, *self.compiling]
        words += ["--cache-path", BUILD / "cache"]
        for name, value in arguments.items():
            if isinstance(value, np.ndarray):
                np.save(f"{name}.npy", value)
                value = f"{name}.npy"
            words.append(f"{name}={value}")
        return words

    def jit(self, plan, *options, **arguments):
        """The results of `lockstep run`, and its report."""
        names = [result["name"] for result in self.plans[plan]["results"]]
        outputs = [f"--out={name}={name}-out.npy" for name in names]
        done = lockstep(*self.jit_words(plan, arguments), *outputs, "--json", *options)
        return {name: np.load(f"{name}-out.npy") for name in names}, json.loads(done.stdout)

    def jit_error(self, plan, **arguments):
        return lockstep(*self.jit_words(plan, arguments), status=1).stderr
