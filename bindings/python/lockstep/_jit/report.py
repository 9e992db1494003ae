"""What a call of a jitted function compiled, and what NumPy ran."""

import textwrap
from dataclasses import dataclass, field

from lockstep._findings import Report


@dataclass
class Stretch:
    """Some lines of a function, and how they ran."""

    file: str
    first_line: int
    last_line: int
    reason: str | None
    """Why NumPy ran them, or None if they were compiled."""
    times: int = 0
    source: str | None = None
    """The program that they became."""
    run: Report | None = None
    """Of the last run of its plan."""
    explanation: str | None = None
    """From `explain`: what the engine says of that plan."""

    @property
    def is_compiled(self) -> bool:
        return self.reason is None

    def __str__(self) -> str:
        last = f"-{self.last_line}" if self.last_line > self.first_line else ""
        times = f", {self.times} times" if self.times > 1 else ""
        place = f"{self.file}:{self.first_line}{last}"
        if self.reason:
            return f"{place}: NumPy{times}: {self.reason}"
        calls = f": {self.run.steps} kernel calls on {self.run.backend}" if self.run else ""
        details = textwrap.indent(self.explanation or "", "    ").rstrip()
        return f"{place}: compiled{times}{calls}\n{details}".rstrip()


@dataclass(repr=False)
class JitReport:
    stretches: list[Stretch] = field(default_factory=list)
    """In the order in which each first ran."""

    @property
    def compiled(self) -> list[Stretch]:
        return [each for each in self.stretches if each.is_compiled]

    @property
    def in_numpy(self) -> list[Stretch]:
        return [each for each in self.stretches if not each.is_compiled]

    def __repr__(self) -> str:
        return "\n".join(map(str, self.stretches))
