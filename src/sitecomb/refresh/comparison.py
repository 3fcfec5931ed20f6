"""Compares an answer with what its URL held before, in a parser process.

It gives two things: the views of both bodies, from which `changes` works, and what the answer has
lost and gained, by which an error page is known. Reading a view costs several times what saving a
page does, so a first pass reads none. Only a rendered page is read at once, as no copy of it is
kept.
"""

import io
import json
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from sitecomb import documents, links
from sitecomb.common import limits, media, urls
from sitecomb.common.model import Answer, Change, Document, Hop, Reason, Row, Task, VersionText
from sitecomb.common.patterns import lazy_regex
from sitecomb.engine.output.content import Content, row_key
from sitecomb.engine.parse import fetch_times
from sitecomb.engine.policy.plan import Plan
from sitecomb.extract.fetched import Fetched
from sitecomb.refresh import copies, phrases
from sitecomb.refresh.phrases import Phrases
from sitecomb.refresh.view import BYTES, LINK, View, lines_of
from sitecomb.rules.wrong_types import is_binary, is_never_text
from sitecomb.store import versions

_BLANK = lazy_regex(rb"(?:<[!/]?[\w ]+>|\s)*+")
# In bytes: the most that a blank answer has, the least that a full one has, and how much of a file
# is compared.
_LARGEST_BLANK, _FULL, _START = 200, 1_000, 200_000
_LINKING = (Hop.LINK, Hop.VIEW, Hop.FILE, Hop.FOLDER)


class Comparison:
    """Reads an answer and the earlier body of its URL, each at most once."""

    def __init__(self, plan: Plan, task: Task, document: Document, fetched: Fetched) -> None:
        self._plan, self._task, self._document, self._fetched = plan, task, document, fetched
        self._capture, self._earlier = fetched.capture, fetched.capture.earlier
        self._url = task.url.partition("#")[0]
        self._views: dict[bool, View | None] = {}  # by whether it is the new one
        self._choosing = next((output for output in plan.outputs if output.chooses_text), None)

    @property
    def differs(self) -> bool:
        """Whether the answer may show anything else than the earlier one did."""
        is_same = self._earlier and self._earlier.document.sha256 == self._document.sha256
        return not is_same or self._capture.rendered is not None

    def texts(self) -> list[VersionText]:
        """Return the views of both bodies, as far as they can be read and are not stored yet."""
        found, earlier = list[VersionText](), self._earlier
        # Whatever a reader makes of a body, the result itself is good. Its bytes then decide.
        with suppress(Exception):
            if new := self._view(self._document, is_new=True):
                found.append(self._as_stored(self._document, new))
            is_wanted = earlier and not earlier.text and earlier.document.sha256
            if new and earlier and is_wanted and is_wanted != self._document.sha256:
                old = self._view(earlier.document, is_new=False)
                found += [self._as_stored(earlier.document, old)] if old else []
        return found

    def new_text(self) -> list[VersionText]:
        """Return the view of an answer that no output has been shown."""
        with suppress(Exception):
            if self._choosing:
                self._document = self._with_chosen_row()
            if view := self._view(self._document, is_new=True):
                return [self._as_stored(self._document, view)]
        return []

    def change(self) -> Change:
        """Say what the answer has lost and gained."""
        from sitecomb.rules.login_form import asks_for_password

        document, earlier = self._document, self._earlier and self._earlier.document
        answer, old, new = self._phrases()
        size, old_size = document.facts.size or 0, (earlier and earlier.facts.size) or 0
        has_shrunk = old_size >= _FULL and 2 * size < old_size
        if answer is Answer.PAGE:
            has_shrunk = 2 * phrases.count_links(old - new) > phrases.count_links(old)
        gained = new - old
        if answer is Answer.PAGE and self._new_page and gained:
            gained &= phrases.of_lines(phrases.without_echo(self._new_page.lines, self._url))
        return Change(
            answer,
            (earlier and (old or self._old_page) and earlier.sha256) or "",
            lost=phrases.pack(old - new),
            kept=phrases.pack(old & new),
            gained=phrases.pack(gained),
            is_blank=self._is_blank(),
            has_shrunk=has_shrunk,
            has_validator=bool({"etag", "last-modified"} & self._capture.head.fields.keys()),
            asks_for_password=answer is Answer.PAGE and asks_for_password(self._markup),
        )

    def may_be_an_error_page(self) -> bool:
        """Whether an answer that differs from the earlier one has more than new numbers."""
        assert self._earlier
        size, old_size = self._document.facts.size or 0, self._earlier.document.facts.size or 0
        if size > limits.HELD_BYTES and 2 * size > old_size:
            return False
        if self._is_blank():
            return self._task.facts.size != size
        if not (self._old_page and self._new_page):
            return True
        before, now = set(self._old_page.lines), set(self._new_page.lines)
        old, new = phrases.of_lines(before - now), phrases.of_lines(now - before)
        return phrases.count_lasting(old ^ new) > 0 or len(old) > 2 * len(new)

    def _is_worth_keeping(self, earlier: Document) -> bool:
        """Whether a body that cannot be read is still there, or led somewhere.

        It is not if the user has deleted or edited its file.
        """
        takers = self._plan.pages.takers(self._task._replace(url=self._url), earlier)
        is_only_walked = isinstance(takers, Reason) or not any(each.keeps for each in takers)
        is_unread = self._old_body is not None or not _is_small(earlier)
        return earlier.is_listing or is_only_walked or is_unread or is_never_text(earlier.type)

    def _is_blank(self) -> bool:
        """Whether nothing has come in the place of a full body, or a text in a binary one's."""
        if not self._earlier:
            return False
        earlier, body = self._earlier.document, self._fetched.body
        if body.size < _LARGEST_BLANK and _BLANK.fullmatch(body.start):
            was_full = (earlier.facts.size or 0) >= _FULL or self._was_binary
            return was_full or bool(self._old_page and self._old_page.lines)
        return not is_binary(body.start) and self._was_binary

    @property
    def _was_binary(self) -> bool:
        assert self._earlier
        kind = self._earlier.document.type
        is_promised = is_never_text(kind) and kind.mime != media.SVG
        return is_promised and (self._old_body is None or is_binary(self._old_body[:_FULL]))

    def _phrases(self) -> tuple[Answer, Phrases, Phrases]:
        """Return what kind of answer it is, with the phrases of the earlier body and its own."""
        earlier, body = self._earlier and self._earlier.document, self._fetched.body
        if earlier and is_binary(body.start) and (pair := self._texts_of_documents(earlier)):
            return Answer.TEXT, *pair
        if self._new_page:
            answer, new = Answer.PAGE, phrases.of_lines(self._new_page.lines)
        elif is_binary(body.start):
            answer, new = Answer.BINARY, phrases.of_a_whole(body.sha256)
        else:
            answer, new = Answer.TEXT, _phrases_of_text(body.read(_START))
        if not earlier:
            return answer, Phrases(), new
        if self._old_page:
            old = phrases.of_lines(self._old_page.lines)
            # An error page may well keep the title, which then says nothing for it.
            title = phrases.of_lines(self._old_page.title) & new
            rest = phrases.of_lines(self._old_page.lines[1:] if title else ())
            return answer, old - (title - rest), new - (title - rest)
        if earlier.sha256 == body.sha256 or (earlier.is_listing and answer is not Answer.PAGE):
            return answer, new, new
        if self._old_body is not None and not is_binary(self._old_body[:_FULL]):
            return answer, _phrases_of_text(self._old_body), new
        if not self._is_worth_keeping(earlier):
            return answer, Phrases(), new
        # With no copy, as of a listing, its links are all that is known of it.
        targets = (link.url for link in _links(earlier) if link.hop in _LINKING)
        old = phrases.of_lines(LINK + urls.without_tokens(url) for url in targets)
        return answer, old or phrases.of_a_whole(earlier.sha256 or ""), new

    def _texts_of_documents(self, earlier: Document) -> tuple[Phrases, Phrases] | None:
        """Return the phrases of two documents that are made on request, whose bytes say nothing."""
        if earlier.facts.modified or earlier.type != self._document.type or not self._earlier:
            return None
        with suppress(Exception):
            new = self._view(self._document, is_new=True)
            old = copies.stored_view(self._earlier) or self._view(earlier, is_new=False)
            if old and new and old.shown and new.shown:
                return phrases.of_data("\n".join(old.shown)), phrases.of_data("\n".join(new.shown))
        return None

    @cached_property
    def _markup(self) -> bytes:
        return self._capture.rendered or self._fetched.body.read()

    @cached_property
    def _old_body(self) -> bytes | None:
        return copies.body_of(self._earlier) if self._earlier else None

    @cached_property
    def _new_page(self) -> View | None:
        if not _is_a_page(self._document):
            return None
        from sitecomb.refresh.page_view import view_of

        page = self._fetched.parse()
        return self._without_secrets(view_of(page.tree, page.base))

    @cached_property
    def _old_page(self) -> View | None:
        earlier = self._earlier
        if not (earlier and _is_a_page(earlier.document)) or earlier.document.is_listing:
            return None
        if not self._choosing and (stored := copies.stored_view(earlier)):
            return stored
        if self._old_body is None:
            return self._new_page and self._earlier_by_rows(self._new_page)
        content_type = self._capture.head.get("content-type")
        view = copies.view_of_page(self._old_body, content_type, self._capture.url)
        return self._without_secrets(view)

    def _view(self, document: Document, *, is_new: bool) -> View | None:
        """Return the view by which `changes` compares the new body or the earlier one."""
        if is_new not in self._views:
            self._views[is_new] = self._read_view(document, is_new=is_new)
        return self._views[is_new]

    def _read_view(self, document: Document, *, is_new: bool) -> View | None:
        if _is_packed_on_request(document):
            body = self._fetched.body.read() if is_new else self._old_body
            return None if body is None else _view_of_members(body)
        is_plain = not document.facts.modified and not is_binary(self._fetched.body.start)
        if not (_has_text(document) or (is_plain and _is_small(document))):
            return None
        if document.is_listing:
            rows = ((link.url, link.facts.size, link.facts.modified) for link in _links(document))
            return View(sorted(" ".join(str(part) for part in row if part) for row in rows))
        text = self._text_in_rows(document)
        if document.type.family == "page" and self._choosing and text is not None:
            view: View | None = View.of_lines(lines_of(text), "text")
        elif document.type.family == "page":
            view = self._new_page if is_new else self._old_page
        else:
            view = self._view_of_file(document, text, is_new=is_new)
        if view and not view.times:
            ended = self._earlier and self._earlier.ended
            view.times = fetch_times.unpack(document.times, None if is_new else ended)
        return view and self._without_secrets(view)

    def _view_of_file(self, document: Document, text: str | None, *, is_new: bool) -> View | None:
        if text is None:
            if (data := self._fetched.body.content if is_new else self._old_body) is None:
                return None
            if (text := self._text_of(document, data)) is None:
                return None
        if document.facts.modified:
            return View(lines_of(text))
        # It has no date, so it is made on request, and may have noise as a page has.
        return View.of_lines(
            [*lines_of(text), f"{BYTES}{document.sha256}"], document.type.extension
        )

    def _text_of(self, document: Document, data: bytes | str) -> str | None:
        content_type = self._capture.head.get("content-type")
        name = f"file.{document.type.extension}"
        if not media.promises_text(document.type):
            name, content_type = "file.txt", "text/plain"
        read = documents.read_text(data, name, content_type)
        return "\n".join(p.text for p in read.passages) if read and not read.gap else None

    def _earlier_by_rows(self, new: View) -> View | None:
        """Work out the view of a page that has no copy, from how an output's text of it differs."""
        assert self._earlier
        before, now = map(self._text_in_rows, (self._earlier.document, self._document))
        if before is None or now is None:
            return None
        view = new.with_edits_undone(lines_of(before), lines_of(now))
        view.times = fetch_times.unpack(self._earlier.document.times, self._earlier.ended)
        return view

    def _text_in_rows(self, document: Document) -> str | None:
        content = Content(self._task, document, None, self._plan.job.only_languages)
        made = (output.main_text(content) for output in self._plan.outputs)
        return next((text for text in made if text is not None), None)

    def _with_chosen_row(self) -> Document:
        """Return the document with the row that the output with a selector would make of it."""
        job, output = self._plan.job, self._choosing
        assert output
        task = self._task._replace(url=self._url)
        content = Content(task, self._document, self._fetched, job.only_languages)
        row = next(each.data for each in output.effects(content) if isinstance(each, Row))
        key = row_key(output.cache_key, job.only_languages)
        return self._document._replace(rows=json.dumps({key: row}))

    def _without_secrets(self, view: View) -> View:
        if secrets := self._plan.job.logins.secrets:
            view.lines = list(map(secrets.hide, view.lines))
        return view

    def _as_stored(self, document: Document, view: View) -> VersionText:
        """Pack a view, with a digest that differs only if a reader would see a difference."""
        assert document.sha256
        is_page = document.type.family == "page" or document.is_listing
        is_all_there_is = is_page or _is_packed_on_request(document)
        gist = "\n".join(view.lines) if is_all_there_is else document.sha256
        digest = versions.digest_of_text(gist)
        is_kept = is_page or sum(map(len, view.lines)) <= limits.STORED_CHARACTERS
        packed = versions.pack(view.as_stored()) if is_kept else None
        return VersionText(document.sha256, digest, packed)


def _has_text(document: Document) -> bool:
    return (document.is_listing or media.promises_text(document.type)) and _is_small(document)


def _is_small(document: Document) -> bool:
    return (document.facts.size or 0) <= limits.COMPARED_BYTES


def _is_packed_on_request(document: Document) -> bool:
    """Whether it is a ZIP file with no date, whose members then have the time of the request."""
    return document.type.extension == "zip" and not document.facts.modified and _is_small(document)


def _view_of_members(body: bytes) -> View:
    import zipfile

    members = zipfile.ZipFile(io.BytesIO(body)).infolist()
    return View([f"{m.filename!r} {m.file_size} bytes, CRC {m.CRC:08x}" for m in members])


def _is_a_page(document: Document) -> bool:
    return document.type.mime in media.PAGES and _has_text(document)


def _phrases_of_text(body: bytes) -> Phrases:
    return phrases.of_data(body[:_START].decode(errors="replace"))


def _links(document: Document) -> Iterator[links.Link]:
    return map(links.Link.from_line, links.unpack(document.links) if document.links else [])
