"""Prints a run's summary: what was taken, what each rule left out, and what to do next."""

from collections.abc import Iterator, Sequence

from sitecomb.cli import parameters
from sitecomb.cli.display import Display
from sitecomb.common.model import ExitCode, Reason
from sitecomb.common.units import show_count, show_duration, show_size
from sitecomb.config.job import Job
from sitecomb.engine.output.base import OutputSummary
from sitecomb.engine.summary import PassTotals, RunSummary
from sitecomb.inspect.settings import and_more, show_scope, show_seeds_only

_FILTERS = (Reason.ACCEPT, Reason.REJECT, Reason.TYPE, Reason.REJECT_TYPE, Reason.LANGUAGE)
_SHAPES = 12


def report(
    summary: RunSummary,
    job: Job,
    display: Display,
    outputs: Sequence[OutputSummary],
    *,
    interrupted: bool,
    can_resume: bool,
) -> None:
    totals = summary.totals
    for line in (line for output in outputs for line in output.details):
        display.error(line)
    for line in (line for output in outputs for line in output.notes):
        display.note(line)
    for output in outputs[:-1]:
        display.note(output.headline)
    display.note(f"{_headline(summary, outputs)} ({_cost(summary, job)})")
    if summary.changes and not (interrupted or summary.error or summary.budget):
        display.note(f"Changes: {summary.changes}")
        if summary.noise:
            what = f"{'differs' if summary.noise == 1 else 'differ'} only in noise or the template"
            display.note(f"{summary.noise:>9,} {what} (see changes --all)")
    display.note(f"Scope: {_scope(job, summary.roots)}")
    if (means := summary.logged_in_with) and summary.exit_code is not ExitCode.STOPPED:
        display.note(f"Logged in with {' and '.join(means)}")
    for warning in summary.login_warnings:
        display.error(warning)
    if leaks := summary.with_secrets:
        display.error(
            f"A secret of the login is in the stored body of {leaks[0][:200]}"
            f"{and_more(1, len(leaks))}; take care with whom you share the output"
        )
    for reason, count in totals.reasons.items():
        if reason is Reason.RESULT:
            others = show_count(count - totals.pages, "other file")
            display.note(f"{count:>9,} OK: {show_count(totals.pages, 'page')}, {others}")
        if reason in (Reason.RESULT, Reason.SITEMAP_NAMES):
            continue
        is_error = reason.incomplete or (reason is Reason.ROBOTS and totals.seeds[reason])
        examples = totals.examples.get(reason, []) if display.failures_shown[reason] < count else []
        say = display.error if is_error and examples else display.note
        say(f"{count:>9,} {reason.phrase}")
        if reason is Reason.REPEAT:
            say(f"          {parameters.repeats(totals.repeats)}")
        for url, detail in examples:
            say(f"          {url[:200]}" + (f" ({detail})" if detail else ""))
        if 0 < len(examples) < count:
            say(f"          and {count - len(examples):,} more")
        if reason is Reason.UNSAFE:
            for line in _left_alone(totals):
                display.note(" " * 10 + line)
    if totals.as_listed:
        display.note(
            f"{totals.as_listed:>9,} taken on a listing's word, with no request (see --recheck)"
        )
    if summary.checksummed:
        display.note(f"{summary.checksummed:>9,} checked against a checksum file")
    if summary.renamed:
        display.note(f"{summary.renamed:>9,} renamed on disk (see --names)")
    if totals.merged:
        display.note(f"{totals.merged:>9,} merged with a URL that differs only by a session id")
    if totals.ends_at_nofollow:
        display.error(
            "The crawl ended at its seed, which says nofollow. --ignore-nofollow follows its "
            "links, and still obeys robots.txt."
        )
    if summary.exit_code is not ExitCode.STOPPED:
        for hint in _hints(totals, job):
            display.note(hint)
    if summary.growing:
        display.note(parameters.growing_queue(summary.growing))

    left = f"{show_count(totals.queued, 'URL')} still queued"
    advice = "run the same command to carry on" if can_resume else "use --state DIR to resume"
    if summary.is_login_refused:
        advice = "correct the login before you run it again"
    if job.paths:
        left, advice = "files left", "they were not read"
    elif not totals.queued and totals.reasons[Reason.QUARANTINED]:
        left = "changed pages still held back"
    elif not totals.queued:
        # Links were being converted, say, or an archive indexed.
        left = "every URL crawled, but the output unfinished"
    if summary.error:
        display.error(f"sitecomb: error: {summary.error}")
        display.note(f"Stopped with {left}; {advice}.")
    elif interrupted:
        display.note(f"Interrupted with {left}; {advice}.")
    elif summary.budget:
        display.note(f"Stopped at {summary.budget} with {left}; {advice}.")
    elif summary.waits_for_a_site and can_resume:
        display.note(f"The site went down; what is left stays queued, so {advice}.")
    elif summary.exit_code is ExitCode.STOPPED and totals.seeds[Reason.NEEDS_LOGIN]:
        display.error("sitecomb: error: the site needs a login; see --login and --cookies")
    elif summary.exit_code is ExitCode.STOPPED:
        display.error("sitecomb: error: no seed could be crawled")
    elif summary.exit_code is ExitCode.INCOMPLETE:
        display.note("Finished, but incomplete.")


def _left_alone(totals: PassTotals) -> Iterator[str]:
    shapes = sorted(totals.buttons.items(), key=lambda each: (-each[1], each[0]))
    yield from (f"{shape} ({count:,})" for shape, count in shapes[:_SHAPES])
    if len(shapes) > _SHAPES:
        yield f"and {show_count(len(shapes) - _SHAPES, 'other shape')}"
    yield "--safe RE follows those that you know to change nothing"


def _hints(totals: PassTotals, job: Job) -> Iterator[str]:
    reasons = totals.reasons
    has_none = not (totals.queued or reasons[Reason.SITEMAP] or reasons[Reason.BAD_SITEMAP])
    if job.sitemaps and not job.reads_sitemaps:
        yield "No sitemap was read: their URLs have depth 1, and this run takes only its seeds."
    elif job.sitemaps and has_none:
        verb = "found" if reasons[Reason.NO_SITEMAP] else "read"
        yield f"No sitemap was {verb}, so only links were followed."
    is_walked = not (job.paths or job.seeds_only or job.depth == 0 or totals.queued)
    if job.links_in and is_walked and reasons[Reason.RESULT] == totals.seeds[Reason.RESULT]:
        yield "Nothing beyond the seeds was taken; check --links-in."
    if totals.shells and job.render:
        yield f"{show_count(totals.shells, 'page')} stayed empty in the browser."
    elif totals.shells and not job.paths:
        verb = "is empty until its" if totals.shells == 1 else "are empty until their"
        yield f"{show_count(totals.shells, 'page')} {verb} scripts run; try --render."
    elif totals.loads_more:
        yield f"Not saved: {totals.loads_more}. --render finds what scripts load."
    if totals.entry_page:
        yield f"To browse the mirror, open {totals.entry_page}"


def _headline(summary: RunSummary, outputs: Sequence[OutputSummary]) -> str:
    reasons = summary.totals.reasons
    filters = [reason for reason in _FILTERS if reasons[reason]]
    if not reasons[Reason.RESULT] and filters:
        found = show_count(sum(reasons[reason] for reason in filters), "file")
        return f"{found} found, all {' or '.join(reason.phrase for reason in filters)}"
    unchanged = summary.totals.unchanged if len(outputs) == 1 and not summary.changes else 0
    counts = {"unchanged": unchanged, "deleted": summary.deleted}
    return outputs[-1].headline + "".join(f", {n:,} {name}" for name, n in counts.items() if n)


def _cost(summary: RunSummary, job: Job) -> str:
    requests = show_count(summary.requests, "request") + ", "
    requests = "" if job.paths and not summary.requests else requests
    return f"{requests}{show_size(summary.bytes)}, {show_duration(summary.seconds)}"


def _scope(job: Job, roots: list[str]) -> str:
    if job.paths:
        return f"{job.paths[0]}{and_more(1, len(job.paths))}, on this machine"
    if job.seeds_only:
        return show_seeds_only(len(job.seeds))
    return show_scope(job.scope, job.depth_limit, roots, len(roots))
