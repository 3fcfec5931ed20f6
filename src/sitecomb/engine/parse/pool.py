"""Runs the parser processes. One that hangs or dies costs one document, or one member of it.

Each is served by a thread that does nothing but wait on its pipes.
"""

import os
import sys
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from pathlib import Path
from time import monotonic

from sitecomb.common import limits
from sitecomb.common.errors import CrawlError
from sitecomb.common.model import Capture, Outcome, Reason, Task
from sitecomb.common.units import show_duration
from sitecomb.documents.progress import MemberPath
from sitecomb.engine.parse.child import PIPE_BYTES, Child, is_reusing, new_child, release
from sitecomb.engine.policy.plan import Plan

_Work = tuple[Task, Capture]

_MOST_CHILDREN = 4
_FALLEN_BEHIND = 0.06
# A process can be killed from outside at any time, so losing one proves nothing.
_TRIES = 2
# Each costs another reading of their container.
_MOST_LEFT_OUT = 5
_BATCH_ITEMS = 32
_BACKLOG_BYTES = 16 << 20


class Parsers(ABC):
    """Takes fetched bodies, and gives them back as outcomes."""

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def is_full(self) -> bool:
        """Whether no further request should start."""

    @abstractmethod
    def submit(self, task: Task, capture: Capture) -> None:
        """Take a body."""

    @abstractmethod
    def hand_over(self) -> None:
        """Start on what was submitted. It is apart from that, or it would hold up requests."""

    @abstractmethod
    def collect(self) -> list[Outcome]:
        """Return the outcomes that are ready."""

    def cached(self, url: str) -> Capture | None:
        """Return a response for this URL that is at hand without a request."""
        return None

    def leave(self) -> None:  # noqa: B027
        """Drop what would need further requests, as the run is ending."""


class Pool(Parsers):
    """Runs the parser processes, and gives each a batch at a time."""

    def __init__(self, plan: Plan, staging: Path, wake: Callable[[], None]) -> None:
        self._setup = (plan, os.fspath(staging))
        self._wake = wake
        self._backpressures = [
            output.backpressure for output in plan.outputs if output.backpressure
        ]
        self._changed = threading.Condition()
        self._waiting: deque[tuple[float, _Work]] = deque()
        self._replies: deque[tuple[list[Outcome | Exception], int]] = deque()
        self._threads: list[threading.Thread] = []
        self._children: dict[int, Child] = {}
        self._most = min(os.cpu_count() or 1, _MOST_CHILDREN)
        self._closed = self._must_wake = self._may_reuse = False
        self._count = self._bytes = 0
        self._add_child()

    def __len__(self) -> int:
        return self._count

    @property
    def is_full(self) -> bool:
        if self._backpressures and any(backpressure.is_on for backpressure in self._backpressures):
            return True
        return self._bytes > _BACKLOG_BYTES

    def submit(self, task: Task, capture: Capture) -> None:
        self._count += 1
        self._bytes += _bytes_in_memory(capture)
        with self._changed:
            self._must_wake |= not self._waiting
            self._waiting.append((monotonic(), (task, capture)))

    def hand_over(self) -> None:
        if self._must_wake:
            self._must_wake = False
            with self._changed:
                self._changed.notify_all()

    def collect(self) -> list[Outcome]:
        self.hand_over()
        with self._changed:
            if len(self._threads) < self._most and self._time_to_wait(len(self._threads)) == 0:
                self._add_child()
        outcomes = []
        while self._replies:
            replies, weight = self._replies.popleft()
            self._count -= len(replies)
            self._bytes -= weight
            for reply in replies:
                if isinstance(reply, Exception):
                    raise reply
                outcomes.append(reply)
        return outcomes

    def close(self) -> None:
        """Kill the parser processes, and wait for their threads."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
            self._may_reuse = is_reusing() and not self._count
            for child in () if self._may_reuse else self._children.values():
                child.kill()
        for thread in self._threads:
            thread.join()

    def _add_child(self) -> None:
        thread = threading.Thread(target=self._serve, args=(len(self._threads),), daemon=True)
        self._threads.append(thread)
        thread.start()

    def _serve(self, slot: int) -> None:
        try:
            self._replace(slot)
            while batch := self._take(slot):
                together = self._run(slot, batch, {}) if len(batch) > 1 else None
                replies = together or [self._run_alone(slot, work) for work in batch]
                _delete_spent_bodies(batch, replies)
                self._replies.append(
                    (replies, sum(_bytes_in_memory(capture) for _, capture in batch))
                )
                self._wake()
        except Exception as error:
            self._replies.append(([error], 0))
            self._wake()
        finally:
            if slot in self._children:
                (release if self._may_reuse else Child.close)(self._children[slot])

    def _time_to_wait(self, slot: int) -> float | None:
        """Return how long a child is to wait. It joins in only when those before it fall behind.

        Children that share a short queue get tiny batches, and take the CPU from the fetcher.
        """
        if not self._waiting:
            return None
        return max(0.0, self._waiting[0][0] + slot * _FALLEN_BEHIND - monotonic())

    def _take(self, slot: int) -> list[_Work]:
        with self._changed:
            while not self._closed and (seconds := self._time_to_wait(slot)) != 0:
                self._changed.wait(seconds)
            batch: list[_Work] = []
            size = 0
            while self._waiting and len(batch) < _BATCH_ITEMS and size < PIPE_BYTES:
                batch.append(self._waiting.popleft()[1])
                size += batch[-1][1].size
            return [] if self._closed else batch

    def _run(
        self, slot: int, batch: list[_Work], left_out: dict[MemberPath, str]
    ) -> list[Outcome | Exception] | None:
        message = (_deadline(batch), batch, left_out)
        replies = self._children[slot].ask(message)
        if replies is None:
            self._replace(slot)
            return None
        return [
            reply if isinstance(reply, Exception) else Outcome(task, *reply)
            for (task, _), reply in zip(batch, replies, strict=True)
        ]

    def _run_alone(self, slot: int, work: _Work) -> Outcome | Exception:
        """Read one document, which is to blame if it hangs or if a fresh child is lost too.

        If that happens in one of its members, it is read again without that member.
        """
        left_out: dict[MemberPath, str] = {}
        crashes = 0
        while True:
            started, child = monotonic(), self._children[slot]
            if replies := self._run(slot, [work], left_out):
                return replies[0]
            if work[1].is_compared and (work[1].earlier or work[1].rendered):
                # Comparing its text may be what failed, and the result can do without that.
                return self._run_alone(
                    slot, (work[0], work[1]._replace(earlier=None, is_compared=False))
                )
            allowed, member = _deadline([work]) + child.extension, child.member
            if monotonic() - started >= allowed:
                detail = f"not read within {show_duration(allowed)}"
                # The time may have gone on all the members, and only run out in this one.
                if monotonic() - child.member_since < limits.PARSE_SECONDS / 2:
                    member = ()
            elif (crashes := crashes + 1) < _TRIES:
                continue
            else:
                detail = "the parser crashed"
            if not member or member in left_out or len(left_out) == _MOST_LEFT_OUT:
                return Outcome(work[0], Reason.UNREADABLE, detail)
            left_out[member], crashes = detail, 0

    def _replace(self, slot: int) -> None:
        # Those that were idle may have been killed meanwhile.
        for _ in range(_TRIES + 2 * is_reusing()):
            with self._changed:
                if slot in self._children:
                    self._children.pop(slot).close()
                if self._closed:
                    raise CrawlError("the crawl has ended")
                child = self._children[slot] = new_child()
            if child.ask(self._setup) is not None:
                return
        raise CrawlError(f"a parser process could not be started with {sys.executable}")


def _delete_spent_bodies(batch: list[_Work], replies: list[Outcome | Exception]) -> None:
    """Delete the bodies that no outcome keeps. The child must not, as its batch may be retried."""
    for (_, capture), reply in zip(batch, replies, strict=True):
        body = None if capture.is_borrowed else capture.body
        if isinstance(body, str) and isinstance(reply, Outcome) and not reply.keeps(body):
            Path(body).unlink(missing_ok=True)


def _bytes_in_memory(capture: Capture) -> int:
    return capture.size if isinstance(capture.body, bytes) else 0


def _deadline(batch: list[_Work]) -> float:
    size = sum(capture.size for _, capture in batch)
    return limits.PARSE_SECONDS + size / limits.PARSED_BYTES_A_SECOND
