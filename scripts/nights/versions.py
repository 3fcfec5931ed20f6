"""Checks that every file the mirror has held can be restored, within the size limit."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from random import Random

from scripts.nights.mirror import Mirror, date
from scripts.nights.records import Night, Report
from scripts.nights.server import Server, digest
from tests.support.command import Run

# In each hundred nights, one restores every date since the last such night. Four with a small
# limit follow it, and may drop what it has just checked.
_PERIOD, _SWEEP, _LIMITED = 100, 13, range(14, 18)


@dataclass(eq=False)
class _Version:
    """A file as the mirror held it for one or more nights."""

    sha256: str
    size: int
    is_replaced: bool = False
    may_be_dropped: bool = False
    # After a kill, one run may replace a file twice, so that the model misses a version.
    may_have_successor: bool = False
    was_restored: bool = False


class VersionCheck:
    def __init__(self, mirror: Mirror, server: Server, report: Report, chance: Random) -> None:
        self._mirror, self._server, self._report, self._chance = mirror, server, report, chance
        self._versions: dict[str, list[_Version]] = {}
        self._by_night: list[dict[str, _Version]] = []
        self._swept = 0
        self._record(report.nights[0])

    def size_limit(self, night: int) -> int | None:
        """Choose a night's limit: first one that fits each URL's latest version, then any."""
        if night % _PERIOD not in _LIMITED:
            return None
        is_last = night % _PERIOD == _LIMITED[-1]
        share = self._chance.choice([0.2, 0.7]) if is_last else self._chance.choice([1.5, 3])
        return int(share * max(sum(version.size for version in self._latest()), 50_000))

    def __call__(self, night: Night, is_last: bool) -> None:
        self._record(night)
        if night.size_limit:
            self._allow_drops(night.size_limit)
        if night.was_killed and not is_last:
            return
        if night.size_limit and not night.was_killed:
            self._check_size(night)
        # The dates since the last whole run hold every version that has been replaced since.
        nights = self._report.nights
        numbers = set(range(max(old.number for old in nights[:-1] if old.summary), night.number))
        if night.number % 3 == 0:
            numbers.add(self._chance.randrange(night.number))
        if is_last or night.number % _PERIOD == _SWEEP:
            numbers.update(range(self._swept, night.number))
            self._swept = night.number
        with ThreadPoolExecutor(2) as pool:
            for problems, run in pool.map(self._restore, sorted(numbers)):
                self._report.counts["dates restored"] += 1
                for kind, detail in problems:
                    if kind:
                        self._report.violation(kind, detail, run)
                    else:
                        self._report.counts[detail] += 1
        if night.number % 4 == 0 and not night.was_killed:
            self._check_why(self._chance.choice(sorted(self._versions)))

    def _record(self, night: Night) -> None:
        before = self._by_night[-1] if self._by_night else {}
        now = {}
        for path, copy in night.saved.items():
            now[path] = before.get(path)
            if not now[path] or now[path].sha256 != copy.sha256:
                now[path] = _Version(copy.sha256, copy.size)
                self._versions.setdefault(path, []).append(now[path])
        for path, version in before.items():
            if now.get(path) is not version:
                version.is_replaced = True
                version.may_have_successor = self._report.nights[night.number - 1].was_killed
                self._report.counts["versions made"] += 1
        self._by_night.append(now)

    def _earlier(self) -> list[list[_Version]]:
        return [[v for v in versions if v.is_replaced] for versions in self._versions.values()]

    def _latest(self) -> list[_Version]:
        return [versions[-1] for versions in self._earlier() if versions]

    def _allow_drops(self, limit: int) -> None:
        earlier = [version for versions in self._earlier() for version in versions]
        if sum(version.size for version in earlier) <= limit:
            return
        latest = self._latest()
        fits = sum(version.size for version in latest) <= limit
        kept = {version for version in latest if fits and not version.may_have_successor}
        for version in earlier:
            version.may_be_dropped |= version not in kept

    def _check_size(self, night: Night) -> None:
        """Add up the files of the state that have the bytes of a replaced file."""
        earlier = {version.sha256 for versions in self._earlier() for version in versions}
        # The same bytes may have come again, and be waiting for a verdict.
        earlier -= {answer.sha256 for answer in night.answers_of_pass}
        files = [file for file in (self._mirror.output / ".sitecomb").rglob("*") if file.is_file()]
        size = sum(f.stat().st_size for f in files if digest(f.read_bytes()) in earlier)
        self._report.counts["nights whose size limit was checked"] += 1
        if size > night.size_limit:
            self._report.violation("versions exceed the size limit", f"{size:,} bytes")

    def _restore(self, number: int) -> tuple[list[tuple[str | None, str]], Run]:
        """Restore a night. Return pairs of a violation and its detail, or of None and a count."""
        # A date takes in the whole of its second, and the next run starts in the one after.
        second = self._report.nights[number].second - 1
        output = self._mirror.folder / f"restored-{number}"
        run = self._mirror.ask("restore", "--at", date(second), "--output", output.name)
        found, manifest = self._mirror.digests(output), self._mirror.manifest(output)
        shutil.rmtree(output, ignore_errors=True)
        at = f"at night {number} ({date(second)})"
        if run.code not in (0, 3):
            return [("restore failed", f"exit {run.code} {at}")], run
        results: list[tuple[str | None, str]] = []
        if {path: row["sha256"] for path, row in manifest.items()} != found:
            results.append(("restore wrote a wrong manifest", at))
        named = {
            self._mirror.path(url) for url in re.findall(r"http://\S*[\w/]", run.err + run.out)
        }
        expected = self._by_night[number]
        for path in sorted(expected.keys() | found.keys()):
            version = expected.get(path)
            if version and found.get(path) == version.sha256:
                if version.is_replaced and not version.was_restored:
                    results.append((None, "versions restored byte for byte"))
                    version.was_restored = True
            elif self._was_in_flight(number, path, found.get(path)):
                continue
            elif path in found:
                kind = "the wrong bytes" if version else "a file that was not there"
                results.append((f"restore gave {kind}", f"{path} {at}"))
            elif not version.may_be_dropped:
                results.append(("a version within the limits was lost", f"{path} {at}"))
            elif path not in named or run.code != 3:
                results.append(("a dropped version was not named, with exit 3", f"{path} {at}"))
            else:
                results.append((None, "dropped versions that restore named"))
        if run.code == 3 and found.keys() >= expected.keys() and not self._is_killed(number):
            results.append(("restore gave exit 3, and lacked nothing", at))
        return results, run

    def _is_killed(self, number: int) -> bool:
        return self._report.nights[number].was_killed

    def _was_in_flight(self, number: int, path: str, sha256: str | None) -> bool:
        """Say whether a killed run may have decided on this file, but not yet moved it."""
        night = self._report.nights[number]
        answers = [answer for answer in night.answers_of_pass if answer.path == path]
        fetched = {answer.sha256 if answer.status == 200 else None for answer in answers}
        if path not in night.saved and path in self._by_night[number - 1]:
            fetched.add(self._by_night[number - 1][path].sha256)
        return night.was_killed and sha256 in fetched

    def _check_why(self, path: str) -> None:
        run = self._mirror.ask("why", self._mirror.url(path), "--format", "json")
        rows = (json.loads(run.out) if run.out else {}).get("versions") or []
        listed = {(row["sha256"], row["size"]) for row in rows if row["fetched_at"]}
        self._report.counts["lists of versions compared"] += 1
        kept = {(v.sha256, v.size) for v in self._versions[path] if not v.may_be_dropped}
        if kept - listed:
            self._report.violation("why left out a version", f"{path}: {min(kept - listed)}", run)
        for sha256, _ in listed:
            if (path, sha256) not in self._server.sent:
                self._report.violation("why listed bytes never served", f"{path}: {sha256}", run)
