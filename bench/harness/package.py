"""The Python package of bindings/python, imported once for each build of the library."""

import os
import sys
import sysconfig
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

import numpy as np

from bench.harness import machine, native

SOURCE = machine.ROOT / "bindings" / "python"
LIBRARY = machine.BUILD / "liblockstep.so"


def _extension(library: Path) -> Path:
    """All builds have the same soname, so the extension names its own by path, as a filter."""
    folders = (machine.ROOT, machine.INCLUDE, sysconfig.get_path("include"), np.get_include())
    flags = ("-O2", "-D_GNU_SOURCE", "-fvisibility=hidden", "-fPIC", "-shared", "-pthread")
    command = [native.CC, *flags, *(f"-I{folder}" for folder in folders), f"-Wl,--filter={library}"]
    headers = [machine.INCLUDE / "lockstep.h", *sorted(SOURCE.glob("native/*.h"))]
    salt = "".join([sys.version, np.__version__, *(header.read_text() for header in headers)])
    return native.build(command, sorted(SOURCE.glob("native/*.c")), ".so", salt)


def _import(name: str, path: Path) -> ModuleType:
    spec = spec_from_file_location(name, path)
    assert spec
    assert spec.loader
    sys.modules[name] = module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@cache
def load(library: Path) -> ModuleType:
    """A copy of `lockstep` that calls this library, beside any that call others. All copies raise
    the exception classes of the last one that was loaded."""
    extension = _extension(library)
    for name in [name for name in sys.modules if name.partition(".")[0] == "lockstep"]:
        del sys.modules[name]
    flags = sys.getdlopenflags()
    sys.setdlopenflags(os.RTLD_LAZY)  # an older library may lack calls that no benchmark makes
    _import("lockstep._native", extension)
    sys.setdlopenflags(flags)
    return _import("lockstep", SOURCE / "lockstep" / "__init__.py")
