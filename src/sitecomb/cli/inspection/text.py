"""Formats a crawl's status and a URL's explanation, as text or as JSON."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime

from sitecomb.api.plain import plain
from sitecomb.common.model import Reason
from sitecomb.common.units import show_count, show_duration, show_size
from sitecomb.inspect.settings import and_more
from sitecomb.inspect.status import HostStatus, Status
from sitecomb.inspect.why import Explanation
from sitecomb.store.queries import UrlStatus

HOST_COLUMNS = ("Host", "Done", "Queued", "Skipped", "Failed", "Requests", "Refusals", "Received")
_HOSTS_SHOWN = 20
_ENDINGS = {"interrupt": "Interrupted", "error": "Stopped by an error"}


def headline(status: Status) -> str:
    if status.condition == "finished":
        return "Finished, but incomplete" if status.incomplete else "Finished"
    cause, held = status.stopped_by or "", status.reasons.get("quarantined")
    start = f"Stopped at {cause}" if cause.startswith("--") else _ENDINGS.get(cause)
    left = f"{show_count(status.urls['queued'], 'URL')} queued"
    left += f" and {held:,} held back" if held else ""
    return f"{start or status.condition.capitalize()}, with {left}"


def time_taken(status: Status) -> str:
    return show_duration(status.seconds) + f" over {status.runs:,} runs" * (status.runs > 1)


def show_time(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S} UTC" if moment else "unknown"


def host_cells(host: HostStatus) -> list[str]:
    return [host.host, *(f"{number:,}" for number in host[1:7]), show_size(host.bytes)]


def json_lines(value: object) -> list[str]:
    """Format a value of the Python API as JSON with the same fields."""
    return json.dumps(plain(value), indent=2).split("\n")


def status_lines(status: Status) -> Iterator[str]:
    advice = "; run the same command to carry on" * (status.condition in ("stopped", "killed"))
    yield from (f"{headline(status)}{advice}.", "")
    if status.seeds:
        yield f"Seeds    {status.seeds[0]}{and_more(1, status.seed_count)}"
    yield f"Scope    {status.scope}"
    keyword = f' (keyword "{status.keyword}")' if status.keyword else ""
    yield f"Outputs  {', '.join(status.outputs)}{keyword}"
    yield f"Started  {show_time(status.started)}"
    yield f"Updated  {show_time(status.updated)}"
    requests = show_count(status.requests, "request")
    yield from (f"Traffic  {requests}, {show_size(status.bytes)}, {time_taken(status)}", "")
    for outcome, total in status.urls.items():
        yield f"{total:>9,} {outcome}"
        for name, number in Counter(status.reasons).most_common():
            if (reason := Reason[name.upper()]).verdict.name.lower() == outcome:
                yield f"{number:>15,} {reason.phrase}"
    if status.workers:
        table = [[f"{w.id} on {w.machine}", w.stage, f"{w.busy_hosts:,}"] for w in status.workers]
        yield from _table([["Worker", "Stage", "Hosts"], *table])
    hosts = status.hosts[:_HOSTS_SHOWN]
    yield from _table([HOST_COLUMNS, *map(host_cells, hosts)])
    if more := len(status.hosts) - len(hosts):
        yield f"and {more:,} more; --format json has them all"
    for host in hosts:
        if host.paused_for >= 1:
            yield f"{host.host} is paused for another {show_duration(host.paused_for)}."


def _table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    yield ""
    for name, *cells in rows:
        yield "  ".join([name.ljust(first), *map(str.rjust, cells, widths)])


def why_lines(known: Explanation) -> Iterator[str]:
    def outcome(status: UrlStatus) -> str:
        is_running = known.condition == "running"
        queued = "waiting, or under way" if is_running else "the next run takes it"
        return f"{status.outcome}: {status.description if status.reason else queued}"

    yield known.url
    if not (known.status or known.as_robots or known.is_gone):
        if known.condition == "finished":
            yield "  Not seen: no page that was crawled links to it."
        else:
            yield "  Not seen so far: the crawl has not finished, and may yet come to it."
        if known.path:
            yield f"  An earlier pass saved it as {known.path}."
        if known.folder and known.folder.outcome != "done":
            yield f"  The folder above it, {known.folder.url}, is {outcome(known.folder)}."
        yield from _version_lines(known)
        yield from ("", "The nearest URLs that it knows:") * bool(known.nearest)
        yield from (f"  {near.outcome:<9}{near.url}" for near in known.nearest)
        return
    size = None if known.size is None else show_size(known.size)
    remark = " (by an earlier pass)" * known.is_old_copy
    remark += " (not there now)" if known.path and not os.path.lexists(known.path) else ""
    gone = "an earlier pass found it" + ", and nothing links to it now" * (not known.chain)
    facts = {
        "Outcome": outcome(known.status) if known.status else known.as_robots,
        "Gone": gone if known.is_gone else None,
        "Ends at": known.final and f"{known.final.url} ({outcome(known.final)})",
        "Rule": known.rule,
        "Depth": known.depth,
        "Content": ", ".join(filter(None, (known.type, size))),
        "Scripts": known.scripts,
        "Saved": known.path and f"{known.path}{remark}",
        **known.archives,
        "Outputs": ", ".join(known.outputs),
        "Matches": None if known.matches is None else f'{known.matches:,} for "{known.keyword}"',
        "Sitemap": known.as_sitemap and outcome(known.as_sitemap),
        "As rules": known.status and known.as_robots,
    }
    yield from (f"  {label:<9}{text}" for label, text in facts.items() if text not in (None, ""))
    yield from _version_lines(known)
    yield from ("", "How it was reached:") * bool(known.chain)
    for number, step in enumerate(known.chain):
        if known.steps_omitted and number == len(known.chain) // 2:
            yield f"  ... {show_count(known.steps_omitted, 'more step')}"
        yield f"  {step.how:<13}{step.url}"


def _version_lines(known: Explanation) -> Iterator[str]:
    """List the versions, unless the only one is the file that is named above."""
    if len(known.versions) > bool(known.path or known.archives):
        yield from ("", "Versions, for sitecomb restore --at:")
        for fetched_at, size, sha256 in known.versions:
            yield f"  {fetched_at}  {'' if size is None else show_size(size):>9}  {sha256[:12]}"
