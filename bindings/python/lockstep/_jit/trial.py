"""Checks by the clock that plans beat NumPy, where an estimate leaves that in doubt."""

import math

TIMED_RUNS = 2
CLEAR_WIN = 2


class Trial:
    """Of a region, of a round of a loop that Python runs, or of a call. Times are in seconds."""

    def __init__(self) -> None:
        self._runs, self._best, self._is_doubtful = 0, math.inf, False
        self._numpy_runs, self._numpy_best = 0, math.inf

    @property
    def is_lost(self) -> bool:
        return self._numpy_best < 0.95 * self._best

    @property
    def wants_numpy(self) -> bool:
        """NumPy gets a second run, since its first meets cold memory, unless it is far behind."""
        if self._numpy_runs == 0:
            return self._runs >= TIMED_RUNS and self._is_doubtful
        is_close = self._numpy_runs == 1 and self._numpy_best < CLEAR_WIN * self._best
        return is_close or self.is_lost

    def note_plans(self, seconds: float, most: float) -> None:
        """A run that takes more than `most` gives cause for doubt."""
        self._runs += 1
        if seconds < self._best:
            self._best, self._is_doubtful = seconds, seconds > most

    def note_numpy(self, seconds: float) -> None:
        self._numpy_runs, self._numpy_best = self._numpy_runs + 1, min(self._numpy_best, seconds)
