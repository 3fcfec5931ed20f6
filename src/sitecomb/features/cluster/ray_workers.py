"""Starts workers on a Ray cluster. Ray restarts those that die, and holds no state.

Each is an ordinary worker that joins through the database. The command that started them is one
too, but owns no host: it shows the progress and the results, and finishes the outputs.
"""

import dataclasses
import logging
import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from sitecomb.common.errors import CrawlError, SitecombError, UsageError
from sitecomb.config.job import Job
from sitecomb.config.options import Settings
from sitecomb.engine.observer import Observer
from sitecomb.engine.output.base import Output
from sitecomb.engine.policy.plan import Plan
from sitecomb.store import notes
from sitecomb.store.postgres.workers import WorkerRegistry
from sitecomb.store.state import State

_Ending = tuple[str | None, str | None]  # the error and the budget at which a worker stopped
RayWork = Callable[[str, Job, Sequence[Output]], _Ending]
S = TypeVar("S", bound=Settings)

_TO_CONNECT = 5.0
_ASK_EVERY = 2.0
_TO_LEAVE = 30.0
# These are totals, so each worker gets a part.
_DIVIDED = ("max_pages", "max_total", "bandwidth")


class RayWorkers:
    """Starts, watches and dismisses a leader's workers on Ray."""

    def __init__(self, plan: Plan, observer: Observer, crawl: RayWork) -> None:
        self._crawl = crawl
        assert plan.job.ray
        self._plan, self._observer = plan, observer
        self._token = os.urandom(8).hex()
        self._ray, self._was_connected = _connect(plan.job.ray)
        self._running: list[Any] = []
        self.budget: str | None = None  # the option at which a worker has stopped

    def launch(self) -> None:
        """Start the workers, each with its part of the budgets."""
        ray, job = self._ray, self._plan.job
        cores = int(ray.cluster_resources().get("CPU", 0))
        count = min(job.workers or max(cores, 1), *(getattr(job, k) or 10**9 for k in _DIVIDED))
        if count > cores:
            self._observer.note(f"Ray has {cores} CPUs for {count} workers; the rest wait for one")
        task = ray.remote(num_cpus=1, max_retries=-1, scheduling_strategy="SPREAD")(work)
        outputs = [_with_absolute_paths(output) for output in self._plan.outputs]
        self._running = [
            task.remote(
                self._crawl,
                _with_absolute_paths(_part_of(job, number, count)),
                outputs,
                self._token,
            )
            for number in range(count)
        ]

    def has_gone(self) -> bool:
        """Whether every worker has ended. One that had to stop ends the whole crawl."""
        if not self._running:
            return True
        ended, self._running = self._ray.wait(
            self._running, num_returns=len(self._running), timeout=0
        )
        try:
            endings: list[_Ending] = self._ray.get(ended)
        except self._ray.exceptions.RayError as error:
            cause = str(error).strip().rpartition("\n")[2]
            raise CrawlError(f"a worker failed on Ray: {cause}") from None
        for failure, budget in endings:
            if failure:
                raise CrawlError(failure)
            self.budget = budget or self.budget
        return not self._running

    def dismiss(self, state: State) -> None:
        """Wait for the workers to commit and seal, since only the last can finish the outputs."""
        state.set(notes.IS_DISMISSED.of(self._token), True)
        deadline = time.monotonic() + _TO_LEAVE
        while self._running and time.monotonic() < deadline:
            _, self._running = self._ray.wait(
                self._running, num_returns=len(self._running), timeout=_ASK_EVERY
            )
            # Those that are left may be waiting for a CPU.
            if not any(w.is_at_work and w.fetches for w in WorkerRegistry(state.db).everyone()):
                return

    def check(self, state: State) -> None:
        """Raise the error at which a worker halted, as Ray itself may tell of it too late."""
        if error := state.get(notes.HALTED_AT.of(self._token)):
            raise CrawlError(error)

    @staticmethod
    def halt(state: State, token: str, error: str) -> None:
        """Leave a worker's error in the state, for its leader to raise."""
        state.set(notes.HALTED_AT.of(token), _located(error))

    @staticmethod
    def has_dismissed(state: State, token: str) -> bool:
        """Whether the leader with this token has told its workers to leave."""
        return state.get(notes.IS_DISMISSED.of(token))

    def close(self) -> None:
        """Cancel the workers that still run, and end a connection to Ray that was made here."""
        for task in self._running:
            self._ray.cancel(task)
        if not self._was_connected:
            self._ray.shutdown()


def work(crawl: RayWork, job: Job, outputs: Sequence[Output], leader: str) -> _Ending:
    """Run one worker, on a machine of Ray's choice."""
    try:
        error, budget = crawl(leader, job, outputs)
    except SitecombError as failure:
        error, budget = str(failure), None
    return error and _located(error), budget


def _located(error: str) -> str:
    return f"on {socket.gethostname()}: {error}"


def _connect(address: str) -> tuple[Any, bool]:
    """Return Ray, and whether the program had connected to it already."""
    try:
        import ray
    except ImportError:
        raise UsageError("--ray needs Ray: install sitecomb[cluster]") from None
    if ray.is_initialized():
        return ray, True
    host, _, port = address.removeprefix("ray://").rpartition(":")
    is_main = threading.current_thread() is threading.main_thread()
    on_terminate = signal.getsignal(signal.SIGTERM)
    try:
        if address != "auto":
            # Ray itself would go on trying for many minutes.
            socket.create_connection((host.strip("[]"), int(port)), _TO_CONNECT).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise CrawlError(f"cannot reach Ray at {address}: {cause}") from None
    finally:
        if is_main:
            # Ray's own handler would end the program without a commit.
            signal.signal(signal.SIGTERM, on_terminate)
    return ray, False


def _part_of(job: Job, number: int, count: int) -> Job:
    totals = {key: getattr(job, key) for key in _DIVIDED}
    parts: dict[str, Any] = {k: (total + number) // count for k, total in totals.items() if total}
    return dataclasses.replace(job, ray=None, workers=None, **parts)


def _with_absolute_paths(settings: S) -> S:
    """Copy the settings for a worker, which starts in another folder."""
    values = {field.name: getattr(settings, field.name) for field in dataclasses.fields(settings)}
    paths: dict[str, Any] = {k: v.absolute() for k, v in values.items() if isinstance(v, Path)}
    return dataclasses.replace(settings, **paths)
