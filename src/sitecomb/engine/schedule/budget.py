"""What one run may spend: --max-pages, --max-total and --max-time."""

from math import inf

from sitecomb.config.job import Job


class Budget:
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
        return self.bytes >= self._most_bytes

    @property
    def spent(self) -> str | None:
        """The option that forbids starting on another URL, if one does."""
        if self.pages >= self._most_pages:
            return "--max-pages"
        return "--max-total" if self.bytes_are_spent else None

    def ended_by(self, now: float) -> str | None:
        """The option that ends the run, if one does."""
        return "--max-time" if now >= self.deadline else self.spent or self.spent_elsewhere
