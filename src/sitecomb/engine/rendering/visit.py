"""One page's time in the browser."""

from typing import TYPE_CHECKING

from sitecomb.engine.rendering.cache import Cache
from sitecomb.model import Capture, Task

if TYPE_CHECKING:
    from sitecomb.engine.rendering.call import Call

MOST_REQUESTS = 500
_OWN_BYTES = 10_000_000


class Visit:
    def __init__(self, tab: int, task: Task, capture: Capture, *, is_suspect: bool = False) -> None:
        self.tab = tab
        self.task = task
        self.capture = capture
        self.is_suspect = is_suspect  # it was open when a browser was lost
        self.is_loading = self.is_over = False
        self.seconds = 0.0  # in its present stage, less what it waited for the pace
        self.requests = 0
        self.awaits: set[Call] = set()
        # A page that polls is given its first answer again.
        self.answers = Cache(_OWN_BYTES)
        self.fault: str | None = None
        # The first thing that it had to do without. That is a fault if it stays empty.
        self.lack: str | None = None

    @property
    def is_greedy(self) -> bool:
        return self.requests > MOST_REQUESTS

    def blame(self, fault: str) -> None:
        self.fault = self.fault or fault
