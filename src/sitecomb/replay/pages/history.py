"""Makes the pages of the passes, of what one pass changed, and of a URL's versions."""

from math import inf
from typing import NamedTuple

from sitecomb.common import urls
from sitecomb.inspect.changes import UrlChange, read_changes
from sitecomb.replay import rendering
from sitecomb.replay.date import PRESENT, Date
from sitecomb.replay.pages import differences
from sitecomb.replay.pages.parameters import BadRequest, Parameters
from sitecomb.replay.visit import BrowserVisit
from sitecomb.saved.base import KeptVersion, Response

_KINDS = ("new", "changed", "gone")
# A pass that changed no more pages than this shows the first lines of each difference.
_MOST_PREVIEWED, _LINES_PREVIEWED = 50, 8


class VersionRow(NamedTuple):
    """Holds a version, and the date at which it is shown."""

    version: KeptVersion
    date: Date


def changes(visit: BrowserVisit, parameters: Parameters) -> Response:
    """Show one pass's changes: by default, those of the last one by the visit's date."""
    passes = visit.contents.crawl.passes
    if not passes:
        return rendering.page("changes", visit=visit, here=("changes", {}), chosen=None)
    ended = [each for each in passes if each.ended <= visit.date.moment] or passes[:1]
    number = parameters.number("pass", ended[-1].number)
    if (chosen := next((each for each in passes if each.number == number), None)) is None:
        raise BadRequest(f"Pass {number} is not on record.")
    place = passes.index(chosen)
    has_diffs = bool(chosen.counts and chosen.counts.changed <= _MOST_PREVIEWED)
    found = visit.contents.from_state(lambda s: read_changes(s, diff=has_diffs, until_pass=number))
    rows = sorted(found or (), key=lambda row: _KINDS.index(row.change))
    return rendering.page(
        "changes",
        visit=visit,
        here=("changes", {}),
        chosen=chosen,
        earlier=passes[place - 1] if place else None,
        later=passes[place + 1] if chosen is not passes[-1] else None,
        noise=0 if found is None else found.noise,
        part=parameters.part_of(rows),
        preview=_preview,
        is_web=urls.is_web,
    )


def _preview(row: UrlChange) -> list[differences.DiffLine]:
    lines = differences.lines_of((row.diff or "").split("\n")[2:])
    return [line for line in lines if line.sign in "+-"][:_LINES_PREVIEWED]


def versions(visit: BrowserVisit, parameters: Parameters) -> Response:
    """List a URL's versions, the newest first."""
    url, kept = visit.contents.versions(parameters.url())
    stale = visit.at(PRESENT).staleness(url)
    rows = [VersionRow(each, Date.of_version(each)) for each in kept]
    if rows and kept[-1].until == inf and not stale:
        rows[-1] = rows[-1]._replace(date=PRESENT)
    only = None if rows else visit.contents.present.files.get(url)
    return rendering.page(
        "versions",
        200 if rows or only else 404,
        visit=visit,
        here=("versions", {"url": url}),
        url=url,
        rows=rows[::-1],
        only=only,
        stale=stale,
    )
