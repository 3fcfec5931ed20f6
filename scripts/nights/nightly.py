"""Runs the nights: edit the site, refresh the mirror through the night's trouble, and check it."""

import math
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import TextIO

from scripts.nights import checks, faults
from scripts.nights.faults import Trouble
from scripts.nights.mirror import Mirror
from scripts.nights.records import Night, Report
from scripts.nights.server import Server
from scripts.nights.site import Site
from scripts.nights.versions import VersionCheck


@dataclass(frozen=True)
class Options:
    nights: int
    seed: int
    stop: bool = False
    examples: int = 3
    connections: int = 1
    versions: bool = True


def run(options: Options, folder: Path, out: TextIO) -> Report:
    def chance(purpose: str) -> Random:
        # Separate streams keep the edits and faults the same whatever the crawler asks for.
        return Random(f"{options.seed} {purpose}")

    site, report = Site(chance("edits")), Report(options.seed, out, options.examples)
    with closing(Server(site, chance("tokens"))) as server, ThreadPoolExecutor(1) as pool:
        mirror = Mirror(folder, server, options.connections)
        first = _refresh(mirror, server, report, [], Trouble(), None)
        if first.run.code != 0 or first.saved.keys() != site.contents.keys():
            raise RuntimeError(f"the first download is not the site:\n{first.run.err}")
        check_faults = checks.FaultCheck(site, report)
        check_arrivals = checks.ArrivalCheck(site, report)
        check_changes = checks.ChangesCheck(mirror, report)
        check_versions = VersionCheck(mirror, server, report, chance("versions"))
        troubles = faults.plan(chance("faults"), site)
        for number in range(1, options.nights + 1):
            before, edits = report.nights[-1], site.edit(number)
            limit = check_versions.size_limit(number) if options.versions else None
            night = _refresh(mirror, server, report, edits, next(troubles), limit)
            _count(site, night, report)
            check_faults(before, night)
            checks.check_exit_code(site, night, report)
            check_arrivals(night)
            # These two spend their time waiting for commands that only read.
            changes = pool.submit(check_changes, night)
            if options.versions:
                check_versions(night, is_last=number == options.nights)
            changes.result()
            report.end_night()
            if options.stop and report.violations:
                break
    report.print_totals()
    return report


def _refresh(
    mirror: Mirror,
    server: Server,
    report: Report,
    edits: list[tuple[str, list[str]]],
    trouble: Trouble,
    size_limit: int | None,
) -> Night:
    """Run `get`, and add the night to the report with what the mirror now holds."""
    number, before = len(report.nights), report.nights[-1] if report.nights else None
    if before:
        # No two runs share a second, so each night has a date. The checks fill most of the wait.
        time.sleep(max(0, before.second - time.time()))
    run, summary = mirror.get(number, trouble, size_limit)
    answers, second = list(server.answers), math.ceil(time.time())
    night = Night(
        number, edits, trouble, size_limit, run, summary, answers, server.was_faulty, second
    )
    report.nights.append(night)

    # A small refresh that stopped early may start again, and a killed one may have finished.
    night.is_resumed = bool(before) and not before.is_finished and "resuming: " in run.err
    night.answers_of_pass = (before.answers_of_pass if night.is_resumed else []) + answers

    if "Traceback" in run.err or (run.code not in (0, 3, 4) if summary else not trouble.kill):
        report.violation("get crashed", f"exit {run.code}")
    digests = mirror.digests(mirror.output)
    for path, sha256 in digests.items():
        kept = before and before.saved.get(path)
        if kept and kept.sha256 == sha256:
            night.saved[path] = kept
        elif (path, sha256) in server.sent:
            night.saved[path] = server.sent[path, sha256]
        else:
            report.violation("a file holds bytes that its URL never gave", path)
    if summary:
        manifest = mirror.manifest(mirror.output)
        night.marked_gone = {path for path, row in manifest.items() if row.get("gone")}
        listed = {path: row["sha256"] for path, row in manifest.items()}
        for path in sorted({path for path, _ in listed.items() ^ digests.items()}):
            report.violation("the manifest differs from the files", path)
    return night


def _count(site: Site, night: Night, report: Report) -> None:
    counts = report.counts
    for name, _ in night.edits:
        counts[f"edits: {name}"] += 1
    for kind in {answer.fault.kind for answer in night.answers if answer.fault}:
        counts[f"faults: {kind}"] += 1
    counts["faults: kill"] += night.was_killed
    counts["faults: budget"] += bool(night.summary and night.summary["stopped_at"])
    kind = "other" if not night.is_clean else "clean, edited" if night.edits else "clean, unedited"
    removed = {a.path for a in night.answers if a.path in report.nights[-2].saved}
    known = {answer.path for answer in night.answers} & (site.contents.keys() | removed)
    counts[f"nights ({kind})"] += 1
    counts[f"nights ({kind}): requests"] += len(night.answers)
    counts[f"nights ({kind}): requests beyond one a URL"] += len(night.answers) - len(known)
