"""Runs an update on a thread of its own, so that Ctrl-C lands in a wait and not in the engine."""

import threading
from collections.abc import Callable
from typing import TypeVar

Progress = Callable[[int, int], None]
_T = TypeVar("_T")
_POLL_SECONDS = 0.1


def run_apart(
    work: Callable[[Progress, threading.Event], _T], progress: Progress, stop: threading.Event
) -> _T:
    """Return the result of `work`, and tell `progress` on the calling thread.

    An exception on this thread first has the work end in good order. A second does not wait.
    """
    must_stop, has_ended = threading.Event(), threading.Event()
    counts: list[tuple[int, int]] = []
    results: list[_T] = []
    errors: list[BaseException] = []

    def note(done: int, total: int) -> None:
        counts[:] = [(done, total)]

    def run() -> None:
        try:
            results.append(work(note, must_stop))
        except BaseException as error:
            errors.append(error)
        finally:
            has_ended.set()

    threading.Thread(target=run, name="sitecomb-index", daemon=True).start()
    try:
        is_over = False
        while not is_over:
            if stop.is_set():
                must_stop.set()
            is_over = has_ended.wait(_POLL_SECONDS)
            if counts:
                progress(*counts[0])
    except BaseException:
        must_stop.set()
        while not has_ended.wait(_POLL_SECONDS):
            pass
        raise
    if errors:
        raise errors.pop()
    return results[0]
