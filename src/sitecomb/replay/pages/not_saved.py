"""Makes the page for a URL that is not saved: why it is not, what to run, and a way back."""

import shlex
from contextlib import suppress

from sitecomb.common import urls
from sitecomb.common.errors import UsageError
from sitecomb.common.layout import OWN_FOLDER
from sitecomb.inspect.why import Explanation, why
from sitecomb.replay import rendering
from sitecomb.replay.pages import folders
from sitecomb.replay.pages.parameters import Parameters
from sitecomb.replay.stand_ins import LOCAL
from sitecomb.replay.visit import BrowserVisit
from sitecomb.saved.base import Response

_MOST_ALIKE = 10


def page(visit: BrowserVisit, url: str, back: str | None) -> Response:
    """Return that page, or that of the folder if the URL is only a listing of what is saved."""
    known = _explanation(visit, url)
    status = known and (known.final or known.status)
    has_files = url.endswith("/") and visit.catalog.starting_with(url)
    if has_files and (not status or status.reason == "listing"):
        return folders.page(visit, Parameters(url=url))
    address = url.partition("?")[0]
    alike = [*filter(None, [visit.catalog.files.get(address)])]
    alike += visit.catalog.starting_with(address + "?")
    return rendering.page(
        "not_saved",
        404,
        visit=visit,
        here=("open", {"url": url}),
        url=url,
        known=known,
        status=status,
        stale=visit.staleness(url),
        versions=visit.contents.versions(url)[1],
        command=_command(visit, url, status.reason if status else None),
        back=back,
        parent=known.chain[-2].url if known and len(known.chain) > 1 else None,
        folder=_nearest_folder(visit, url),
        alike=[each.url for each in alike if each.url != url][:_MOST_ALIKE],
    )


def _explanation(visit: BrowserVisit, url: str) -> Explanation | None:
    with suppress(UsageError):
        return why(folder, url) if (folder := visit.contents.source.state_folder) else None
    return None


def _command(visit: BrowserVisit, url: str, reason: str | None) -> str | None:
    """Return the command that saves the URL by itself, into this folder if it is a mirror's own."""
    contents = visit.contents
    if url.startswith(LOCAL) or contents.has_stand_ins:
        return None
    words = ["sitecomb", "archive" if contents.has_archive else "get", url, "--depth", "0"]
    words += ["--ignore-robots"] * (reason == "robots")
    top = contents.given.resolve()
    holds_results = contents.has_archive or any(contents.source.mirrors)
    is_own = holds_results and contents.source.paths == [top] and (top / OWN_FOLDER).is_dir()
    # Another command would end an unfinished pass, and with it lose what is queued.
    if is_own and contents.crawl.is_finished:
        words += ["--output", str(contents.given)]
    return shlex.join(words)


def _nearest_folder(visit: BrowserVisit, url: str) -> str | None:
    """Return the closest folder, at or above the URL, in which something is saved."""
    found, steps = None, urls.folder(url).split("/")[:-1]
    for count in range(3, len(steps) + 1):
        if not visit.catalog.starting_with(folder := "/".join(steps[:count]) + "/"):
            break
        found = folder
    return found
