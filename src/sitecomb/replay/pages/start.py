"""Makes the start page, which shows each site with its pages, files, size and passes."""

from bisect import bisect_left
from collections import defaultdict
from typing import NamedTuple

from sitecomb.common import urls
from sitecomb.replay import rendering
from sitecomb.replay.pages.folders import FolderTotals
from sitecomb.replay.pages.parameters import Parameters
from sitecomb.replay.visit import BrowserVisit
from sitecomb.saved.base import Response, Saved


class HostRow(NamedTuple):
    """Describes what is saved of one origin."""

    root: str
    front: str | None  # the page at which to start reading
    totals: FolderTotals
    passes: int


def page(visit: BrowserVisit, parameters: Parameters) -> Response:
    by_origin = defaultdict[str, list[Saved]](list)
    for each in visit.catalog.files.values():
        by_origin[urls.origin(each.url)].append(each)
    passes, is_site = _passes_by_origin(visit, by_origin), visit.contents.is_site
    hosts = [
        HostRow(origin + "/", _front(visit, files), FolderTotals.of(files, visit), passes[origin])
        for origin, files in by_origin.items()
    ]
    first = urls.origin(visit.contents.start) + "/"
    hosts.sort(key=lambda h: (h.root != first, not is_site(h.root[:-1]), urls.site(h.root)))
    part = parameters.part_of(hosts)
    return rendering.page(
        "start",
        visit=visit,
        here=("", {}),
        part=part,
        sites=[host for host in part.rows if is_site(host.root[:-1])],
        others=[host for host in part.rows if not is_site(host.root[:-1])],
        site_count=sum(is_site(origin) for origin in by_origin),
        totals=FolderTotals.of(list(visit.catalog.files.values()), visit),
    )


def _front(visit: BrowserVisit, files: list[Saved]) -> str | None:
    origin, pages = urls.origin(files[0].url), [each.url for each in files if each.is_page]
    seeds = (visit.contents.start, *visit.contents.source.seeds)
    own = (seed for seed in seeds if urls.origin(seed) == origin and visit.catalog.find(seed))
    top = min(pages, key=lambda url: (url.count("/"), len(url), url), default=None)
    return top and next(own, top)


def _passes_by_origin(visit: BrowserVisit, by_origin: dict[str, list[Saved]]) -> dict[str, int]:
    """Count the passes since each origin's first, less those known to be another crawl's."""
    crawls, passes = visit.contents.crawl.crawls, visit.contents.source.passes
    ends = [end for end in passes.ends if end <= visit.date.moment]
    changed_by = defaultdict[float, set[str]](set)
    for url, events in passes.events.items():
        for event in events if urls.is_web(url) else ():
            changed_by[event.ended].update(crawls.get(urls.origin(url), ()))
    counts = {}
    for origin, files in by_origin.items():
        firsts = (passes.events.get(each.url, [None])[0] for each in files)
        since = min(each.ended if each and each.change == "new" else 0 for each in firsts)
        own = crawls.get(origin, set())
        later = ends[bisect_left(ends, since) :]
        counts[origin] = sum(not changed_by[end] or bool(own & changed_by[end]) for end in later)
    return counts
