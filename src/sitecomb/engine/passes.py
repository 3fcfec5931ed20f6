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
        self._replayed_up_to = 0
        self._news: str | None = None
        self.is_resumed = False

    def begin(self, shape: str) -> None:
        """Afterwards, `Discovery.queued` holds all that there is to do."""
        state, discovery = self._state, self._discovery
        with state.transaction():
            before = state.recall("shape")
            self.is_resumed = before == shape and not state.recall("finished")
            if self.is_resumed:
                for root in state.roots():
                    self._scope.add(root)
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

    @property
    def must_replay(self) -> bool:
        """A seed that redirected late may have brought earlier links into scope."""
        return bool(self._state.recall("must_replay"))

    def replay_some(self) -> None:
        with self._state.transaction():
            pages = self._state.frontier.with_links(self._replayed_up_to, _REPLAYS_A_TURN)
            self._discovery.replay(pages)
            self._replayed_up_to = pages[-1].id if pages else 0
            self._state.note("must_replay", bool(pages))

    def end(self, *, is_finished: bool) -> None:
        self._state.note("finished", is_finished and not self.must_replay)
