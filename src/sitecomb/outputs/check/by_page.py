"""Gives `map --check` the broken targets of each page, as soon as they are known."""

from collections import deque

from sitecomb.common import urls
from sitecomb.engine.output.results import Results
from sitecomb.outputs.check.judge import Judge, nofollow_notes
from sitecomb.outputs.check.targets import FILE, address_of


class PageChecker:
    """Judges a crawl's links, a page at a time."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._judge = Judge(results.state, results.name_of, results.job.skip)

    def targets_of(self, page: str) -> "BrokenTargets":
        """Return what follows the targets of this page."""
        return BrokenTargets(self._judge, page)

    def notes(self) -> list[str]:
        """Return what the user should know of the pages that were not read."""
        return nofollow_notes(self._results.state)


class BrokenTargets:
    """Finds what is broken on one page, or in the stylesheets and scripts that it loads."""

    def __init__(self, judge: Judge, page: str) -> None:
        self._judge = judge
        self._sources = {page: None}
        self._unsettled = deque(judge.targets_of(page))
        self._assets = {address_of(each) for each in self._unsettled if each[0] == FILE}

    def are_known(self, *, final: bool) -> bool:
        """Whether every target has its verdict, or will get no other."""
        while self._unsettled and (final or self._judge.is_settled(self._unsettled[0])):
            source = self._judge.source_at(self._unsettled.popleft())
            if source and source not in self._sources:
                self._sources[source] = None
                self._unsettled += self._judge.targets_of(source)
        return not self._unsettled

    def reasons(self) -> dict[str, str]:
        """Return why each is broken. A URL keeps its fragment only if the fault lies there."""
        self.are_known(final=True)
        found = {}
        for source in self._sources:
            for finding, fault in self._judge.findings_on(source):
                address = urls.identity(finding.url.partition("#")[0])
                if finding.verdict == "broken":
                    found[finding.url if fault.is_in_fragment else address] = finding.reason
        # As in an entry, the assets come first.
        return dict(sorted(found.items(), key=lambda each: each[0] not in self._assets))
