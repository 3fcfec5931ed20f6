"""Turns captures into outcomes in a parser process, which decodes, hashes and parses each once.

Only packed links and effects go back. The body goes to a staging file, and trees stay here.

The documents of a batch go in step: all are decoded, then all parsed, and so on. Parsing a page
empties the processor's nearest caches, and one document at a time, each small step after it took
nearly twice as long.
"""

import hashlib
import os
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import closing

from sitecomb.common import limits, media, urls
from sitecomb.common.model import (
    Capture,
    Document,
    Facts,
    Outcome,
    Problem,
    Reason,
    Task,
    Verdict,
    Write,
)
from sitecomb.common.units import show_size
from sitecomb.documents import containers
from sitecomb.engine.parse import fetch_times, links, redaction
from sitecomb.engine.parse.header_links import add_header_links
from sitecomb.engine.policy.pages import page_too_large
from sitecomb.engine.policy.plan import Plan
from sitecomb.extract.fetched import Body, Fetched
from sitecomb.links import VERSION, shell
from sitecomb.listings import formats as listing_formats
from sitecomb.net import coding, headers
from sitecomb.rules import closed_pages
from sitecomb.rules.challenge import is_challenge
from sitecomb.rules.wrong_types import wrong_type
from sitecomb.store.staging import Spool, Staging

# A larger body waits for no other: a batch of compressed ones may unpack to much more.
_SMALL = 100_000
_HEAD_OF_A_PAGE = 20_000
_UNREAD = (Reason.UNREADABLE, Reason.TOO_LARGE)
_IN_MEMORY = 8 << 20


class Analyser:
    """Turns a batch of captures into their outcomes."""

    def __init__(self, plan: Plan, staging: Staging) -> None:
        self._plan, self._pages = plan, plan.pages
        self._staging = staging
        self._secrets = plan.job.logins.secrets

    def __call__(self, batch: Sequence[tuple[Task, Capture]]) -> list[Outcome | OSError]:
        """Return each outcome, or the error of the disk that the crawl is to raise in its place."""
        results: dict[int, Outcome | OSError] = {}
        turns = deque(enumerate(self._attempt(task, capture) for task, capture in batch))
        while turns:
            number, steps = turn = turns.popleft()
            try:
                while next(steps) > _SMALL:
                    pass
                turns.append(turn)
            except StopIteration as end:
                results[number] = end.value
        return [results[number] for number in range(len(batch))]

    def _attempt(self, task: Task, capture: Capture) -> Generator[int, None, Outcome | OSError]:
        try:
            verdict = capture.verdict
            outcome = Outcome(task, *verdict) if verdict else (yield from self._try(task, capture))
            if capture.head.wire and (verdict or outcome.reason in _UNREAD):
                self._record_unread(capture, outcome)
        except OSError as error:
            if capture.is_borrowed:
                return Outcome(task, Reason.UNREADABLE, error.strerror or str(error))
            return error
        return outcome

    def _try(self, task: Task, capture: Capture) -> Generator[int, None, Outcome]:
        try:
            return (yield from self._steps(task, capture))
        except OSError:
            raise
        except MemoryError:
            detail = f"out of memory; a parser may take {show_size(limits.PARSER_BYTES)} at most"
            return Outcome(task, Reason.TOO_LARGE, detail)
        except Exception as error:
            return Outcome(task, Reason.UNREADABLE, f"{type(error).__name__}: {error}"[:200])

    def _steps(self, task: Task, capture: Capture) -> Generator[int, None, Outcome]:
        """Analyse one capture, yielding the size of what it holds between steps."""
        body = decode(task, capture, self._staging, self._plan.policies[task.kind].unpacks_files)
        if isinstance(body, Problem):
            return Outcome(task, *body)
        fetched = Fetched(capture, body, self._staging.new_path)
        size = body.size + len(capture.rendered or b"")
        document = self._identify(task, fetched)
        outcome = self._screen(task, document, fetched)
        if outcome is None:
            yield size
            read, problem = self._read(task, document, fetched)
            as_sent = capture.head._replace(fields=dict(capture.head.fields))
            read = self._without_secrets(read, capture)
            if read and size <= _SMALL:
                for _ in fetched.prepare(self._pages.extract(task, read)):
                    yield size
            outcome = self._conclude(task, read, problem, fetched)
            add_header_links(self._plan, outcome, as_sent, capture.url)
            if not task.kind and outcome.reason.verdict is not Verdict.FAILED:
                for hook in self._plan.after_parsing:
                    hook(outcome, fetched)
        else:
            outcome.document = redaction.hide_in_links(self._secrets, outcome.document, capture)
        redaction.hide_in_outcome(self._secrets, outcome, capture, body)
        # The pool deletes the body as it was sent. One that was decoded into a file is ours.
        decoded = body.content
        if isinstance(decoded, str) and decoded != capture.body and not outcome.keeps(decoded):
            os.unlink(decoded)
        return outcome

    def _without_secrets(self, document: Document | None, capture: Capture) -> Document | None:
        document = redaction.hide_in_links(self._secrets, document, capture)
        if document and document.script_needs and self._secrets:
            return document._replace(script_needs=self._secrets.hide_in_json(document.script_needs))
        return document

    def _identify(self, task: Task, fetched: Fetched) -> Document:
        head, body = fetched.capture.head, fetched.body
        kind = self._plan.policies[task.kind].identify(task, head, body.start) or media.UNKNOWN
        kind = containers.settle(kind, body.content)
        modified = head.get("last-modified") or None
        facts = Facts(body.size, True, modified and headers.iso_date(modified))
        capture = fetched.capture
        times = fetch_times.pack(head) if self._plan.keeps_history else None
        # The validators vouch for the page as sent, and not for what its scripts fetch.
        context = capture.context if capture.rendered is None else None
        validators = (head.get("etag") or None, modified) if context else (None, None)
        visitor, mirror, query = context or (None, None, None)
        return Document(
            *(kind, facts, body.sha256, *validators),
            times=times,
            visitor=visitor,
            links_version=VERSION,
            mirror=mirror,
            mirror_query=query,
        )

    def _screen(self, task: Task, document: Document, fetched: Fetched) -> Outcome | None:
        """Return the outcome of what is not to be read as a page or a file."""
        capture, body = fetched.capture, fetched.body
        if outcome := self._plan.policies[task.kind].read(task, document, fetched):
            return outcome
        earlier = capture.earlier.document if capture.earlier and self._plan.keeps_copies else None
        is_page = document.type.family == "page" and body.size <= limits.PAGE_BYTES
        if is_page and is_challenge(capture.head, body.read()):
            return Outcome(task, Reason.CHALLENGE)
        if capture.baseline is None or document.type in listing_formats.TYPES:
            return None
        start = body.read(_HEAD_OF_A_PAGE)[:_HEAD_OF_A_PAGE] if is_page else body.start
        if problem := wrong_type(task, document, start, earlier):
            return Outcome(task, *problem)
        if not (is_page and task.redirects):
            return None
        closed = closed_pages.after_a_redirect(
            self._plan.job, task, capture.rendered or body.read()
        )
        return Outcome(task, closed) if closed else None

    def _read(
        self, task: Task, document: Document, fetched: Fetched
    ) -> tuple[Document | None, Problem | None]:
        """Return the document with its links, and why it lacks some if it does."""
        kind, is_parsed = document.type, self._pages.is_parsed(task, document.type)
        if fetched.body.size > limits.PAGE_BYTES:
            return document, page_too_large() if is_parsed else None
        problem = links.excess_of_links(fetched, kind) if is_parsed else None
        if problem or not is_parsed:
            if self._plan.job.seeds_only and kind == media.HTML and self._is_shell(fetched):
                document = document._replace(is_shell=True)
        elif kind in listing_formats.TYPES:
            return links.data_listing(document, fetched)
        elif kind.extension == "css":
            document = links.stylesheet(document, fetched, self._plan)
        elif kind.mime in media.SCRIPTS:
            document = links.script(document, fetched, self._plan)
        elif kind.mime in media.PLAYLISTS:
            document = links.playlist(document, fetched)
        elif kind.mime == media.SVG:
            document = links.drawing(document, fetched, self._plan)
        else:
            document = links.page(document, fetched, self._plan)
        if kind.family == "page" and not document.is_listing:
            document = self._pages.rule.describe(document, fetched)
        return document, problem

    def _conclude(
        self, task: Task, document: Document | None, problem: Problem | None, fetched: Fetched
    ) -> Outcome:
        if document is None or (problem and document.is_listing):
            assert problem
            return Outcome(task, *problem, document)
        job, applications = self._plan.job, self._plan.applications
        if not problem and (
            closed := closed_pages.refusal(job, applications, task, document, fetched)
        ):
            return Outcome(task, closed)
        outcome = self._plan.policies[task.kind].conclude(task, document, fetched)
        if problem:
            outcome.reason, outcome.detail = problem
        return outcome

    def _is_shell(self, fetched: Fetched) -> bool:
        if self._plan.job.render or not shell.may_be_shell(fetched.body.read()):
            return False
        return shell.is_shell(fetched.parse().tree, fetched.parse().link_lines())

    def _record_unread(self, capture: Capture, outcome: Outcome) -> None:
        """Record what was cut short or cannot be decoded, as it is still what the server said."""
        task, output = outcome.task, self._plan.recorder
        policy, effects = self._plan.policies[task.kind], outcome.effects
        if not output or any(isinstance(e, Write) and e.output == output.name for e in effects):
            return
        kind = policy.identify(task, capture.head, b"") or media.UNKNOWN
        if self._plan.is_recorded(task, kind):
            write = redaction.record_of(output, capture, self._staging.new_path, self._secrets)
            effects.append(write)


def decode(task: Task, capture: Capture, staging: Staging, unpacks: bool) -> Body | Problem:
    """Undo a body's content coding and hash it. `unpacks` also opens a `.gz` file."""
    if isinstance(sent := capture.body, bytes) and not coding.declared(capture.head):
        sha256 = capture.sha256 or hashlib.sha256(sent).hexdigest()
        return Body(sent, len(sent), sha256, sent[: coding.PEEK])
    digest, size, start = hashlib.sha256(), 0, b""
    most = max(limits.PAGE_BYTES, limits.EXPANSION * capture.size)
    problem = None
    with closing(Spool()) as decoded:
        try:
            name = headers.file_name(capture.head) or urls.name(task.url)
            packing = coding.as_sent(capture) if unpacks else coding.in_transit(capture, name)
            for piece in coding.pieces(capture.body, packing):
                if capture.sha256 and not packing:
                    return Body(capture.body, capture.size, capture.sha256, piece[: coding.PEEK])
                digest.update(piece)
                start += piece[: coding.PEEK - len(start)]
                size += len(piece)
                if size > most:
                    detail = f"{show_size(capture.size)} unpacks to over {show_size(most)}"
                    problem = Problem(Reason.TOO_LARGE, detail)
                    break
                if packing:
                    decoded.write(piece)
                    if size > _IN_MEMORY and not decoded.path:
                        decoded.move_to(staging.new_path())
        except coding.CodingError as error:
            problem = Problem(Reason.UNREADABLE, str(error))
    if problem:
        if decoded.path:
            os.unlink(decoded.path)
        return problem
    return Body(decoded.close() if packing else capture.body, size, digest.hexdigest(), start)
