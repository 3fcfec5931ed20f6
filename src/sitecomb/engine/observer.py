"""What a running crawl tells whoever is watching it."""

from typing import NamedTuple

from sitecomb.common.model import Problem


class RequestLog(NamedTuple):
    method: str
    url: str
    status: int | None
    error: str
    size: int
    seconds: float


class LargeFile(NamedTuple):
    url: str
    size: int
    total: int | None


class Progress(NamedTuple):
    done: int
    queued: int
    failed: int
    bytes: int
    seconds: float
    # The least that the pace allows for what is queued, on the host that will take longest.
    paced_seconds_left: float
    waiting_for: str | None
    large_files: list[LargeFile]
    growing: tuple[str, ...] = ()  # the parameters that make most of a growing queue


class Observer:
    """Ignores everything. Override what is of interest."""

    def note(self, text: str) -> None:
        pass

    def error(self, text: str) -> None:
        """Something that even a quiet run must say."""

    def failure(self, url: str, problem: Problem, source: str | None) -> None:
        """A URL is missing from the results. `source` is where it was reached from."""

    def known_failure(self, url: str, problem: Problem, source: str | None) -> None:
        """Take a failure that the pass before had too, and that leaves the exit code as it is."""
        self.failure(url, problem, source)

    def request(self, log: RequestLog) -> None:
        pass

    def progress(self, progress: Progress) -> None:
        pass
