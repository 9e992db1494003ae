"""The programs under `dace.program` for fixed shapes, changed only where DaCe refuses them."""

import zlib
from pathlib import Path
from typing import Any

import dace
import numpy as np
from dace.sdfg.utils import load_precompiled_sdfg
from dace.transformation.auto.auto_optimize import auto_optimize


def relax(u, f, tolerance):
    excess = 1.0
    while excess > 0:
        old = np.copy(u)
        u[1:-1, 1:-1] = 0.2 * (old[2:, 1:-1] + old[:-2, 1:-1] + old[1:-1, 2:] + old[1:-1, :-2]) + f
        excess = np.max(np.absolute(u - old)) - tolerance


def laplacian(f):
    ring = np.empty((f.shape[0] + 2, f.shape[1] + 2), dtype=np.float64)
    ring[1:-1, 1:-1] = f
    ring[0, 1:-1] = f[-1]
    ring[-1, 1:-1] = f[0]
    ring[1:-1, 0] = f[:, -1]
    ring[1:-1, -1] = f[:, 0]
    return ring[:-2, 1:-1] + ring[2:, 1:-1] + ring[1:-1, :-2] + ring[1:-1, 2:] - 4 * f


def gray_scott(u, v, steps):
    for _ in range(steps):
        reaction = u * v * v
        u += 0.16 * laplacian(u) - reaction + 0.035 * (1 - u)
        v += 0.08 * laplacian(v) + reaction - 0.095 * v


def _build(program, arguments):
    """Building takes seconds, so what was built from these sources is used again."""
    sources = (
        Path(__file__).with_name(each) for each in ("with_dace.py", "programs.py", "inputs.py")
    )
    digest = zlib.crc32(b"".join(path.read_bytes() for path in sources))
    folder = Path(dace.Config.get("default_build_folder"), f"{program.f.__name__}_{digest}")
    if any(folder.glob("build/*.so")):
        return load_precompiled_sdfg(str(folder))
    graph = auto_optimize(program.to_sdfg(*arguments), dace.DeviceType.CPU)
    graph.build_folder = str(folder)
    return graph.compile()


def compiled(function):
    program = dace.program(globals().get(function.__name__, function))
    made: list[Any] = []

    def call(*arguments):
        if not made:
            made.append(_build(program, arguments))
        made[0](**dict(zip(program.argnames, arguments, strict=True)))

    return call
