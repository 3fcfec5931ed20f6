"""Tells an error page at the seed without a state, from the result file of an earlier run."""

import re
from pathlib import Path

from sitecomb import urls
from sitecomb.job import Job
from sitecomb.model import Hop, Reason, RunKind
from sitecomb.read import links
from sitecomb.store.state import State


def fail_a_dead_end(job: Job, state: State, earlier: Path) -> None:
    """Fail the pass's only page if it leads nowhere, and the earlier file shows that it did."""
    is_walked = job.seeds and not job.seeds_only and job.depth_limit != 0
    if not is_walked or job.trust_changes or state.recall("run_kind") == RunKind.REFRESH:
        return
    found = state.frontier.ended_as(Reason.RESULT, Reason.LISTING, limit=2)
    page = state.document(found[0].url) if len(found) == 1 else None
    if not (page and earlier.is_file()) or page.type.family != "page" or page.is_listing:
        return
    seed, folder = found[0], urls.folder(found[0].url)
    lines = links.unpack(page.links) if page.links else []
    if any(line.startswith(Hop.LINK + folder) for line in lines):
        return
    below = re.compile(re.escape(folder) + r"[^\s\",]*[^\s\",:]")
    with earlier.open(encoding="utf-8", errors="replace") as file:
        if all(state.frontier.find(url) for line in file for url in below.findall(line)):
            return
    seed.reason, seed.detail = Reason.ERROR_PAGE, f"it leads to none of the URLs in {earlier}"
    with state.transaction():
        state.frontier.settle(seed)
