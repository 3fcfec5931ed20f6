"""Holds what ends a run early: a budget, an interrupt or an error."""

from dataclasses import dataclass
from math import inf

from sitecomb.config.job import Job


class Budget:
    """Counts what a run spends against --max-pages, --max-total and --max-time."""

    def __init__(self, job: Job, now: float) -> None:
        self._most_pages = job.max_pages or inf
        self._most_bytes = job.max_total or inf
        self.deadline = now + (job.max_time or inf)
        self.is_limited = bool(job.max_pages or job.max_total)
        self.pages = 0
        self.bytes = 0
        # In a run that only leads others: the option at which they stopped.
        self.spent_elsewhere: str | None = None

    @property
    def bytes_are_spent(self) -> bool:
        """Whether --max-total is reached."""
        return self.bytes >= self._most_bytes

    @property
    def spent(self) -> str | None:
        """This is the option that forbids starting on another URL, if one does."""
        if self.pages >= self._most_pages:
            return "--max-pages"
        return "--max-total" if self.bytes_are_spent else None

    def ended_by(self, now: float) -> str | None:
        """Return the option that ends the run, if one does."""
        return "--max-time" if now >= self.deadline else self.spent or self.spent_elsewhere


@dataclass(slots=True)
class Stop:
    """Says why a run must stop early, if it must. It outlasts a worker's loop."""

    is_interrupted: bool = False
    error: str | None = None

    def __bool__(self) -> bool:
        return self.is_interrupted or bool(self.error)
