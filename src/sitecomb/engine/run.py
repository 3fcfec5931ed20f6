"""What outlasts a loop. A worker that joins its crawl again does so with a new one."""

from dataclasses import dataclass

from sitecomb.engine.budget import Budget
from sitecomb.engine.observer import Observer
from sitecomb.engine.plan import Plan


@dataclass(slots=True)
class Run:
    plan: Plan
    observer: Observer
    budget: Budget
    is_interrupted: bool = False
    error: str | None = None
    waits_for_a_site: bool = False
    had_last_word: bool = False
    is_finished: bool = False  # the state is told only by `conclude`

    def must_stop(self) -> bool:
        return self.is_interrupted or bool(self.error)
