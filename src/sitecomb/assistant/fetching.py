"""Fits a crawl of one URL to a caller who is waiting for it."""

from contextlib import suppress

from sitecomb.common.model import Capture, Hop, Task
from sitecomb.engine.feature import Feature
from sitecomb.engine.worker import Worker
from sitecomb.links import html
from sitecomb.net import coding, headers

SECONDS = 45
_LARGEST_FORWARDER = 20_000


class OneFetch(Feature):
    """Gives up on a host that asks for a long wait, and notes where a page sends its reader."""

    def __init__(self) -> None:
        self.forwarded_to: str | None = None

    def install(self, worker: Worker) -> None:
        worker.scheduler.patience = lambda _origin: SECONDS - 5
        worker.backlog.before_parsing.append(self._note_refresh)

    def _note_refresh(self, _task: Task, capture: Capture) -> Capture:
        if "html" not in (content_type := capture.head.get("content-type")).lower():
            return capture
        # This is not a parser process, so only a small page is read.
        with suppress(coding.CodingError):
            body = coding.start_of(capture, _LARGEST_FORWARDER)
            is_likely = len(body) < _LARGEST_FORWARDER and b"refresh" in body.lower()
            lines = html.Page(body, content_type, capture.url).link_lines() if is_likely else []
            onward = (line[1:].partition("\t")[0] for line in lines if line[0] == Hop.ONWARD)
            self.forwarded_to = next(onward, None) or headers.refresh(capture.head, capture.url)
        return capture
