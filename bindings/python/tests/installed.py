"""Run by the install check: a stencil from an installed package, which must be self-contained."""

import sys
from pathlib import Path

import lockstep
import numpy as np

u = np.zeros((5, 5), np.float32)
u[2, 2] = 1
engine = lockstep.Engine(compile_first=True)
u = lockstep.load(sys.argv[1], engine=engine).heat(u, steps=1, alpha=0.25)
assert u[1:4, 1:4].tolist() == [[0, 0.25, 0], [0.25, 0, 0.25], [0, 0.25, 0]]

package = Path(lockstep.__file__).resolve().parent
assert package.is_relative_to(Path(sys.prefix).resolve())
assert (package / "py.typed").exists()
loaded = [line for line in Path("/proc/self/maps").read_text().splitlines() if "liblock" in line]
assert loaded
assert all(str(package) in line for line in loaded)
