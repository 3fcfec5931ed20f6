"""Passes pages through a browser on their way to the parsers."""

import itertools
import re
from collections import deque
from collections.abc import Callable
from html import escape
from time import perf_counter

from sitecomb.common import limits, media
from sitecomb.common.errors import CrawlError, UsageError
from sitecomb.common.model import Capture, Outcome, Problem, Reason, Task, Verdict
from sitecomb.common.units import show_duration
from sitecomb.engine.fetch.recording import Recorder
from sitecomb.engine.parse.pool import Parsers
from sitecomb.engine.policy.plan import Plan
from sitecomb.engine.schedule.scheduler import Scheduler
from sitecomb.engine.stats import RunStats
from sitecomb.features.render import rules
from sitecomb.features.render.browser.handle import VARIABLE, Browser, find_browser
from sitecomb.features.render.browser.messages import (
    Ask,
    ExploringLimits,
    Opened,
    OpenTab,
    Order,
    Progressed,
    Reply,
    Report,
    Started,
    StopTab,
)
from sitecomb.features.render.relay import MOST_BYTES, LocalAnswers, Relay, decoded
from sitecomb.features.render.rules import Refusals
from sitecomb.features.render.tabs import Visit
from sitecomb.net import coding
from sitecomb.rules.challenge import is_challenge
from sitecomb.rules.scope import Scope

_TABS = 4
_BACKLOG = 8
_MOST = ExploringLimits(routes=300, growth=100, screens=2_000)
# For the browser to open a tab or to close one. After that it is taken for lost.
_PATIENCE = 30.0
# A longer gap between two steps was ours: Ctrl-Z, a laptop's sleep or a blocked pipe.
_LONGEST_STEP = 1.0
# A NUL shows UTF-16, which the other patterns cannot read.
_MAY_RUN = re.compile(rb"[<:]script|\bon[a-z]+\s*=|shadowrootmode|\0", re.IGNORECASE)


class Renderer(Parsers):
    """Runs each page in a browser on its way to the parsers.

    A page that cannot be rendered goes on as it was sent, and its outcome says so.
    """

    def __init__(
        self,
        plan: Plan,
        parsers: Parsers,
        scope: Scope,
        scheduler: Scheduler,
        recorder: Recorder,
        stats: RunStats,
        wake: Callable[[], None],
        local: LocalAnswers | None,
    ) -> None:
        self._plan, self._job, self._parsers = plan, plan.job, parsers
        self._scheduler, self._wake = scheduler, wake
        self._refusals = Refusals(plan, scope, stats.observer)
        self._relay = Relay(
            plan, scheduler, recorder, stats.budget, self._refusals, self._send, local
        )
        self._program = find_browser()
        self._queue: deque[Visit] = deque()
        self._open: dict[int, Visit] = {}
        self._tabs = itertools.count()
        self._faults: dict[int, tuple[str | None, str | None]] = {}
        self._stepped_at = perf_counter()
        self._is_left = self._is_broken = False
        self._browser = Browser(self._program, self._job.user_agent, wake)
        if error := self._browser.wait_for_start():
            self.close()
            raise UsageError(f"--render cannot start {self._program}: {error} (see {VARIABLE})")

    @property
    def is_full(self) -> bool:
        return self._parsers.is_full

    def hand_over(self) -> None:
        self._parsers.hand_over()

    def cached(self, url: str) -> Capture | None:
        return self._relay.capture_of(url)

    def __len__(self) -> int:
        # In full, they could fill the crawl's backlog and so hold up their own requests.
        return len(self._parsers) + bool(self._queue or self._open)

    def submit(self, task: Task, capture: Capture) -> None:
        is_status_only = self._plan.policies[task.kind].is_status_only(task)
        if capture.verdict or is_status_only or not self._is_page(task, capture):
            self._parsers.submit(task, capture)
        elif not self._is_left:
            self._queue.append(Visit(next(self._tabs), task, capture))
            self._hold_if_behind()
            self._wake()

    def collect(self) -> list[Outcome]:
        if not self._is_left:
            self._step()
        outcomes = self._parsers.collect()
        for outcome in outcomes:
            fault, lack = self._faults.pop(outcome.task.id, (None, None))
            if lack and not fault and outcome.document and outcome.document.is_shell:
                fault = f"it is empty without {lack}"
            if fault and outcome.reason.verdict is not Verdict.FAILED:
                outcome.reason, outcome.detail = Reason.UNRENDERED, fault
        return outcomes

    def leave(self) -> None:
        """Drop the pages not yet rendered, which stay in the frontier for the next run."""
        self._is_left = True
        self._queue.clear()
        self._open.clear()

    def close(self) -> None:
        """End the browser."""
        self._browser.close()

    def _is_page(self, task: Task, capture: Capture) -> bool:
        start = coding.peek(next(coding.pieces(capture.body, None), b""), capture.head)
        kind = self._plan.policies[task.kind].identify(task, capture.head, start) or media.UNKNOWN
        # A bucket's listing and a sitemap count as pages too.
        return kind.extension in ("html", "xhtml")

    def _send(self, order: Order) -> None:
        self._browser.send(order)

    def _step(self) -> None:
        for report in self._browser.reports():
            self._take_report(report)
        now = perf_counter()
        passed, self._stepped_at = min(now - self._stepped_at, _LONGEST_STEP), now
        if self._browser.is_lost or self._is_broken:
            self._replace_browser("the browser crashed")
        elif not all(self._keep_time(visit, passed) for visit in self._open.values()):
            self._replace_browser("the browser hung")
        while self._queue and self._has_a_tab_for(self._queue[0]):
            self._begin(self._queue.popleft())
        self._hold_if_behind()

    def _hold_if_behind(self) -> None:
        self._scheduler.set_paused(len(self._queue) >= _BACKLOG)

    def _has_a_tab_for(self, visit: Visit) -> bool:
        is_alone = visit.is_suspect or any(other.is_suspect for other in self._open.values())
        return len(self._open) < (1 if is_alone else _TABS) and not self.is_full

    def _begin(self, visit: Visit) -> None:
        head, body = visit.capture.head, decoded(visit.capture, MOST_BYTES)
        if isinstance(body, Problem):
            visit.blame(body.detail)
            self._end(visit, None)
        elif is_challenge(head, body) or not _MAY_RUN.search(body):
            # A challenge is not ours to solve, and a page with no script would come out the same.
            self._end(visit, None)
        else:
            self._open[visit.tab] = visit
            fields = rules.of_page(head, body, self._job)
            url = self._plan.job.logins.secrets.reveal(visit.capture.url)
            self._send(OpenTab(visit.tab, url, Reply(200, fields, body), _MOST))

    def _take_report(self, report: Report) -> None:
        if isinstance(report, Started):
            if report.error:
                raise CrawlError(f"cannot start {self._program} again: {report.error}")
            return
        visit = self._open[report.tab]
        if isinstance(report, Opened):
            visit.is_loading, visit.seconds = True, 0.0
        elif isinstance(report, Progressed):
            visit.progressed_at = visit.seconds
        elif isinstance(report, Ask):
            self._relay.ask(visit, report)
        elif report.is_broken and not visit.is_suspect:
            # One of the browser's processes may have died before this page came.
            self._is_broken = True
        else:
            if report.stream:
                self._refusals.note(visit, report.stream, "streams are not opened")
            visit.fault = report.error or visit.fault
            self._end(self._open.pop(report.tab), report.html)

    def _keep_time(self, visit: Visit, passed: float) -> bool:
        """Stop a page that is over its limits, and say whether the browser still answers."""
        if not visit.is_loading:
            visit.seconds += passed
            return visit.seconds < _PATIENCE
        if not any(call.is_queued or self._job.bandwidth for call in visit.awaits):
            visit.seconds += passed
        timeout = self._job.timeout
        if visit.seconds - visit.progressed_at > timeout:
            visit.blame(f"it was still loading after {show_duration(timeout)}")
        elif visit.seconds > (longest := timeout * limits.PAGE_TIMEOUTS):
            visit.blame(f"it still had more to show after {show_duration(longest)}")
        elif not visit.is_over_limit:
            return True
        visit.is_loading, visit.seconds = False, 0.0
        self._send(StopTab(visit.tab))
        return True

    def _replace_browser(self, fault: str) -> None:
        """Start a new browser, and retry each open page alone. One lost again is to blame."""
        self._browser.close()
        self._is_broken = False
        while self._open:
            visit = self._open.popitem()[1]
            self._relay.forget(visit)
            if visit.is_suspect:
                visit.fault = fault
                self._end(visit, None)
            else:
                again = Visit(next(self._tabs), visit.task, visit.capture, is_suspect=True)
                self._queue.appendleft(again)
        self._browser = Browser(self._program, self._job.user_agent, self._wake)

    def _end(self, visit: Visit, html: bytes | None) -> None:
        self._relay.forget(visit)
        if visit.fault or visit.lack:
            self._faults[visit.task.id] = visit.fault, visit.lack
        if html is not None:
            # As with what the browser loaded, this makes them assets of the page.
            tags = (f'<link rel="preload" href="{escape(url)}">' for url in sorted(visit.data))
            html += "".join(tags).encode()
        self._parsers.submit(visit.task, visit.capture._replace(rendered=html))
