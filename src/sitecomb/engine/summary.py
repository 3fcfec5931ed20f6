"""Says how a run ended, and which exit code follows from that."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from sitecomb.common import urls
from sitecomb.common.model import ChangeCounts, ExitCode, Reason, RunKind, Verdict
from sitecomb.config.job import Job
from sitecomb.engine.policy.plan import Plan
from sitecomb.store import notes
from sitecomb.store.queries import StateQueries
from sitecomb.store.state import State
from sitecomb.store.variations import Variations

_ANSWERED = (
    Reason.UNREADABLE,
    Reason.TOO_LARGE,
    Reason.NO_TEXT,
    Reason.UNSEARCHED,
    Reason.UNSEARCHED_LARGE,
    Reason.UNRENDERED,
    Reason.ERROR_PAGE,
    Reason.NOT_THE_FILE,
    Reason.MISMATCH,
)
# On a refresh, these leave the good copy in place of a seed.
_KEPT = (Reason.CHALLENGE, Reason.LOGGED_OUT, Reason.NEEDS_LOGIN)
_EXAMPLES, _PARAMETERS = 10, 3


class Example(NamedTuple):
    """Names one URL that ended for some reason, for the summary to show."""

    url: str
    detail: str


@dataclass(slots=True)
class PassTotals:
    """Counts the whole pass so far, earlier runs of it included."""

    reasons: Counter[Reason]
    seeds: Counter[Reason | None]
    examples: dict[Reason, list[Example]]
    queued: int
    unchanged: int
    shells: int  # pages that are empty until their scripts have run
    is_refresh: bool
    merged: int  # links that differed from a known URL only by a session id
    pages: int  # how many of the results are pages
    reported: Counter[Reason]  # the failures that are an output's result, and so no lack
    loads_more: str | None = None  # what a script loads that only a browser can find, and where
    ends_at_nofollow: bool = False  # no page beyond the seeds was read, as they say nofollow
    repeats: tuple[tuple[str, int], ...] = ()  # the parameters behind most repeats, and how many

    # Features fill these in.
    entry_page: str | None = None  # the file to open, of a mirror with converted links
    buttons: Counter[str] = field(default_factory=Counter)  # links left alone, by shape
    as_listed: int = 0  # results that were taken on a listing's word, with no request

    @classmethod
    def of(cls, plan: Plan, state: State) -> "PassTotals":
        """Read the totals from the state."""
        reported = plan.pages.count_reported(state.frontier)
        frontier, is_refresh = state.frontier, state.get(notes.RUN_KIND) == RunKind.REFRESH
        everything, seeds = Counter[Reason | None](), Counter[Reason | None]()
        for reason, named, number in frontier.tally():
            everything[reason] += number
            if named and reason is not Reason.REDIRECT:
                seeds[reason] += number
        reasons = Counter({reason: everything[reason] for reason in Reason if everything[reason]})
        examples = {
            reason: [
                Example(urls.without_fragment(record.url), record.detail)
                for record in frontier.ended_as(reason, limit=_EXAMPLES)
            ]
            for reason in reasons
            if (_is_a_miss(reason) and reasons[reason] > reported[reason])
            or reason in (Reason.MAX_BYTES, Reason.NO_SITEMAP, Reason.FOREIGN_FTP, Reason.DEAD_LINK)
            or (reason is Reason.NO_TEXT and seeds[reason])
        }
        unchanged, shells = frontier.count_unchanged(), frontier.count_shells()
        queued, merged = everything[None], state.get(notes.MERGED_LINKS)
        pages = StateQueries(state).count_pages()
        counts = queued, unchanged, shells, is_refresh, merged, pages, reported
        loads_more = state.get(notes.LOADS_MORE) or None
        is_cut = bool(reasons[Reason.NOFOLLOW]) and ends_at_the_seeds(plan.job, state)
        repeats = Variations(state.db).behind_repeats(_PARAMETERS) if reasons[Reason.REPEAT] else []
        return cls(reasons, seeds, examples, *counts, loads_more, is_cut, tuple(repeats))


@dataclass(slots=True)
class RunSummary:
    """Holds the totals of the pass, the cost of this run, and why it ended."""

    totals: PassTotals
    roots: list[str]
    requests: int
    bytes: int
    seconds: float
    budget: str | None  # the option that ended the run early
    error: str | None  # why the crawl had to stop
    waits_for_a_site: bool = False  # one went down, and the next run carries on with it
    with_secrets: tuple[str, ...] = ()  # the URLs whose stored bodies hold a secret of the login
    growing: tuple[str, ...] = ()  # the parameters that make most of a queue that was growing

    # Features fill these in.
    logged_in_with: tuple[str, ...] = ()
    login_warnings: tuple[str, ...] = ()
    is_login_refused: bool = False  # in this run, so the same command would fail again
    checksummed: int = 0  # files of the pass that were checked against a checksum file
    renamed: int = 0  # files of the pass that are not saved under the server's names
    changes: ChangeCounts | None = None  # once a pass that has one before it has no URL left
    noise: int = 0  # how many of the unchanged differ in noise or in the template
    deleted: int = 0  # files that this run removed, as they are gone
    is_undone: bool = False  # an output has declined to do what was asked, and has said why

    @property
    def exit_code(self) -> ExitCode:
        """This says whether the result is whole, lacks something, or could not be made."""
        seeds = self.totals.seeds
        missed = sum(number for reason, number in seeds.items() if reason and _is_a_miss(reason))
        missed += seeds[Reason.NO_TEXT]
        reached = seeds.total() - missed + sum(seeds[reason] for reason in _ANSWERED)
        if self.totals.is_refresh:
            reached += sum(seeds[reason] for reason in _KEPT)
        if self.totals.reasons[Reason.SITEMAP]:
            # Sitemaps lead to pages even when no seed does.
            reached += self.totals.reasons[Reason.RESULT]
        if self.error or (missed and not reached):
            return ExitCode.STOPPED
        unreported = self.totals.reasons - self.totals.reported
        # Only a queue that is not empty leads to another round of the yield rule.
        missed += 0 if self.totals.queued else unreported[Reason.DEFERRED]
        if missed or self.is_undone or any(reason.incomplete for reason in unreported):
            return ExitCode.INCOMPLETE
        return ExitCode.INCOMPLETE if self.totals.ends_at_nofollow else ExitCode.FINISHED


def ends_at_the_seeds(job: Job, state: State) -> bool:
    """Whether a pass that was to go further has ended with no page read but its seeds."""
    frontier = state.frontier
    return not (
        job.depth_limit == 0 or frontier.has_queued() or frontier.has_read_beyond_the_seeds()
    )


def _is_a_miss(reason: Reason) -> bool:
    return reason.incomplete or reason.verdict is Verdict.FAILED or reason is Reason.ROBOTS
