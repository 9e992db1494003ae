"""Checks the estimate that a plan is faster than NumPy, where its runs give cause for doubt."""

import math

TIMED_RUNS = 3


class Trial:
    def __init__(self, numpy_estimate: float, plan_estimate: float) -> None:
        """In seconds."""
        self.saving = numpy_estimate - plan_estimate
        self._estimate = numpy_estimate
        self._runs, self._plan_seconds = 0, math.inf
        self._numpy_seconds: float | None = None

    @property
    def wants_numpy(self) -> bool:
        if self._numpy_seconds is not None:
            return self.is_lost
        return self._runs >= TIMED_RUNS and self._plan_seconds > self._estimate

    @property
    def is_lost(self) -> bool:
        return self._numpy_seconds is not None and self._numpy_seconds < 0.9 * self._plan_seconds

    def note_plan(self, seconds: float) -> None:
        self._runs, self._plan_seconds = self._runs + 1, min(self._plan_seconds, seconds)

    def note_numpy(self, seconds: float) -> None:
        if self._numpy_seconds is None:
            self._numpy_seconds, self.saving = seconds, seconds - self._plan_seconds
