"""Taking turns at a host, so that only one worker's pacer speaks to it at any time."""

from time import perf_counter

from sitecomb.engine.fetching.scheduler import Scheduler
from sitecomb.engine.fetching.sites import NO_PERMIT
from sitecomb.job import Job
from sitecomb.store.postgres.hosts import Hosts
from sitecomb.store.postgres.lease import Lease
from sitecomb.store.postgres.state import SharedState
from sitecomb.store.state import Restraint

# Each change of hands costs a pause, so a worker with requests to make keeps a permit this long.
_TERM = 3.0
_TERM_IN_WINDOWS = 4


class Permits:
    def __init__(
        self, job: Job, state: SharedState, hosts: Hosts, scheduler: Scheduler, lease: Lease
    ) -> None:
        self._job = job
        self._state = state
        self._hosts = hosts
        self._scheduler = scheduler
        self._lease = lease
        self._in_line: set[str] = set()
        self._terms: dict[str, float] = {}  # when each may be taken away
        self._returning: set[str] = set()

    @property
    def has_new_needs(self) -> bool:
        return any(map(self._is_new, self._scheduler.unpermitted))

    def settle(self, now: float) -> None:
        scheduler, hosts = self._scheduler, self._scheduler.hosts
        for name in self._terms.keys() & self._hosts.awaited():
            if now > self._terms[name] or not scheduler.has_errands(hosts[name]):
                hosts[name].permit = NO_PERMIT
                del self._terms[name]
                self._returning.add(name)
        # An answer that is still to come may be a refusal, which the next worker must hear of.
        returned = [name for name in self._returning if not hosts[name].pacer.awaits_an_answer]
        self._returning.difference_update(returned)
        needed = sorted(filter(self._is_new, scheduler.unpermitted))
        if returned or needed or (self._in_line and self._hosts.is_any_granted()):
            self._take_up(self._change_places(returned, needed, now))
        if self._lease.until > now:
            # These were only held up by a lease that was late in being renewed.
            for name in scheduler.unpermitted & self._terms.keys():
                scheduler.permit(hosts[name], self._lease)

    def _is_new(self, name: str) -> bool:
        return not (name in self._in_line or name in self._terms or name in self._returning)

    def _change_places(self, returned: list[str], needed: list[str], now: float) -> list[str]:
        """Returns the hosts that are granted."""
        self._in_line.update(needed)
        with self._state.transaction():
            for name in returned:
                pacer = self._scheduler.hosts[name].pacer
                if silence := max(pacer.paused_until - now, pacer.memory):
                    self._state.hold(name, silence)
            self._hosts.step_out(returned)
            self._hosts.line_up(needed)
            return self._hosts.take_granted()

    def _take_up(self, granted: list[str]) -> None:
        self._in_line.difference_update(granted)
        pasts = self._state.restraints(granted) if granted else {}
        for name in granted:
            host, now = self._scheduler.hosts[name], perf_counter()
            host.heed(pasts.get(name, Restraint()), self._job, last_used=now)
            term = max(_TERM, _TERM_IN_WINDOWS * host.pacer.memory)
            self._terms[name] = max(now, host.pacer.paused_until) + term
