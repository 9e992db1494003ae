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
BUILT_INS = HERE / "built_ins.lk"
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


def math_arguments(count=2000):
    """For built_ins.lk: everyday numbers, those of any size, the ends of ranges, and specials."""
    random, arguments = np.random.default_rng(2), {"x": 2.5}
    specials = [0.0, -0.0, 1, -1, 0.5, 2, -3, np.inf, -np.inf, np.nan]
    for names, real in (("ab", np.float32), ("cd", np.float64)):
        kind = np.finfo(real)
        for name, pairs in zip(names, np.meshgrid(specials, specials), strict=True):
            sizes = np.exp2(random.uniform(kind.minexp - kind.nmant, kind.maxexp - 0.01, count))
            parts = [random.normal(0, scale, count) for scale in (1, 30)]
            parts += [sizes * random.choice([-1, 1], count), pairs.ravel()]
            parts += [np.log(kind.max) + random.uniform(-1, 1, count // 20)]
            arguments[name] = np.concatenate(parts).astype(real)
    return arguments


def assert_same_bits(results, expected):
    assert results.keys() == expected.keys()
    for name, array in expected.items():
        assert (results[name].dtype, results[name].shape) == (array.dtype, array.shape), name
        # Processors differ in the sign of the NaN that they make.
        ours, theirs = (np.where(a != a, np.zeros_like(a), a) for a in (results[name], array))
        assert ours.tobytes() == theirs.tobytes(), name
        assert np.array_equal(results[name], array, equal_nan=True), name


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
