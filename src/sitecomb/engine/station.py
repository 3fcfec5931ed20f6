"""Where a run does its work. `Station` is a state on this machine, which it has to itself."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from sitecomb.engine.crew import Crew, Parts
from sitecomb.engine.plan import Plan
from sitecomb.engine.workspace import Workspace, open_workspace
from sitecomb.errors import CrawlError


class Posting(NamedTuple):
    space: Workspace
    crew: Callable[[Parts], Crew]


class Station:
    def __init__(self, plan: Plan, stack: ExitStack) -> None:
        self._space = stack.enter_context(open_workspace(plan))
        self.state = self._space.state

    @contextmanager
    def enter(self) -> Iterator[Posting]:
        yield Posting(self._space, Crew)

    def has_begun(self) -> None:
        pass

    def is_severed_by(self, error: CrawlError) -> bool:
        """Whether the run may enter again and carry on."""
        return False
