"""Answers a browser's requests from a build folder, so that its pages render with no server."""

from pathlib import Path

from sitecomb.common import media, urls
from sitecomb.features.render.browser.messages import Reply
from sitecomb.outputs.check.static_host import NOWHERE, StaticHost
from sitecomb.store.frontier import Frontier


def reply_from(folder: StaticHost, frontier: Frontier, url: str, most_bytes: int) -> Reply | None:
    """Return the folder's answer, or None if the URL is another host's to answer."""
    if not folder.holds(url):
        return Reply(404, [], b"") if url.startswith(NOWHERE + "/") else None
    # The frontier has a row for each published file, so no other can be read.
    name = next(filter(frontier.find, folder.files_for(url)), None)
    if name is None or not (path := Path(folder.path_of(name))).is_file():
        return Reply(404, [], b"")
    try:
        if path.stat().st_size > most_bytes:
            return Reply(413, [], b"")
        mime = media.by_name(urls.name(name)).mime or "application/octet-stream"
        return Reply(200, [("content-type", mime)], path.read_bytes())
    except OSError:
        return Reply(403, [], b"")
