"""The options of a run."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Protocol, runtime_checkable

from lockstep import _native
from lockstep._errors import ArgumentError, advice, choice

Backend = Literal["cpu", "webgpu", "reference", "auto"]

# In the order of lk_backend, and of the bits of lk_optimisation.
BACKENDS = ("cpu", "webgpu", "reference", "auto")
OPTIMISATIONS = (
    "time-tiling",
    "fusion",
    "in-place",
    "neighbour-waits",
    "row-groups",
    "streaming-stores",
    "padding",
    "rewrites",
    "inline",
    "specialise",
    "unroll",
    "invert",
    "layout",
    "speculation",
    "skewing",
)


@runtime_checkable
class Bar(Protocol):
    """What a run needs of a progress bar, such as tqdm's."""

    n: Any
    total: Any

    def update(self, n: Any, /) -> object: ...


@dataclass(frozen=True, kw_only=True)
class Options:
    """How a plan runs. Each is a keyword of `load`, `compile`, `with_options` and any call."""

    backend: Backend = "cpu"
    keep_on_device: bool = False
    """Gives array results as `DeviceArray`s, which leave the GPU only when they are read."""
    threads: int | None = None
    """At most this many of the engine's."""
    timeout: float | None = None
    """In seconds."""
    progress: Callable[[float | None], object] | Bar | None = None
    """A tqdm bar, or a function of the share that is done: None where the total is not known."""
    on_emit: Callable[[str, Any], object] | None = None
    """Takes a result's name and each item emitted to it. The result itself is then None."""
    on_print: Callable[[str], object] | None = None
    """Takes each line that the plan prints, which otherwise goes to `sys.stderr`."""
    checkpoint: str | os.PathLike[str] | None = None
    """A file that a call saves itself in, and resumes from if it is there."""
    checkpoint_every: float | None = None
    """In seconds; 60 by default."""
    disable: Sequence[str] = ()
    """Optimisations to switch off. None of them changes a result."""
    lanes: int = 0
    """32-bit lanes in a vector: 4, 8 or 16. In this and the next three, 0 lets the engine pick."""
    grain: int = 0
    """The fewest cells worth giving to a thread."""
    tile: Sequence[int] = ()
    """A tile's extents, matched to the last axes."""
    tile_depth: int = 0
    """Kernel calls that a tile runs in a row."""

    def __post_init__(self) -> None:
        choice("backend", self.backend, BACKENDS)
        _disabled(self)
        if (self.threads or 0) < 0 or (self.timeout or 0) < 0:
            raise ArgumentError("threads and timeout cannot be negative")
        if not (self.checkpoint is None or isinstance(self.checkpoint, str | os.PathLike)):
            raise ArgumentError("checkpoint must be a path")
        if not (self.checkpoint_every is None or self.checkpoint_every > 0):
            raise ArgumentError("checkpoint_every must be a number of seconds above 0")
        if len(self.tile) > 4:
            raise ArgumentError("a tile has at most 4 extents")
        if not (self.progress is None or callable(self.progress) or isinstance(self.progress, Bar)):
            raise ArgumentError("progress must be a function or a tqdm bar")
        for name, callback in (("on_emit", self.on_emit), ("on_print", self.on_print)):
            if not (callback is None or callable(callback)):
                raise ArgumentError(f"{name} must be a function")


OPTION_NAMES = tuple(field.name for field in fields(Options))


def changed(options: Options, changes: Mapping[str, Any]) -> Options:
    for name in changes:
        if name not in OPTION_NAMES:
            raise ArgumentError(f"there is no option '{name}'{advice(name, OPTION_NAMES)}")
    return replace(options, **changes) if changes else options


def _disabled(options: Options) -> int:
    names = [options.disable] if isinstance(options.disable, str) else options.disable
    return sum({1 << choice("an optimisation", name, OPTIMISATIONS) for name in names})


DEFAULT_OPTIONS = Options()


def tell_progress(options: Options, fraction: float) -> None:
    """Passes on the library's fraction, which is negative where the total is not known."""
    if (progress := options.progress) is None:
        return
    if isinstance(progress, Bar):
        if fraction >= 0 and not progress.total:
            progress.total = 100
        progress.update(int(fraction * progress.total) - progress.n if fraction >= 0 else 0)
    else:
        progress(fraction if fraction >= 0 else None)


def new_run(plan: tuple[object, int], positions: dict[str, int], options: Options) -> _native.Run:
    run = _native.Run(
        plan,
        positions,
        BACKENDS.index(options.backend),
        options.threads or 0,
        options.timeout or 0,
        None if options.progress is None else lambda fraction: tell_progress(options, fraction),
        options.on_emit,
        _disabled(options),
        (options.lanes, options.grain, options.tile_depth),
        (*reversed(options.tile), 0, 0, 0, 0)[:4],
        None if options.checkpoint is None else os.fsencode(options.checkpoint),
        options.checkpoint_every or 0,
        options.on_print,
    )
    if options.keep_on_device:
        run.keep_on_device()
    return run
