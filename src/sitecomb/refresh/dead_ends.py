"""Protects the result file of an earlier run, where there is no saved copy to judge a page by.

If the new file has half of the old one's URLs or fewer, the pages at which the crawl ended
are looked at. If most are one page, forbidden or not found, they fail and the old file stays.
"""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from sitecomb.common import urls
from sitecomb.common.model import Document, Reason, Role, Verdict
from sitecomb.config.job import Job
from sitecomb.engine.output.base import Output
from sitecomb.store.frontier import Record
from sitecomb.store.state import State

_ORIGINS = 20


def fail_dead_ends(job: Job, state: State, output: Output, earlier: Path, draft: Path) -> bool:
    """Fail the pages that have cut off what `earlier` lists. False if there are none."""
    if not (job.seeds and earlier.is_file()) or job.trust_changes:
        return False
    origins = "|".join(map(re.escape, {urls.origin(seed) for seed in job.seeds[:_ORIGINS]}))
    pattern = re.compile(rf"(?:{origins})/(?:[^\s\",]*[^\s\",:])?")
    before, now = (_urls_in(output.entries(path), pattern) for path in (earlier, draft))
    if not before or 2 * len(now) > len(before):
        return False
    records = state.frontier.ended_as(*Reason)
    pages = [(each, page) for each in records if (page := _page_of(state, each))]
    copies = Counter(page.sha256 for _, page in pages)
    suspects = [each for each, page in pages if copies[page.sha256] > 1]
    suspects += (each for each in records if each.reason in (Reason.FORBIDDEN, Reason.MISSING))
    if len(suspects) < max(2, len(pages) / 2):
        is_cut_off = len(pages) <= 2 and _has_lost_its_links(job, records, before)
        suspects = [each for each, page in pages[:1] if is_cut_off and not page.is_listing]
    with state.transaction():
        for record in suspects:
            record.reason = Reason.ERROR_PAGE
            record.detail = f"most of the URLs in {earlier} are no longer found"
            state.frontier.save_ending(record)
    return bool(suspects)


def _has_lost_its_links(job: Job, records: list[Record], before: set[str]) -> bool:
    """Whether nothing links to most of the URLs any more, though no option narrows the crawl."""
    is_narrow = any(each.verdict is Verdict.SKIPPED and each.role >= Role.PAGE for each in records)
    is_walked = not (job.seeds_only or job.depth_limit == 0 or is_narrow)
    return is_walked and 2 * len(before.difference(each.url for each in records)) >= len(before)


def _page_of(state: State, record: Record) -> Document | None:
    is_read = record.has_links or record.reason in (Reason.RESULT, Reason.LISTING)
    page = state.document(record.url) if is_read and record.reason is not Reason.REDIRECT else None
    return page if page and page.type.family == "page" else None


def _urls_in(entries: Iterable[str], pattern: re.Pattern[str]) -> set[str]:
    return {url for entry in entries for url in pattern.findall(entry)}
