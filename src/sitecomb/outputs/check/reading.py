"""Takes the targets and the anchors from a body, in a parser process."""

import re
from itertools import islice

from sitecomb.common import media, urls
from sitecomb.common.media import FileType
from sitecomb.common.model import Document, Hop
from sitecomb.config.job import Job
from sitecomb.extract.fetched import Fetched
from sitecomb.links import html, scripts, shell
from sitecomb.links.references import resolve_all
from sitecomb.outputs.check import scripted_anchors, targets
from sitecomb.outputs.check.targets import Anchors, Targets

_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*<|\xff\xfe|\xfe\xff")
# Their scripts make the anchors of headings, lines and comments.
_CODE_HOSTS = ("github.com", "gist.github.com", "gitlab.com")
_NO_SCRIPTS = "the page's scripts were not run"
# References that the parser does not list are in `data-src`, `image-set(`, a script or a frame.
_LAZY_OR_SET = re.compile(rb"-s(?:rc|et\()", re.IGNORECASE)
_PLAIN_HEADINGS = ":is(h1, h2, h3, h4, h5, h6):not([id])"
_NESTED = re.compile("import|export|srcdoc")


def page_targets(
    job: Job, fetched: Fetched, document: Document, lines: list[str], anchors: Anchors
) -> Targets:
    """Return a walked page's targets. `lines` are the links that the crawl found in it."""
    capture, page, source = fetched.capture, fetched.parse(), fetched.body.read()
    if capture.rendered is None:
        own = set(anchors.names) if page.base == capture.url else ()
        found = targets.of_page(page.tree, page.base, source, own)
    else:
        sent = html.Page(source, capture.head.get("content-type"), capture.url)
        placed = targets.of_page(sent.tree, sent.base, source).lines
        # What a script has added is on no line of the source.
        names = placed | targets.of_page(page.tree, page.base, b"").lines
        found = Targets.of((name, placed.get(name, [])) for name in names)
    found = without_secrets(job, fetched, found)
    if job.links_in or document.is_listing:
        # The crawl has chosen among the links, and a listing's others only sort it.
        chosen = {capture.url, *(line[1:].partition("\t")[0] for line in lines)}
        found = Targets.of(
            (name, places)
            for name, places in found.lines.items()
            if name[0] != targets.LINK or targets.address_of(name) in chosen
        )
    found.renamed = targets.renamed_in(page.tree, page.base)
    if renamed := set(found.renamed):
        lines = [line for line in lines if not targets.is_renamed(line[1:], renamed)]
    found.add_unplaced(lines, source)
    return found


def plain_page(fetched: Fetched) -> tuple[Targets, Anchors] | None:
    """Read a page in one walk, if the crawl's own reading of its links could add nothing."""
    source, page = fetched.body.read(), fetched.parse()
    metas = (each for named in page.metas.values() for each in named)
    holders = (each.html for each in page.tree.iter_elements(("script", "iframe")))
    if (
        b"\0" in source  # UTF-16
        or _LAZY_OR_SET.search(source)
        or any(map(_NESTED.search, holders))
        or any((each.attr("http-equiv") or "").lower() == "refresh" for each in metas)
    ):
        return None
    names = targets.anchors_in(page.tree)
    own = set(names) if page.base == fetched.capture.url else ()
    found = targets.of_page(page.tree, page.base, source, own)
    lines = [Hop.LINK + each[1:] for each in islice(found.lines, 10) if each[0] == targets.LINK]
    doubt = _NO_SCRIPTS if shell.is_shell(page.tree, lines) else ""
    return found, _with_scripts(Anchors(names, doubt, _MARKUP.match(source) is not None), page)


def _with_scripts(anchors: Anchors, page: html.Page) -> Anchors:
    """Add what shows whether the page's scripts make further anchors."""
    running = [s for s in page.tree.iter_elements("script") if scripts.runs(s.attr("type") or "")]
    if not running:
        return anchors
    files, made = [], []
    for script in running:
        if source := script.attr("src"):
            waits = "async" not in script.attrs and "defer" not in script.attrs
            files += [(url, waits) for url in resolve_all([source], page.base, None)]
        else:
            made += scripted_anchors.made_by(script.text)
    headings = [scripted_anchors.outline(each.text) for each in page.tree.select(_PLAIN_HEADINGS)]
    return anchors._replace(has_scripts=True, scripts=files, made=made, headings=headings)


def row_for(kind: FileType) -> str | None:
    """Return the row that holds the targets of a file of this type, if it has any."""
    if kind.extension == "css":
        return targets.STYLES_ROW
    return targets.SCRIPT_ROW if kind.mime in media.SCRIPTS else None


def file_targets(fetched: Fetched, kind: FileType) -> Targets:
    """Return the targets of a stylesheet or a script, which may still hold secrets."""
    source, url = fetched.body.read(), fetched.capture.url
    if kind.extension != "css":
        return targets.of_script(source, url)
    found = targets.of_stylesheet(source, url)
    found.add_unplaced(html.stylesheet_lines(source, url), source)
    return found


def anchors(
    job: Job, fetched: Fetched, walked: Document | None, lines: list[str] | None = None
) -> Anchors:
    """Return a page's anchors. One that is walked comes with its document and its links."""
    capture, page, doubt = fetched.capture, fetched.parse(), ""
    lines = page.link_lines() if lines is None else lines
    names = targets.anchors_in(page.tree)
    if Hop.ONWARD in {line[0] for line in lines}:
        doubt = "the page leads on to another"
    elif urls.host(capture.url) in _CODE_HOSTS:
        names += [name.removeprefix("user-content-") for name in names]
        doubt = "scripts make the anchors there"
    elif capture.rendered is None:
        is_shell = walked.is_shell if walked else shell.is_shell(page.tree, lines)
        if is_shell or (job.render and page.tree.select_one("script")):
            doubt = _NO_SCRIPTS
    is_markup = _MARKUP.match(fetched.body.start) is not None
    found = _with_scripts(Anchors(names, doubt, is_markup), page)
    secrets = job.logins.secrets
    if secrets and found.scripts:
        secrets.adopt(capture.head.learned)
        hidden = [(secrets.hide_in_url(url, capture.url), waits) for url, waits in found.scripts]
        return found._replace(scripts=hidden)
    return found


def without_secrets(job: Job, fetched: Fetched, found: Targets) -> Targets:
    """Give the targets the placeholders that the crawl's own links have for a login's secrets."""
    secrets, capture = job.logins.secrets, fetched.capture
    secrets.adopt(capture.head.learned)
    if not (secrets and secrets.occur_in("\n".join(found.addresses))):
        return found

    def hidden(target: str) -> str:
        url, mark, fragment = target[1:].partition("#")
        is_url = target[0] != targets.MALFORMED
        return (
            target[0] + secrets.hide_in_url(url, capture.url) + mark + fragment
            if is_url
            else target
        )

    safe = Targets.of((hidden(target), lines) for target, lines in found.lines.items())
    safe.made = found.made
    return safe
