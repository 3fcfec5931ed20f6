"""Everything that a running crawl prints. Text from a site is made printable here."""

import io
import os
import sys
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING

from sitecomb.engine.observer import Observer, Progress, RequestLog
from sitecomb.model import Problem, Reason, Verdict
from sitecomb.units import printable, show_size

if TYPE_CHECKING:
    from sitecomb.cli.live import LivePanel

_LABELS = {Verdict.FAILED: "failed", Verdict.SKIPPED: "skipped", Verdict.DONE: "not searched"}


class Display(Observer):
    def __init__(self, *, verbose: bool, quiet: bool) -> None:
        self._verbose = verbose and not quiet
        self._quiet = quiet
        self._wants_panel = not quiet and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._panel: LivePanel | None = None
        self.failures_shown: Counter[Reason] = Counter()
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(
                errors="replace", encoding=None if sys.stdout.isatty() else "utf-8"
            )

    def note(self, text: str) -> None:
        if not self._quiet:
            self.error(text)

    def error(self, text: str) -> None:
        if self._panel:
            self._panel.print(printable(text))
            return
        # A log that has gone away is no reason to stop crawling.
        with suppress(OSError):
            print(printable(text), file=sys.stderr, flush=True)

    def failure(self, url: str, problem: Problem, source: str | None) -> None:
        self.failures_shown[problem.reason] += 1
        verdict = _LABELS[problem.reason.verdict]
        self.error(
            f"{verdict}: {url} ({problem.describe()})" + (f", from {source}" if source else "")
        )

    def request(self, log: RequestLog) -> None:
        if self._verbose:
            answer = ", ".join(filter(None, (str(log.status or ""), log.error))) or "no answer"
            cost = f"{show_size(log.size)}, {log.seconds * 1000:.0f} ms"
            self.note(f"{log.method} {log.url} {answer} ({cost})")

    def progress(self, progress: Progress) -> None:
        if self._wants_panel and self._panel is None and progress.seconds > 0.1:
            from sitecomb.cli.live import LivePanel

            self._panel = LivePanel(progress)
        if self._panel:
            self._panel.update(progress)

    def results(self, lines: list[str]) -> None:
        if not lines:
            return
        if self._panel and sys.stdout.isatty():
            self._panel.print("\n".join(lines))
        else:
            print(*lines, sep="\n", flush=True)

    def stop(self) -> None:
        self._wants_panel = False
        if self._panel:
            self._panel.close()
            self._panel = None
