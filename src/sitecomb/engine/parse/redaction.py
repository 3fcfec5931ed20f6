"""Keeps the login's secrets out of what is made of a body. The body itself is never altered."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress

from sitecomb import links
from sitecomb.common import limits, urls
from sitecomb.common.model import Capture, Document, Outcome, Row, Write
from sitecomb.config.secrets import Secrets
from sitecomb.engine.output.base import Output
from sitecomb.extract.fetched import Body
from sitecomb.links.referrer_policy import Policies
from sitecomb.net import coding
from sitecomb.net.credentials import LEADING_ON
from sitecomb.store import notes
from sitecomb.store.state import State

# An output whose rows are packed may keep the whole body in them.
_JSON_STARTS = ("[", "{", '"')


def hide_in_links(secrets: Secrets, document: Document | None, capture: Capture) -> Document | None:
    """Return the document with placeholders in its links. Call it once, when they are all read."""
    secrets.adopt(capture.head.learned)
    if not (secrets and document):
        return document
    fields = capture.head.fields
    fields.update({name: secrets.hide(fields[name]) for name in LEADING_ON if name in fields})
    if document.referrer_policy:
        policies = Policies.unpack(document.referrer_policy)
        policies = policies.with_links(lambda url: secrets.hide_in_url(url, capture.url))
        document = document._replace(referrer_policy=policies.pack())
    lines = links.unpack(document.links) if document.links else []
    if not secrets.occur_in("\n".join(lines)):
        return document
    parts = (line.partition("\t") for line in lines)
    hidden = (
        link[0] + secrets.hide_in_url(link[1:], capture.url) + tab + facts
        for link, tab, facts in parts
    )
    return document._replace(links=links.pack(dict.fromkeys(hidden)))


def hide_in_outcome(secrets: Secrets, outcome: Outcome, capture: Capture, body: Body) -> None:
    """Hide the secrets in results, and mark the document if its body is stored with one."""
    secrets.adopt(capture.head.learned)
    if not secrets:
        return
    outcome.detail = secrets.hide(outcome.detail)
    is_stored = False
    for number, effect in enumerate(outcome.effects):
        if isinstance(effect, Row):
            outcome.effects[number] = effect._replace(data=secrets.hide_in_json(effect.data))
            is_stored |= bool(effect.data) and not effect.data.startswith(_JSON_STARTS)
        is_stored |= isinstance(effect, Write)
    if document := outcome.document:
        rows = {
            key: secrets.hide_in_json(row) for key, row in json.loads(document.rows or "{}").items()
        }
        has_secret = document.has_secret or (
            is_stored
            and (
                secrets.are_in_body(coding.pieces(body.content, None))
                or secrets.are_in_body([capture.rendered or b""])
            )
        )
        kept = json.dumps(rows) if rows else None
        outcome.document = document._replace(rows=kept, has_secret=has_secret)


def record_of(
    output: Output,
    capture: Capture,
    new_path: Callable[[], str],
    secrets: Secrets,
    *,
    is_data: bool = False,
) -> Write:
    """Return an output's record of a response that is no result, marked if it holds a secret."""
    write = output.record(capture, new_path, is_data=is_data)
    secrets.adopt(capture.head.learned)
    if secrets and capture.size:
        with suppress(coding.CodingError):
            packing = coding.in_transit(capture, urls.name(capture.url))
            if secrets.are_in_body(_start_of(coding.pieces(capture.body, packing), capture.size)):
                return write._replace(secret_at=urls.identity(capture.url))
    return write


def note_write(state: State, write: Write) -> None:
    """Remember that such a record holds a secret."""
    if write.secret_at:
        state.set(notes.RECORD_HAS_SECRET.of(write.secret_at), True)


def stored_with_secrets(state: State) -> list[str]:
    """List the URLs whose stored bodies hold a secret."""
    return sorted({*state.documents_with_secrets(), *state.subjects(notes.RECORD_HAS_SECRET)})


def _start_of(pieces: Iterator[bytes], size_as_sent: int) -> Iterator[bytes]:
    """Yield pieces up to a limit, as a small body may unpack without end."""
    left = limits.PAGE_BYTES + size_as_sent
    while left > 0 and (piece := next(pieces, None)) is not None:
        left -= len(piece)
        yield piece
