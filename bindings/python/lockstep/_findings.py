"""What the library says about a run, and how that is shown in a terminal or a notebook."""

import base64
import html
import json
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Report:
    """How one run went."""

    backend: str
    executor: str
    fallback_reason: str | None
    """Why the backend or executor was not the preferred one."""
    device: str
    threads: int
    lanes: int
    emulated_fma: bool
    compile_ms: float
    run_ms: float
    steps: int
    """Kernel calls."""
    cells: int
    peak_bytes: int
    schedule: str
    """A line each: what was fused and tiled, and why not."""
    copied_bytes: int = 0
    """From strided arguments or into outputs, that were not used in place."""
    interpreted_steps: int = 0
    """Of `steps`, that ran without machine code."""
    float_exceptions: int = 0
    """That CPU kernels raised: 1 for invalid, 2 for division by 0, 4 for overflow."""


class Findings:
    """What `explain`, `profile`, `compare` or `devices` found."""

    def __init__(
        self, text: bytes, data: bytes, trace: bytes | None, roofline: bytes | None
    ) -> None:
        self.text: str = text.decode(errors="replace")
        """As the command prints it."""
        self.data: Any = json.loads(data.decode(errors="replace"))
        """As the command's --json has it."""
        self.trace: str | None = trace.decode(errors="replace") if trace else None
        """A profile's threads, as JSON that Perfetto opens."""
        self.roofline: str | None = roofline.decode(errors="replace") if roofline else None
        """A profile's kernels, as SVG."""

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        page = f'<pre style="white-space: pre; overflow-x: auto">{html.escape(self.text)}</pre>'
        if self.roofline is None:
            return page
        # As an image, so that its styles stay out of the notebook's page.
        picture = base64.b64encode(self.roofline.encode()).decode()
        return f'{page}<img alt="roofline" src="data:image/svg+xml;base64,{picture}">'
