"""`status`: an overview as text or as JSON."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from sitecomb.cli import stdout
from sitecomb.cli.inspection import source
from sitecomb.cli.inspection.overview import HOST_COLUMNS, VERDICTS, Overview, show_time
from sitecomb.cli.wording import and_more
from sitecomb.model import Verdict
from sitecomb.units import show_count, show_duration, show_size

_HOSTS_SHOWN = 20


def run_status(state: str, style: str) -> int:
    overview = source.read(state, Overview.of)
    if style == "json":
        stdout.write(json.dumps(_fields(overview), indent=2) + "\n")
    else:
        stdout.write_lines(_lines(overview))
    return 0


def _lines(overview: Overview) -> Iterator[str]:
    job_info, history, load = overview.job_info, overview.history, overview.load
    advice = "; run the same command to carry on" * (overview.condition in ("stopped", "killed"))
    yield f"{overview.headline}{advice}."
    yield ""
    if job_info.seeds:
        yield f"Seeds    {job_info.seeds[0]}{and_more(1, job_info.seed_count)}"
    yield f"Scope    {overview.scope}"
    keyword = f' (keyword "{job_info.options["keyword"]}")' if "keyword" in job_info.options else ""
    yield f"Outputs  {', '.join(job_info.outputs)}{keyword}"
    yield f"Started  {show_time(history.started)}"
    yield f"Updated  {show_time(history.updated)}"
    requests = show_count(load.requests, "request")
    yield f"Traffic  {requests}, {show_size(load.bytes)}, {overview.time_taken}"
    yield ""
    for verdict in VERDICTS:
        yield f"{overview.verdicts[verdict]:>9,} {verdict.name.lower()}"
        for reason, number in overview.reasons.most_common():
            if reason.verdict is verdict:
                yield f"{number:>15,} {reason.phrase}"
    yield ""
    if overview.workers:
        table = [[f"{w.id} on {w.machine}", w.stage, f"{w.busy_hosts:,}"] for w in overview.workers]
        yield from _aligned([["Worker", "Stage", "Hosts"], *table])
        yield ""
    hosts = overview.hosts[:_HOSTS_SHOWN]
    yield from _aligned([HOST_COLUMNS, *(host.cells for host in hosts)])
    if more := len(overview.hosts) - len(hosts):
        yield f"and {more:,} more; --format json has them all"
    for host in hosts:
        if host.held_for >= 1:
            yield f"{host.name} is being left alone for another {show_duration(host.held_for)}."


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        yield "  ".join([name.ljust(first), *map(str.rjust, cells, widths)])


def _fields(overview: Overview) -> dict[str, object]:
    job_info, history = overview.job_info, overview.history
    return {
        "condition": overview.condition,
        "stopped_by": history.ending if overview.condition == "stopped" else None,
        "incomplete": overview.is_incomplete,
        "seeds": job_info.seeds,
        "seed_count": job_info.seed_count,
        "scope": overview.scope,
        "outputs": job_info.outputs,
        "started": _iso(history.started),
        "updated": _iso(history.updated),
        "seconds": round(history.seconds, 3),
        "runs": history.runs,
        **overview.load._asdict(),
        "urls": _by_verdict(overview.verdicts),
        "reasons": {reason.name.lower(): number for reason, number in overview.reasons.items()},
        "workers": [worker._asdict() for worker in overview.workers],
        "hosts": [
            {
                "host": host.name,
                **_by_verdict(host.verdicts),
                **host.load._asdict(),
                "paused_for": round(host.held_for, 1),
            }
            for host in overview.hosts
        ],
    }


def _by_verdict(counts: Counter[Verdict]) -> dict[str, int]:
    return {verdict.name.lower(): counts[verdict] for verdict in VERDICTS}


def _iso(moment: float | None) -> str | None:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%SZ}" if moment else None
