"""From the body of a sitemap, or of the robots.txt that names it, to its links. In a parser."""

from sitecomb import limits, media, urls
from sitecomb.engine import sitemaps
from sitecomb.model import Document, Hop, Outcome, Problem, Reason, Task
from sitecomb.net.robots import Robots
from sitecomb.outputs.content import Body
from sitecomb.read import coding, links
from sitecomb.read.sitemap import read_sitemap


def analyse(task: Task, url: str, body: Body, document: Document) -> Outcome:
    """A link to another sitemap is stored as `Hop.ONWARD`."""
    if sitemaps.is_robots(task.url):
        lines = [Hop.ONWARD + name for name in _named_in(body, url)]
        return sitemaps.read(task, document._replace(links=links.pack(lines)))
    # Names and headers are often wrong about this, and the first bytes never are.
    packing = coding.of_file(body.start)
    sitemap = read_sitemap(coding.pieces(body.content, packing), url)
    if not (sitemap.is_recognised or (packing and sitemap.flaw)):
        is_page = media.identify("", "", body.start) == media.HTML
        flaw = "it is an HTML page" if is_page else sitemap.flaw or "it is not a sitemap"
        return sitemaps.missed(task, Problem(Reason.UNREADABLE, flaw))
    hop = Hop.ONWARD if sitemap.is_index else Hop.LINK
    document = document._replace(links=links.pack(hop + entry for entry in sitemap.entries))
    if sitemap.flaw is None:
        return sitemaps.read(task, document)
    # A 304 would hide the flaw from the next pass.
    document = document._replace(etag=None, last_modified=None)
    taken = f"; taken up to there: {len(sitemap.entries):,}" if sitemap.entries else ""
    return Outcome(task, Reason.BAD_SITEMAP, sitemap.flaw + taken, document)


def _named_in(body: Body, url: str) -> list[str]:
    content = body.read()
    if len(content) > limits.ROBOTS_BYTES:
        content = content[: limits.ROBOTS_BYTES].rpartition(b"\n")[0]
    return list(filter(None, (urls.resolve(url, name) for name in Robots(content, "*").sitemaps)))
