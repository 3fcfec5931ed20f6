"""All that a report shows, read from one snapshot and cut to a bounded size."""

from dataclasses import dataclass
from typing import NamedTuple

from sitecomb.cli.inspection.broken import BROKEN, REFUSED, BrokenLinks
from sitecomb.cli.inspection.chart import Traffic
from sitecomb.cli.inspection.overview import Overview
from sitecomb.cli.inspection.sizes import Sizes
from sitecomb.model import UNUSABLE, Reason, Verdict
from sitecomb.outputs.grep import Found
from sitecomb.store.queries import Ended, StateQueries
from sitecomb.store.reader import Snapshot

LISTED = 50
_CHARTS = 3
_DOCUMENTS = 25
_EXAMPLES = 3


class Matches(NamedTuple):
    searched: int
    matching: int
    total: int
    best: list[tuple[str, Found]]

    @classmethod
    def of(cls, queries: StateQueries) -> "Matches":
        found = ((url, Found.of(data)) for url, data in queries.highest("grep", _DOCUMENTS))
        best = [(url, Found(total, matches[:_EXAMPLES])) for url, (total, matches) in found]
        return cls(*queries.counts("grep"), best)


@dataclass(frozen=True, slots=True)
class Findings:
    overview: Overview
    sizes: Sizes
    traffic: list[Traffic]
    matches: Matches | None
    broken: BrokenLinks
    refused: list[Ended]
    unusable: list[Ended]
    left_out: dict[Reason, list[Ended]]

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Findings":
        overview, queries = Overview.of(snapshot), StateQueries(snapshot.state)
        asked = [host.name for host in overview.hosts[:_CHARTS] if host.load.requests]

        def first(reasons: tuple[Reason, ...], most: int) -> list[Ended]:
            # Asking for no more than there are ends the scan at the last of them.
            return queries.ended_as(reasons, min(most, sum(overview.reasons[r] for r in reasons)))

        skipped = [r for r, _ in overview.reasons.most_common() if r.verdict is Verdict.SKIPPED]
        has_broken = any(reason in BROKEN for reason in overview.reasons)
        return cls(
            overview,
            Sizes.of(queries.sizes()),
            [Traffic.of(queries, host, overview.history) for host in asked],
            Matches.of(queries) if "grep" in overview.job_info.outputs else None,
            BrokenLinks.of(queries) if has_broken else BrokenLinks([], True),
            first(REFUSED, LISTED),
            first(UNUSABLE, LISTED),
            {reason: first((reason,), _EXAMPLES) for reason in skipped},
        )

    def count(self, reasons: tuple[Reason, ...]) -> int:
        return sum(self.overview.reasons[reason] for reason in reasons)
