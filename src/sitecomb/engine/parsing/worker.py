"""A parser process. It reads pickled batches from stdin and answers on stdout."""

import faulthandler
import gc
import os
import pickle
import signal
import sys
from contextlib import suppress
from dataclasses import fields
from functools import cache
from operator import attrgetter
from pathlib import Path

from sitecomb import limits
from sitecomb.engine.parsing.analysis import Analyser
from sitecomb.engine.plan import Plan
from sitecomb.model import Capture, Outcome, Reason, Task
from sitecomb.store.staging import Staging
from sitecomb.units import show_size

_UNREAD = (Reason.UNREADABLE, Reason.TOO_LARGE)
# The pool still has the task, and a tuple is pickled several times faster than an object.
_without_task = attrgetter(*(field.name for field in fields(Outcome)[1:]))


def main() -> None:
    # The replies get a descriptor of their own, out of reach of a stray print.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    requests = sys.stdin.buffer
    if sys.platform != "win32":
        # A child inherits both from a program that ignores or blocks the signal.
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
    with suppress(EOFError, pickle.UnpicklingError, OSError):
        plan, staging = pickle.load(requests)
        stage = Staging(Path(staging))
        analyse = Analyser(plan, stage)
        _limit_memory(plan)
        gc.freeze()
        gc.set_threshold(50_000)
        reply: list[object] = []
        while True:
            pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()
            seconds, batch = pickle.load(requests)
            _die_in(seconds)
            attempts = [_attempt(analyse, plan, stage, task, capture) for task, capture in batch]
            reply = [
                each if isinstance(each, OSError) else _without_task(each) for each in attempts
            ]
            _die_in(0)
    # The crawl is gone; an orderly exit would only complain about the closed pipe.
    os._exit(0)


def _limit_memory(plan: Plan) -> None:
    """A small document can make a parser take all there is. A user's own code may need it all."""
    is_ours = all(type(each).__module__.startswith("sitecomb.outputs") for each in plan.outputs)
    if sys.platform == "linux" and is_ours:
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if soft == resource.RLIM_INFINITY or soft > limits.PARSER_BYTES:
            resource.setrlimit(resource.RLIMIT_DATA, (limits.PARSER_BYTES, hard))


def _die_in(seconds: float) -> None:
    """0 cancels. Neither timer needs the GIL, so a hung C parser ends too, even an orphaned one."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_REAL, seconds)
    elif seconds:
        faulthandler.dump_traceback_later(seconds, file=_nowhere(), exit=True)
    else:
        faulthandler.cancel_dump_traceback_later()


@cache
def _nowhere() -> int:
    return os.open(os.devnull, os.O_WRONLY)


def _attempt(
    analyse: Analyser, plan: Plan, stage: Staging, task: Task, capture: Capture
) -> Outcome | OSError:
    try:
        verdict = capture.verdict
        outcome = Outcome(task, *verdict) if verdict else _analysed(analyse, task, capture)
        if capture.head.wire and (verdict or outcome.reason in _UNREAD):
            from sitecomb.engine.parsing.salvage import salvage

            salvage(plan, stage, capture, outcome)
    except OSError as error:
        if capture.is_borrowed:
            return Outcome(task, Reason.UNREADABLE, error.strerror or str(error))
        return error
    return outcome


def _analysed(analyse: Analyser, task: Task, capture: Capture) -> Outcome:
    try:
        return analyse(task, capture)
    except OSError:
        raise
    except MemoryError:
        most = show_size(limits.PARSER_BYTES)
        return Outcome(task, Reason.TOO_LARGE, f"out of memory; a parser may take {most} at most")
    except Exception as error:
        return Outcome(task, Reason.UNREADABLE, f"{type(error).__name__}: {error}"[:200])


if __name__ == "__main__":
    main()
