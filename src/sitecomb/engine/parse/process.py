"""This is a parser process. It reads pickled batches from stdin and answers on stdout."""

import faulthandler
import gc
import os
import pickle
import signal
import sys
from contextlib import suppress
from dataclasses import fields
from functools import cache, partial
from operator import attrgetter
from pathlib import Path
from time import monotonic
from typing import BinaryIO

from sitecomb.common import limits
from sitecomb.common.model import Outcome
from sitecomb.documents import deadline, progress
from sitecomb.engine.parse.analysis import Analyser
from sitecomb.engine.policy.plan import Plan
from sitecomb.store.staging import Staging

# The pool still has the task, and a tuple is pickled several times faster than an object.
_without_task = attrgetter(*(field.name for field in fields(Outcome)[1:]))


def answer_batches() -> None:
    """Answer batches until the crawl closes the pipe."""
    # The replies get a descriptor of their own, out of reach of a stray print.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    requests = sys.stdin.buffer
    if sys.platform != "win32":
        # A child inherits both from a program that ignores or blocks the signal.
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
    with suppress(EOFError, pickle.UnpicklingError, OSError):
        timer = _Timer(replies)
        deadline.on_extension(timer.extend)
        progress.on_member(partial(_tell, replies))
        analyse = _analyser_for(*pickle.load(requests))
        gc.freeze()
        reply: list[object] = []
        while True:
            _tell(replies, reply)
            message = pickle.load(requests)
            if isinstance(message[0], Plan):
                # Another crawl has taken this process over.
                analyse, reply = _analyser_for(*message), []
                continue
            seconds, batch, progress.left_out = message
            timer.start(seconds)
            reply = [r if isinstance(r, OSError) else _without_task(r) for r in analyse(batch)]
            _die_in(0)
    # The crawl is gone; an orderly exit would only complain about the closed pipe.
    os._exit(0)


def _analyser_for(plan: Plan, staging: str) -> Analyser:
    _limit_memory(plan)
    return Analyser(plan, Staging(Path(staging)))


def _tell(replies: BinaryIO, message: object) -> None:
    try:
        pickle.dump(message, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()
    except OSError:
        # The crawl is gone, and a scan could keep this process busy for hours.
        os._exit(0)


class _Timer:
    """Ends this process at a batch's deadline, and tells the pool when a reader has moved that."""

    def __init__(self, replies: BinaryIO) -> None:
        self._replies = replies
        self._end = self._untold = 0.0

    def start(self, seconds: float) -> None:
        """Set the deadline that far from now."""
        self._end, self._untold = monotonic() + seconds, 0.0
        _die_in(seconds)

    def extend(self, seconds: float) -> None:
        """Move the deadline, once the changes come to a second."""
        self._untold += seconds
        if abs(self._untold) < 1:
            return
        _tell(self._replies, self._untold)
        self.start(max(self._end + self._untold - monotonic(), 0.001))


def _limit_memory(plan: Plan) -> None:
    """Cap what a document can make a parser take, unless a user's own code runs here."""
    ours = "sitecomb.outputs", "sitecomb.ranking"
    is_ours = all(type(each).__module__.startswith(ours) for each in plan.outputs)
    if sys.platform == "linux" and is_ours:
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if soft == resource.RLIM_INFINITY or soft > limits.PARSER_BYTES:
            resource.setrlimit(resource.RLIMIT_DATA, (limits.PARSER_BYTES, hard))


def _die_in(seconds: float) -> None:
    """Set a deadline, or cancel it with 0. No timer needs the GIL, so a hung C parser ends too."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_REAL, seconds)
    elif seconds:
        faulthandler.dump_traceback_later(seconds, file=_nowhere(), exit=True)
    else:
        faulthandler.cancel_dump_traceback_later()


@cache
def _nowhere() -> int:
    return os.open(os.devnull, os.O_WRONLY)
