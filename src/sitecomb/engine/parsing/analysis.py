"""From a capture to an outcome: decode, hash, parse once. It runs in the parser processes.

Only packed links and effects go back. The body goes to a staging file, and trees stay here.
"""

import hashlib
import json
import os
import re
from contextlib import closing, suppress

from sitecomb import limits, media, traps, urls
from sitecomb.access.expiry import is_login_form
from sitecomb.engine import sitemaps
from sitecomb.engine.content import Body, Fetched
from sitecomb.engine.plan import BUCKET, Plan, page_too_large
from sitecomb.engine.rendering.saving import save_as_rendered
from sitecomb.model import (
    RENDERED,
    Capture,
    Document,
    Facts,
    Hop,
    Outcome,
    Place,
    Problem,
    Reason,
    Task,
)
from sitecomb.read import coding, headers, html, link_limit, links, shell
from sitecomb.read.challenge import is_challenge
from sitecomb.read.directives import says_nofollow
from sitecomb.read.listings.bucket import is_malformed, read_bucket
from sitecomb.read.listings.reading import Entry, Listing, read_listing
from sitecomb.store.staging import Spool, Staging
from sitecomb.units import show_size

_IN_MEMORY = 8 << 20
# Given a size, `open` does not ask whether the file is a terminal.
_FILE_BUFFER = 4096


class Analyser:
    def __init__(self, plan: Plan, staging: Staging) -> None:
        self._plan = plan
        self._staging = staging

    def __call__(self, task: Task, capture: Capture) -> Outcome:
        suggested_name = headers.file_name(capture.head)
        body = self._decode(capture, suggested_name or urls.name(task.url))
        if isinstance(body, Problem):
            return Outcome(task, *body)
        outcome = self._judge(task, capture, body)
        saved = body if any(isinstance(effect, Place) for effect in outcome.effects) else None
        if saved and capture.rendered is not None:
            saved = save_as_rendered(outcome, capture.rendered) or body
        if saved:
            outcome.staged = self._stage(saved, capture.head.get("last-modified"))
        if saved is not body and isinstance(body.content, str) and body.content != capture.body:
            os.unlink(body.content)
        return outcome

    def _decode(self, capture: Capture, name: str) -> Body | Problem:
        if isinstance(sent := capture.body, bytes) and not coding.declared(capture.head):
            return Body(sent, len(sent), hashlib.sha256(sent).hexdigest(), sent[: coding.PEEK])
        digest, size, start = hashlib.sha256(), 0, b""
        most = max(limits.PAGE_BYTES, limits.EXPANSION * capture.size)
        problem = None
        with closing(Spool()) as decoded:
            try:
                packing = coding.in_transit(capture, name)
                for piece in coding.pieces(capture.body, packing):
                    digest.update(piece)
                    start = start or piece[: coding.PEEK]
                    size += len(piece)
                    if size > most:
                        detail = f"{show_size(capture.size)} unpacks to over {show_size(most)}"
                        problem = Problem(Reason.TOO_LARGE, detail)
                        break
                    if packing:
                        decoded.write(piece)
                        if size > _IN_MEMORY and not decoded.path:
                            decoded.move_to(self._staging.new_path())
            except coding.CodingError as error:
                problem = Problem(Reason.UNREADABLE, str(error))
        if problem:
            if decoded.path:
                os.unlink(decoded.path)
            return problem
        return Body(decoded.close() if packing else capture.body, size, digest.hexdigest(), start)

    def _judge(self, task: Task, capture: Capture, body: Body) -> Outcome:
        head = capture.head
        fetched = Fetched(capture, body, self._staging.new_path)
        kind = self._plan.identify(task, head, body.start) or media.UNKNOWN
        modified = head.get("last-modified") or None
        facts = Facts(body.size, True, modified and headers.iso_date(modified))
        document = Document(kind, facts, body.sha256, head.get("etag") or None, modified)
        if kind == sitemaps.KIND:
            from sitecomb.engine.parsing import sitemap_analysis

            return sitemap_analysis.analyse(task, capture.url, body, document)
        if body.size > limits.PAGE_BYTES:
            outcome = self._plan.conclude(task, document, fetched)
            if self._plan.is_parsed(task, kind):
                outcome.reason, outcome.detail = page_too_large()
            return outcome
        if kind.family == "page" and is_challenge(head, body.read()):
            return Outcome(task, Reason.CHALLENGE)
        if task.redirects and kind.family == "page" and self._is_login_form(task, capture, body):
            return Outcome(task, Reason.LOGGED_OUT)
        if capture.rendered is not None:
            fetched.page = html.Page(capture.rendered, RENDERED, capture.url)
            # They vouch for the page as sent, and not for what its scripts fetch.
            document = document._replace(etag=None, last_modified=None)
        if not self._plan.is_parsed(task, kind):
            if self._plan.job.seeds_only and kind == media.HTML and self._is_unread_shell(fetched):
                document = document._replace(is_shell=True)
            return self._plan.conclude(task, self._weigh(document, fetched), fetched)
        if excess := _excess_of_links(fetched, kind):
            outcome = self._plan.conclude(task, self._weigh(document, fetched), fetched)
            outcome.reason, outcome.detail = excess
            return outcome
        if kind.extension == "css":
            packed = links.pack(html.stylesheet_lines(body.read(), capture.url))
            return self._plan.conclude(task, document._replace(links=packed), fetched)
        if kind != BUCKET:
            assert fetched.page
            document = self._describe(document, fetched, fetched.page)
            return self._plan.conclude(task, self._weigh(document, fetched), fetched)
        bucket = read_bucket(body.read(), capture.url)
        if bucket is None and is_malformed(body.read()):
            return Outcome(task, Reason.UNREADABLE, "the bucket's listing is not well-formed XML")
        document = _as_listing(document, bucket, capture.url) if bucket else document
        if bucket and bucket.is_cut_short:
            detail = "the bucket has more keys, but the server does not give the next page"
            return Outcome(
                task, Reason.UNREADABLE, detail, document._replace(etag=None, last_modified=None)
            )
        return self._plan.conclude(task, document, fetched)

    def _is_login_form(self, task: Task, capture: Capture, body: Body) -> bool:
        return is_login_form(self._plan.job.logins, task, capture.rendered or body.read())

    def _is_unread_shell(self, fetched: Fetched) -> bool:
        capture = fetched.capture
        if self._plan.job.render or not shell.may_be_shell(content := fetched.body.read()):
            return False
        fetched.page = html.Page(content, capture.head.get("content-type"), capture.url)
        return shell.is_shell(fetched.page.tree, fetched.page.link_lines())

    def _weigh(self, document: Document, fetched: Fetched) -> Document:
        if not self._plan.language_rule or document.type.family != "page" or document.is_listing:
            return document
        return document._replace(languages=json.dumps(fetched.prose.weights))

    def _describe(self, document: Document, fetched: Fetched, page: html.Page) -> Document:
        capture, url = fetched.capture, fetched.capture.url
        directives = capture.head.fields.get("x-robots-tag", "")
        if says_nofollow(page.metas, directives, self._plan.job.robots_token):
            document = document._replace(nofollow=True)
        listing = read_listing(page.tree, url, page.base)
        if listing and listing.generated:
            return _as_listing(document, listing, url)
        lines = page.link_lines()
        if shell.is_shell(page.tree, lines):
            document = document._replace(is_shell=True)
        if capture.rendered is not None:
            # It is saved as it was sent, so it needs what its scripts have taken out of it too.
            sent = html.Page(fetched.body.read(), capture.head.get("content-type"), url)
            lines = list(dict.fromkeys(lines + sent.link_lines()))
        if traps.leads_into_itself(url, "".join(lines)):
            folder = urls.folder(url)
            below = (line[1:] for line in lines if line.startswith(folder, 1))
            others = [link.removeprefix(folder) for link in below if link not in (url, folder)]
            document = document._replace(outline=_digest(others))
        if traps.is_variant(url):
            words = re.findall(r"[^\W\d]+", page.tree.to_text())
            document = document._replace(wording=_digest(words))
        elif (following := traps.counted_on(url)) and Hop.LINK + following in lines:
            body, targets = capture.rendered or fetched.body.read(), [line[1:] for line in lines]
            document = document._replace(wording=_digest(traps.less_its_number(url, body, targets)))
        if listing:
            lines += [links.Link(Hop.LINK, e.url, _facts(e)).line() for e in listing.entries]
        return document._replace(links=links.pack(lines))

    def _stage(self, body: Body, last_modified: str) -> str:
        if isinstance(path := body.content, bytes):
            content, path = path, self._staging.new_path()
            with open(path, "wb", _FILE_BUFFER) as file:
                file.write(content)
        if (seconds := headers.timestamp(last_modified)) is not None and seconds >= 0:
            # FAT has no date before 1980, and some network shares let none be set.
            with suppress(OSError):
                os.utime(path, (seconds, seconds))
        return path


def _excess_of_links(fetched: Fetched, kind: media.FileType) -> Problem | None:
    """A page is left parsed."""
    capture, body = fetched.capture, fetched.body
    if kind.extension == "css":
        return link_limit.excess_in_stylesheet(body.read(), capture.url)
    if kind == BUCKET:
        return link_limit.excess_in_bucket(body.read(), capture.url)
    if fetched.page is None:
        fetched.page = html.Page(body.read(), capture.head.get("content-type"), capture.url)
    size = len(capture.rendered) if capture.rendered else body.size
    return link_limit.excess_on_page(fetched.page.tree, fetched.page.base, size)


def _as_listing(document: Document, listing: Listing, url: str) -> Document:
    found = [
        links.Link(Hop.FOLDER, e.url) if e.is_folder else links.Link(Hop.FILE, e.url, _facts(e))
        for e in listing.entries
    ]
    found += [links.Link(Hop.ONWARD, more) for more in listing.more]
    names = [
        f"{e.url.rstrip('/').rpartition('/')[2]} {e.size} {e.modified}" for e in listing.entries
    ]
    outline = _digest(names)
    return document._replace(
        links=links.pack(link.line() for link in found),
        is_listing=True,
        outline=outline,
        # Paging can be endless too, and a listing's words are its entries.
        wording=outline if urls.query(url) else None,
    )


def _facts(entry: Entry) -> Facts:
    if entry.size is not None and entry.size >= 2**63:
        # No file is that large, and SQLite could not store the number.
        return Facts(modified=entry.modified)
    return Facts(entry.size, entry.size_exact, entry.modified)


def _digest(parts: list[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode(errors="replace")).hexdigest()[:16]
