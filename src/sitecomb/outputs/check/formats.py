"""Groups findings by their fault, and writes the groups for people and for CI systems."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from html import escape

from sitecomb.common import urls
from sitecomb.common.units import printable, show_count
from sitecomb.outputs.check.finding import Finding
from sitecomb.outputs.check.judge import LinkFault
from sitecomb.rules.link_verdicts import LinkVerdict

# A fault that is named more often than this is in a template, and is fixed in one place.
_PLACES_SHOWN = 3
_LEVELS = {"broken": "error", "unchecked": "error", "moved": "notice"}
_TITLES = {"broken": "Broken link", "unchecked": "Link not checked", "moved": "Link has moved"}


@dataclass(slots=True)
class FaultGroup:
    """Counts the references that have one fault, and keeps the first few."""

    fault: LinkFault
    first: list[Finding] = field(default_factory=list)
    count: int = 0
    pages: int = 0
    last_page: str = ""

    def entries(self) -> Iterator[tuple[Finding, str]]:
        """Yield the findings to show, each with its message."""
        is_long = self.count > _PLACES_SHOWN
        count = f" ({self.count:,} times, on {show_count(self.pages, 'page')})" * is_long
        for finding in self.first[: 1 if is_long else None]:
            label = "not checked: " * (finding.verdict == "unchecked")
            hint = f"; did you mean {finding.suggestion}?" if finding.suggestion else ""
            yield finding, printable(f"{finding.url}: {label}{finding.reason}{hint}{count}")


class FaultGroups(dict[tuple[str, str], FaultGroup]):
    """Holds a group for each target and reason, in the order found."""

    def add(self, finding: Finding, fault: LinkFault) -> FaultGroup:
        """Count a finding, and return its group. Those of one page must come together."""
        address, mark, fragment = finding.url.partition("#")
        target = urls.without_tracking(address) + (mark + fragment) * fault.is_in_fragment
        group = self.get(key := (target, fault.reason)) or self.setdefault(key, FaultGroup(fault))
        group.count += 1
        group.pages += finding.page != group.last_page
        group.last_page = finding.page
        if len(group.first) < _PLACES_SHOWN:
            group.first.append(finding)
        return group

    def having(self, *verdicts: LinkVerdict) -> list[FaultGroup]:
        """Return the groups with these verdicts, in that order."""
        return [each for v in verdicts for each in self.values() if each.fault.verdict == v]


def text(groups: Iterable[FaultGroup]) -> Iterator[str]:
    """Yield lines that an editor or a terminal can jump from."""
    for group in groups:
        yield from (f"{_place(finding)}: {message}" for finding, message in group.entries())


def github(groups: Iterable[FaultGroup]) -> Iterator[str]:
    """Yield GitHub's workflow commands, which mark the lines of a pull request."""
    for finding, message in (entry for group in groups for entry in group.entries()):
        details = {"title": _TITLES[finding.verdict]}
        if not urls.is_web(finding.page):
            details = {"file": printable(finding.page), "line": str(finding.line or 1)} | details
        listed = ",".join(
            f"{name}={value.replace('%', '%25').replace(':', '%3A').replace(',', '%2C')}"
            for name, value in details.items()
        )
        # A log shows the message alone, so it names the place too.
        said = f"{_place(finding)}: {message}".replace("%", "%25")
        yield f"::{_LEVELS[finding.verdict]} {listed}::{said}"


def junit(groups: list[FaultGroup], error: str | None) -> Iterator[str]:
    """Yield a report with a test for each fault, and one for the run. `error` fails that one."""
    failures = sum(group.fault.verdict != "moved" for group in groups)
    counts = (
        f'name="sitecomb check" tests="{len(groups) + 1}" failures="{failures}" '
        f'errors="{int(bool(error))}" skipped="{len(groups) - failures}"'
    )
    yield f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites {counts}>\n  <testsuite {counts}>'
    problem = f'<error message="{escape(error)}"/>' if error else ""
    yield f'    <testcase classname="sitecomb" name="the check ran to its end">{problem}</testcase>'
    for group in groups:
        finding, tag = group.first[0], "skipped" if group.fault.verdict == "moved" else "failure"
        page, url, reason = (escape(printable(each)) for each in (finding.page, *finding[2:4]))
        place = "" if urls.is_web(page) else f' file="{page}" line="{finding.line or 1}"'
        lines = escape("\n".join(text([group])))
        yield f'    <testcase classname="{page}" name="{url}"{place}>'
        yield f'      <{tag} message="{reason}">{lines}</{tag}>\n    </testcase>'
    yield "  </testsuite>\n</testsuites>"


def _place(finding: Finding) -> str:
    return printable(finding.page) + (f":{finding.line}" if finding.line else "")
