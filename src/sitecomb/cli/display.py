"""Everything that a running crawl prints. Text from a site is made printable here."""

import os
import sys
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from sitecomb.cli import stdout
from sitecomb.common.errors import StorageError
from sitecomb.common.model import Problem, Reason, Verdict
from sitecomb.common.units import printable, show_size
from sitecomb.engine.observer import Observer, Progress, RequestLog
from sitecomb.engine.output.result_files import Sink

if TYPE_CHECKING:
    from sitecomb.cli.live import LivePanel

_LABELS = {Verdict.FAILED: "failed", Verdict.SKIPPED: "skipped", Verdict.DONE: "not searched"}


class Display(Observer):
    def __init__(self, *, verbose: bool, quiet: bool, reword: Callable[[str], str] = str) -> None:
        self._reword = reword
        self._verbose = verbose and not quiet
        self._quiet = quiet
        self._wants_panel = not quiet and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._panel: LivePanel | None = None
        self.failures_shown: Counter[Reason] = Counter()

    def note(self, text: str) -> None:
        if not self._quiet:
            self.error(text)

    def error(self, text: str) -> None:
        text = printable(self._reword(text))
        if self._panel:
            self._panel.print(text)
            return
        with stdout.logging():
            print(text, file=sys.stderr, flush=True)

    def failure(self, url: str, problem: Problem, source: str | None) -> None:
        self.failures_shown[problem.reason] += 1
        verdict = _LABELS[problem.reason.verdict]
        self.error(
            f"{verdict}: {url} ({problem.describe()})" + (f", from {source}" if source else "")
        )

    def known_failure(self, url: str, problem: Problem, source: str | None) -> None:
        if not self._quiet:
            self.failure(url, problem, source)

    def request(self, log: RequestLog) -> None:
        if self._verbose:
            answer = ", ".join(filter(None, (str(log.status or ""), log.error))) or "no answer"
            cost = f"{show_size(log.size)}, {log.seconds * 1000:.0f} ms"
            self.note(f"{log.method} {log.url} {answer} ({cost})")

    @stdout.logging()
    def progress(self, progress: Progress) -> None:
        if self._wants_panel and self._panel is None and progress.seconds > 0.1:
            from sitecomb.cli.live import LivePanel

            self._panel = LivePanel(progress)
        if self._panel:
            cause = progress.waiting_for
            self._panel.update(progress._replace(waiting_for=cause and self._reword(cause)))

    def sink(self, has_hung_up: Callable[[], bool] = bool) -> Sink:
        """Return standard output, for results. After a hang-up, it may fail without harm."""
        show = partial(self._show_results, has_hung_up)
        return Sink(show, has_colour=stdout.has_colour())

    def stop(self) -> None:
        panel, self._panel, self._wants_panel = self._panel, None, False
        if panel:
            with stdout.logging():
                panel.close()

    def _show_results(self, has_hung_up: Callable[[], bool], lines: list[str]) -> None:
        if self._panel and sys.stdout.isatty():
            self._panel.print("\n".join(lines))
            return
        try:
            stdout.write("\n".join(lines) + "\n")
        except (stdout.ReaderGone, StorageError):
            if not has_hung_up():
                raise
