"""Reads the links of a page, an asset or a listing, and the hashes for the trap rules."""

from sitecomb import links
from sitecomb.common import media, urls
from sitecomb.common.model import (
    Document,
    Facts,
    Hop,
    Problem,
    Reason,
)
from sitecomb.common.patterns import lazy_regex
from sitecomb.engine.policy.plan import Plan
from sitecomb.extract.fetched import Fetched
from sitecomb.links import (
    bundles,
    html,
    link_limit,
    page_policies,
    playlists,
    referrer_policy,
    scripts,
    shell,
)
from sitecomb.links.references import resolve_all
from sitecomb.links.script_needs import Needs
from sitecomb.listings import formats
from sitecomb.listings.reading import Entry, Listing, read_listing
from sitecomb.net import headers
from sitecomb.rules import signs, traps, variants
from sitecomb.rules.yields import page_lines

_CHOSEN_BY_SELECTORS = (Hop.LINK, Hop.SEARCH)
# Most SVG files refer only to their own parts, and need not be parsed.
_LEAVES_AN_SVG = lazy_regex(rb"""(?:href\s*+=|src\s*+=|url\(|@import)[\s"']*+(?!#|data:)""")


def excess_of_links(fetched: Fetched, kind: media.FileType) -> Problem | None:
    """Say why the body's links are too many or too long to read, if they are."""
    capture, body = fetched.capture, fetched.body
    if kind.extension == "css":
        return link_limit.excess_in_stylesheet(body.read(), capture.url)
    if kind.mime in media.SCRIPTS:
        return link_limit.excess_in_script(body.read(), capture.url)
    if kind.mime in media.PLAYLISTS:
        return link_limit.excess_in_playlist(body.read(), capture.url)
    if kind in formats.TYPES:
        return link_limit.excess_in_listing(body.read(), capture.url)
    if kind.mime == media.SVG and not _LEAVES_AN_SVG.search(body.read()):
        return None
    page, size = fetched.parse(), len(capture.rendered) if capture.rendered else body.size
    return link_limit.excess_on_page(page, size)


def stylesheet(document: Document, fetched: Fetched, plan: Plan) -> Document:
    """Return a stylesheet's document with its links."""
    document = _with_header_policy(document, fetched)
    lines = html.stylesheet_lines(fetched.body.read(), fetched.capture.url)
    lines = plan.applications.amend_stylesheet_links(fetched.capture.url, lines)
    return document._replace(links=links.pack(lines))


def script(document: Document, fetched: Fetched, plan: Plan) -> Document:
    """Return a script's document with its imports, and with what it needs of its page."""
    document = _with_header_policy(document, fetched)
    url, found = fetched.capture.url, scripts.ScriptReferences()
    source = fetched.body.read().decode("utf-8-sig", "replace")
    found.add_script(source)
    own, of_page = bundles.references(source, url)
    chunks = bundles.chunks_of(source, url)
    guessed = found.guessed + own + chunks + plan.applications.files_of_script(source, url)
    hops = dict.fromkeys(resolve_all(guessed, url, None), Hop.GUESS)
    hops |= dict.fromkeys(resolve_all(found.certain, url, None), Hop.EMBED)
    # A path from the root in an import goes by the script's origin, and is found already.
    imported = {*found.certain, *found.guessed}
    of_page = found.workers + [path for path in of_page if path not in imported]
    is_solved = (chunks and found.unknown == "*.js") or plan.applications.explains_script(source)
    unknown = "" if is_solved else found.unknown
    needs = Needs([], found.bare, of_page, unknown, found.data, found.pages)
    lines = (hop + target for target, hop in hops.items())
    return document._replace(links=links.pack(lines), script_needs=needs.pack())


def drawing(document: Document, fetched: Fetched, plan: Plan) -> Document:
    """Return an SVG file's document with its links.

    What it embeds is a guess, as editors leave the paths of their author's disk in it.
    """
    lines: list[str] = []
    if _LEAVES_AN_SVG.search(fetched.body.read()):
        parsed, url = fetched.parse(), fetched.capture.url
        found = signs.mark_actions(parsed, url, parsed.link_lines(), None)
        for line in plan.safety.mark([parsed], url, found) if plan.safety else found:
            if line[0] in (Hop.EMBED, Hop.FRAME, Hop.GUESS):
                lines.append(Hop.GUESS + line[1:])
            elif not plan.job.links_in:
                lines.append(line)
    return document._replace(links=links.pack(dict.fromkeys(lines)))


def playlist(document: Document, fetched: Fetched) -> Document:
    """Return an HLS playlist's document with its segments, keys and further playlists."""
    text = fetched.body.read().decode("utf-8-sig", "replace")
    references = (text[start:end] for start, end in playlists.spans(text))
    hop = Hop.GUESS if playlists.is_live(text) else Hop.EMBED
    lines = resolve_all(references, fetched.capture.url, None, hop)
    return document._replace(links=links.pack(lines))


def data_listing(document: Document, fetched: Fetched) -> tuple[Document | None, Problem | None]:
    """Read a listing in XML or JSON. With a problem, the document has what could be read."""
    from sitecomb.listings.data import read_data_listing

    url = fetched.capture.url
    try:
        listing = read_data_listing(fetched.body.read(), fetched.body.start, url)
    except ValueError as error:
        return None, Problem(Reason.UNREADABLE, str(error))
    if listing is None:
        return document._replace(type=document.type._replace(family="")), None
    document = _as_listing(document, listing, url)
    if not listing.gap:
        return document, None
    return document._replace(etag=None, last_modified=None), Problem(Reason.UNREADABLE, listing.gap)


def page(document: Document, fetched: Fetched, plan: Plan) -> Document:
    """Return an HTML page's document with its links, its flags and the trap rules' hashes."""
    capture, url, parsed = fetched.capture, fetched.capture.url, fetched.parse()
    policies = page_policies.read(parsed, capture.head, document.referrer_policy)
    document = _with_policies(document, policies)
    maker = plan.applications.maker_of(parsed)
    if signs.says_nofollow(parsed, capture.head, plan.job.robots_token, maker):
        document = document._replace(nofollow=True)
    listing = read_listing(parsed.tree, url, parsed.base)
    if listing and listing.generated:
        return _as_listing(document, listing, url)
    lines, forms = plan.applications.link_lines(parsed), [parsed]
    if shell.is_shell(parsed.tree, lines):
        document = document._replace(is_shell=True)
    if capture.rendered is not None:
        # It is saved as it was sent, so it needs what its scripts have taken out of it too.
        sent = html.Page(fetched.body.read(), capture.head.get("content-type"), url)
        lines = list(dict.fromkeys(lines + plan.applications.link_lines(sent)))
        forms.append(sent)
    if (target := headers.refresh(capture.head, url)) and Hop.ONWARD + target not in lines:
        lines.append(Hop.ONWARD + target)
    if traps.leads_into_itself(url, "".join(lines)):
        folder = urls.folder(url)
        below = (line[1:] for line in lines if line.startswith(folder, 1))
        others = [link.removeprefix(folder) for link in below if link not in (url, folder)]
        document = document._replace(link_hash=urls.digest("\n".join(others)))
    if listing:
        lines += [links.Link(Hop.LINK, e.url, _facts(e)).line() for e in listing.entries]
    if links_in := plan.job.links_in:
        chosen = set(parsed.link_lines_within(", ".join(links_in)))
        lines = [
            line
            for line in lines
            if line[0] not in _CHOSEN_BY_SELECTORS or line.partition("\t")[0] in chosen
        ]
    lines = signs.mark_actions(parsed, url, lines, maker)
    digests = variants.fingerprint(url, lines, fetched), page_lines.digest(url, lines, fetched)
    if plan.safety:
        lines = plan.safety.mark(forms, url, lines)
    return document._replace(
        links=links.pack(lines),
        text_hash="".join(filter(None, digests)) or None,
        script_needs=parsed.script_needs(url, lines).pack(),
    )


def _with_header_policy(document: Document, fetched: Fetched) -> Document:
    policies = referrer_policy.of_file(fetched.capture.head, document.referrer_policy)
    return _with_policies(document, policies)


def _with_policies(document: Document, policies: referrer_policy.Policies) -> Document:
    packed = policies.pack()
    is_same = packed == document.referrer_policy
    return document if is_same else document._replace(referrer_policy=packed)


def _as_listing(document: Document, listing: Listing, url: str) -> Document:
    # In JSON or XML, only its date marks an empty folder as one: see `formats`.
    is_data = document.type in formats.TYPES
    found = [
        links.Link(Hop.FOLDER, e.url, _facts(e) if is_data else Facts())
        if e.is_folder
        else links.Link(Hop.FILE, e.url, _facts(e), e.etag)
        for e in listing.entries
    ]
    found += [links.Link(Hop.ONWARD, more) for more in listing.more]
    names = [
        f"{e.url.rstrip('/').rpartition('/')[2]} {e.size} {e.modified}" for e in listing.entries
    ]
    link_hash = urls.digest("\n".join(names))
    return document._replace(
        links=links.pack(link.line() for link in found),
        is_listing=True,
        link_hash=link_hash,
        # Paging can be endless too, and a listing's words are its entries.
        text_hash=link_hash if urls.query(url) else None,
    )


def _facts(entry: Entry) -> Facts:
    if entry.size is not None and entry.size >= 2**63:
        # No file is that large, and SQLite could not store the number.
        return Facts(modified=entry.modified)
    return Facts(entry.size, entry.size_exact, entry.modified)
