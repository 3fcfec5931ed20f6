"""How a run went, in plain values."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from sitecomb.common.model import ChangeCounts, ExitCode, Problem, Reason, Verdict
from sitecomb.engine import summary as engine
from sitecomb.engine.output.results import Results

# The engine's names for what one output lacks and another has. They speak of `grep`, though the
# output may be the user's own.
_WHEN_ALONE = {Reason.UNSEARCHED: Reason.UNREADABLE, Reason.UNSEARCHED_LARGE: Reason.TOO_LARGE}


class Failure(NamedTuple):
    """A URL that is missing from the results, in whole or in part, though no option said so."""

    url: str
    reason: str  # one of a closed set, such as "missing" or "timeout"
    detail: str


@dataclass(frozen=True, kw_only=True)
class Summary:
    """The last three are of this run. The rest include the runs that it resumed."""

    # Whether it ran to its end and lacks nothing. A link to a page that is gone is no lack.
    is_complete: bool
    failures: list[Failure] = field(repr=False)
    reasons: Mapping[str, int]  # how many URLs ended in each way
    queued: int
    stopped_at: str | None = None  # the budget that ended this run early, such as "--max-time"
    checksummed: int = 0  # files that were checked against a checksum file
    renamed: int = 0  # files that are not saved under the server's names
    as_listed: int = 0  # files taken on a listing's word, which `recheck` would ask about
    changes: ChangeCounts | None = None  # since the pass before; None until a refresh is complete
    noise: int = 0  # how many of the unchanged differ in noise or in the template
    deleted: int = 0  # files that this run removed, with `delete`
    logged_in_with: tuple[str, ...] = ()  # such as "a cookie file"; empty for a visitor
    with_secrets: tuple[str, ...] = field(default=(), repr=False)  # URLs whose bodies hold one
    login_warnings: tuple[str, ...] = ()  # such as that it was refused, or never asked for
    requests: int
    bytes: int
    seconds: float


def of_an_empty_job() -> Summary:
    """Sum up a run that had no seeds."""
    return Summary(
        is_complete=True, failures=[], reasons={}, queued=0, requests=0, bytes=0, seconds=0
    )


def error_of(ending: engine.RunSummary) -> str | None:
    """Say why the run could make no result, if it could not."""
    if ending.error or ending.exit_code is not ExitCode.STOPPED:
        return ending.error
    totals = ending.totals
    causes = (
        f": {url} ({Problem(reason, detail).describe()})"
        for reason, examples in totals.examples.items()
        if totals.seeds[reason]
        for url, detail in examples
    )
    return "no seed could be crawled" + next(causes, "")


def summarise(ending: engine.RunSummary, results: Results, *, was_stopped: bool) -> Summary:
    totals = ending.totals
    lost = [r for r in totals.reasons if r.incomplete or r.verdict is Verdict.FAILED]
    is_cut = was_stopped or ending.budget or totals.queued
    reasons: Counter[str] = Counter()
    for reason, count in totals.reasons.items():
        reasons[_name(reason)] += count
    return Summary(
        is_complete=ending.exit_code is ExitCode.FINISHED and not is_cut,
        failures=[
            Failure(url, _name(problem.reason), problem.describe())
            for url, problem in results.problems(lost)
        ],
        reasons=dict(reasons),
        queued=totals.queued,
        stopped_at=ending.budget,
        checksummed=ending.checksummed,
        renamed=ending.renamed,
        as_listed=totals.as_listed,
        changes=None if is_cut else ending.changes,
        noise=0 if is_cut else ending.noise,
        deleted=ending.deleted,
        logged_in_with=ending.logged_in_with,
        with_secrets=ending.with_secrets,
        login_warnings=ending.login_warnings,
        requests=ending.requests,
        bytes=ending.bytes,
        seconds=ending.seconds,
    )


def as_if_alone(reason: Reason) -> Reason:
    return _WHEN_ALONE.get(reason, reason)


def _name(reason: Reason) -> str:
    return as_if_alone(reason).name.lower()
