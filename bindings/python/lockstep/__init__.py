"""Runs multi-pass array programs as one launch.

program = lockstep.load("heat.lk")
u = program.heat(u, steps=1024)
"""

from lockstep._device import DeviceArray
from lockstep._engine import Engine, devices
from lockstep._errors import (
    ArgumentError,
    CheckpointError,
    CompileError,
    ConversionWarning,
    DeviceError,
    Error,
    OutOfMemoryError,
    RunError,
    RunTimeoutError,
    TraceError,
    UnavailableError,
)
from lockstep._findings import Findings, Report
from lockstep._handle import Handle
from lockstep._jit.function import Jitted, jit
from lockstep._jit.report import JitReport
from lockstep._native import version as __version__
from lockstep._options import Options
from lockstep._plan import Outcome, Plan
from lockstep._ports import Port
from lockstep._program import Program, compile, load
from lockstep._trace import Traced, trace

__all__ = [
    "ArgumentError",
    "CheckpointError",
    "CompileError",
    "ConversionWarning",
    "DeviceArray",
    "DeviceError",
    "Engine",
    "Error",
    "Findings",
    "Handle",
    "JitReport",
    "Jitted",
    "Options",
    "OutOfMemoryError",
    "Outcome",
    "Plan",
    "Port",
    "Program",
    "Report",
    "RunError",
    "RunTimeoutError",
    "TraceError",
    "Traced",
    "UnavailableError",
    "__version__",
    "compile",
    "devices",
    "jit",
    "load",
    "trace",
]
