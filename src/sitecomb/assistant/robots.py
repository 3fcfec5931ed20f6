"""Spares a site the request for its robots.txt before each of an assistant's fetches."""

import threading
from time import perf_counter

from sitecomb.engine.feature import Feature
from sitecomb.engine.worker import Worker
from sitecomb.net.robots import Robots

_SECONDS = 600
_MOST_ORIGINS = 20


class RememberedRobots(Feature):
    """Gives each crawl that it is plugged into the rules that the last ones have read."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[float, Robots]] = {}  # each with the time when it was read
        self._lock = threading.Lock()

    def install(self, worker: Worker) -> None:
        scheduler, usual = worker.scheduler, worker.scheduler.on_new_origin

        def recall(origin: str) -> None:
            usual(origin)
            known, now = self._known.get(origin), perf_counter()
            if known and now < known[0] + _SECONDS:
                scheduler.obey(origin, known[1], None, now)

        scheduler.on_new_origin, scheduler.on_robots = recall, self._remember

    def _remember(self, origin: str, robots: Robots) -> None:
        with self._lock:
            if origin not in self._known or self._known[origin][1] is not robots:
                self._known.pop(origin, None)
                self._known[origin] = perf_counter(), robots
            while len(self._known) > _MOST_ORIGINS:
                del self._known[next(iter(self._known))]
