"""Where a run takes up the work: resuming a pass over the site, or starting a new one."""

from sitecomb.engine.discovery import Discovery
from sitecomb.engine.observer import Observer
from sitecomb.scope import Scope
from sitecomb.store.state import State
from sitecomb.units import show_duration

_REPLAYS_A_TURN = 100
_HOLD_WORTH_A_NOTE = 5.0


class Pass:
    def __init__(self, state: State, scope: Scope, discovery: Discovery) -> None:
        self._state = state
        self._scope = scope
        self._discovery = discovery
        self._last_root = 0
        self._news: str | None = None
        self.is_resumed = False

    def begin(self, shape: str) -> None:
        """Within a transaction. Afterwards, `Discovery.queued` holds all that there is to do."""
        state, discovery = self._state, self._discovery
        before = state.recall("shape")
        self.is_resumed = before == shape and not state.recall("finished")
        if self.is_resumed:
            self.catch_up()
        else:
            state.begin_pass(shape)
            discovery.add_seeds()
        discovery.queued.clear()
        discovery.queued.update({(origin, rank): n for origin, rank, n in state.frontier.queues()})
        if before == shape:
            self._news = "refreshing a finished crawl"
        elif before:
            self._news = "what is crawled has changed: starting a new pass"

    def introduce(self, observer: Observer, done: int, queued: int) -> None:
        news = f"resuming: {done:,} done, {queued:,} queued" if self.is_resumed else self._news
        if news:
            observer.note(news)
        for host, seconds in self._state.holds().items():
            if seconds >= _HOLD_WORTH_A_NOTE:
                observer.note(f"{host}: server asked for {show_duration(seconds)} more")

    def catch_up(self) -> None:
        """Take in the roots that earlier runs, or other workers, have added to the scope."""
        for number, root in self._state.roots(after=self._last_root).items():
            self._last_root = number
            if self._scope.add(root):
                self._discovery.forget_offers()

    @property
    def must_replay(self) -> bool:
        """A seed that redirected late may have brought earlier links into scope."""
        return self._state.recall("replay_after") is not None

    def replay_some(self) -> None:
        """Within a transaction."""
        if (after := self._state.recall("replay_after")) is not None:
            pages = self._state.frontier.with_links(after, _REPLAYS_A_TURN)
            # First, as the replay itself may widen the scope and call for another.
            self._state.note("replay_after", pages[-1].id if pages else None)
            self._discovery.replay(pages)

    def end(self, *, is_finished: bool) -> None:
        self._state.note("finished", is_finished and not self.must_replay)
