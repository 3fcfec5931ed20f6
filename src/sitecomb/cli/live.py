"""The panel that a terminal shows below the scrolling messages."""

from collections import deque

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from sitecomb.cli import parameters
from sitecomb.common import urls
from sitecomb.common.units import printable, show_duration, show_size
from sitecomb.engine.observer import LargeFile, Progress

_MOST_BARS = 8
_SAMPLES = 25


class LivePanel:
    def __init__(self, first: Progress) -> None:
        self._history = deque([first], maxlen=_SAMPLES)
        self._lines: list[str] = []
        self._live = Live(
            console=Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._live.start()

    def print(self, text: str) -> None:
        """Shown with the next update: redrawing the panel for each line would slow the crawl."""
        self._lines.append(text)

    def update(self, now: Progress) -> None:
        self._history.append(now)
        parts: list[RenderableType] = [self._counts(self._history[0], now)]
        if now.waiting_for:
            parts.append(Text(printable(now.waiting_for), "yellow", no_wrap=True))
        if now.growing:
            parts.append(Text(parameters.growing_queue(now.growing), "yellow"))
        if now.large_files:
            parts.append(_bars(now.large_files[:_MOST_BARS]))
        self._flush()
        self._live.update(Group(*parts), refresh=True)

    def close(self) -> None:
        self._flush()
        self._live.stop()

    def _flush(self) -> None:
        if self._lines:
            self._live.console.out("\n".join(self._lines), highlight=False)
            self._lines.clear()

    def _counts(self, before: Progress, now: Progress) -> Text:
        span = max(now.seconds - before.seconds, 0.001)
        urls_a_second = (now.done + now.failed - before.done - before.failed) / span
        bytes_a_second = (now.bytes - before.bytes) / span
        left = now.paced_seconds_left
        if urls_a_second and not left:
            left = now.queued / urls_a_second
        if bytes_a_second:
            unread = sum((file.total or file.size) - file.size for file in now.large_files)
            left = max(left, unread / bytes_a_second)
        return Text.assemble(
            (f"{now.done:,} done", "green"),
            f"  {now.queued:,} queued  ",
            (f"{now.failed:,} failed", "red" if now.failed else ""),
            f"  {show_size(now.bytes)}  {urls_a_second:.1f}/s  {show_size(bytes_a_second)}/s",
            f"  {show_duration(round(left))} left" if left >= 1 else "",
        )


def _bars(files: list[LargeFile]) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True, overflow="ellipsis", max_width=32)
    table.add_column()
    table.add_column(no_wrap=True)
    for file in files:
        total = f" of {show_size(file.total)}" if file.total else ""
        table.add_row(
            Text(printable(urls.name(file.url) or file.url)),
            ProgressBar(total=file.total, completed=file.size, width=22),
            show_size(file.size) + total,
        )
    return table
