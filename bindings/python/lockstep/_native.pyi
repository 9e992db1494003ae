from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from numpy.typing import NDArray

from lockstep._recorder import Recorder

_Plan = tuple[object, int]
_Handle = tuple[int, int]
_Port = tuple[str, int, int, str, complex | None, bool]
_Texts = tuple[bytes, bytes, bytes | None, bytes | None]

version: str
recorder: ContextVar[Recorder]

def create_engine(
    threads: int,
    openmp: bool,
    memory_limit: int,
    no_cache: bool,
    cache_path: str | None,
    perf_map: bool,
    adapter: str | None,
    gpu_in_flight: int,
    compile_first: bool,
    /,
) -> object: ...
def list_devices(engine: object, /) -> _Texts: ...
def compile(
    engine: object,
    source: str | bytes,
    name: bytes,
    math: int,
    defines: list[str],
    find: Callable[[bytes], bytes | None],
    /,
) -> object: ...
def describe_plan(
    program: object, index: int, /
) -> tuple[str, bool, list[_Port], list[_Port]] | None: ...
def fetch_array(handle: object, /) -> NDArray[Any]: ...
def fingerprint(dense: NDArray[Any], /) -> bytes: ...
def trace_create(engine: object, name: str, /) -> object: ...
def trace_parameter(trace: object, name: str, type: int, rank: int, /) -> _Handle: ...
def trace_constant(trace: object, value: NDArray[Any], type: int, /) -> _Handle: ...
def trace_call(
    trace: object, callee: _Plan, arguments: list[_Handle], results: int, /
) -> list[_Handle]: ...
def trace_result(trace: object, name: str, handle: _Handle, /) -> None: ...
def trace_finish(trace: object, /) -> object: ...

class Run:
    def __new__(
        cls,
        plan: _Plan,
        positions: dict[str, int],
        backend: int,
        threads: int,
        timeout: float,
        progress: Callable[[float], object] | None,
        on_emit: Callable[[str, Any], object] | None,
        disabled: int,
        lanes_grain_depth: tuple[int, int, int],
        tile: tuple[int, ...],
        checkpoint: bytes | None,
        checkpoint_every: float,
        on_print: Callable[[str], object] | None,
        /,
    ) -> Run: ...
    def bind(
        self, arguments: tuple[Any, ...], keywords: dict[str, Any], out: object, shapes: bool, /
    ) -> None: ...
    def keep_on_device(self) -> None: ...
    def execute(self) -> None: ...
    def compile(self) -> None: ...
    def results(self) -> Any: ...
    def explain(self) -> _Texts: ...
    def profile(self) -> _Texts: ...
    def compare(self, other: Run, /) -> _Texts: ...
    def listing(self, kind: int, target: str | None, /) -> bytes: ...
    def report(self) -> tuple[Any, ...]: ...

class Caller:
    def __init__(self, positions: dict[str, int], result_type: type | None, /) -> None: ...
    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any: ...
    def _run_if_plain(
        self, arguments: tuple[Any, ...], keywords: dict[str, Any], /
    ) -> tuple[Any, tuple[Any, ...]] | None: ...
