"""The pace of each host, kept for all the crawls of a process, at once or one after another."""

import os
import sys
import threading

from sitecomb.config.job import Job
from sitecomb.net.pacing import Heartbeat, Pace, Pacer

# A host that no crawl is using is remembered for this long after it last held a request back.
_REMEMBERED = 600.0
# One absurd Retry-After must not shut a host out of every later crawl.
_LONGEST_MEMORY = 24 * 3_600.0
_MOST_IDLE = 2_000


class Paces:
    """The paces of the hosts that are being crawled, and of a bounded number that were."""

    def __init__(self) -> None:
        self.clear()

    def __len__(self) -> int:
        return len(self._used) + len(self._idle)

    def clear(self) -> None:
        self._lock = threading.Lock()
        self._used: dict[str, Pace] = {}
        self._idle: dict[str, tuple[float, Pace]] = {}  # each with the time to forget it

    def join(self, host: str, job: Job, heartbeat: Heartbeat, now: float) -> Pacer:
        with self._lock:
            if host not in self._used:
                until, pace = self._idle.pop(host, (now, None))
                self._used[host] = pace if pace and until > now else Pace()
            return Pacer(job, self._used[host], heartbeat)

    def leave(self, pacers: dict[str, Pacer], now: float) -> None:
        with self._lock:
            for host, pacer in pacers.items():
                pacer.close(now)
                if (pace := self._used.get(host)) and not pace.pacers:
                    until = min(pace.binds_until + _REMEMBERED, now + _LONGEST_MEMORY)
                    self._idle[host] = until, self._used.pop(host)
            kept = [entry for entry in self._idle.items() if entry[1][0] > now]
            self._idle = dict(sorted(kept, key=lambda entry: entry[1][0])[-_MOST_IDLE:])


PROCESS = Paces()
if sys.platform != "win32":
    # The threads that hold its locks and its turns do not exist in the child.
    os.register_at_fork(after_in_child=PROCESS.clear)


class Pacers:
    """One crawl's pacers."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._pacers: dict[str, Pacer] = {}
        self.heartbeat = Heartbeat()

    def open(self, host: str, now: float) -> Pacer:
        pacer = self._pacers[host] = PROCESS.join(host, self._job, self.heartbeat, now)
        return pacer

    def close(self, now: float) -> None:
        pacers, self._pacers = self._pacers, {}
        PROCESS.leave(pacers, now)
