"""Reads what a URL held before: from an output's saved copy, or from the one in the state."""

from collections.abc import Iterable
from contextlib import suppress

from sitecomb.common import limits, urls
from sitecomb.common.model import Capture, Document, Earlier, Task, TaskKind
from sitecomb.engine.output.base import Storage
from sitecomb.engine.policy.plan import Plan
from sitecomb.net import coding
from sitecomb.refresh.view import View
from sitecomb.store import versions
from sitecomb.store.state import State


def attach(
    plan: Plan, state: State, storages: Iterable[Storage], task: Task, capture: Capture
) -> Capture:
    """Give a response what a parser needs to compare it with what its URL held."""
    if task.kind not in (TaskKind.AGAIN, TaskKind.AS_VISITOR) and (
        task.kind or not plan.keeps_history
    ):
        return capture
    url = urls.without_fragment(task.url)
    is_looked_up = capture.baseline and not task.kind
    document = (
        capture.baseline.document if capture.baseline and is_looked_up else state.document(url)
    )
    earlier = find(state, storages, url, document)
    return capture._replace(earlier=earlier) if earlier else capture


def find(
    state: State, storages: Iterable[Storage], url: str, document: Document | None
) -> Earlier | None:
    """Gather what is kept of the URL's stored document, in a form that a parser can be sent."""
    if not (document and document.sha256):
        return None
    if (document.facts.size or 0) > limits.COMPARED_BYTES:
        return Earlier(document)
    readers = (storage.copy_of(url, document.sha256) for storage in storages)
    reader = None if document.copy else next(filter(None, readers), None)
    ended = None if document.times else state.versions.last_ended()
    return Earlier(document, reader, state.versions.text_of(url, document.sha256), ended)


def body_of(earlier: Earlier) -> bytes | None:
    """Return the earlier body, unless no copy of it is left."""
    if earlier.document.copy:
        return versions.unpack_bytes(earlier.document.copy)
    with suppress(OSError, coding.CodingError):
        if copy := earlier.read_copy() if earlier.read_copy else None:
            return b"".join(coding.pieces(copy.body, coding.in_transit(copy, urls.name(copy.url))))
    return None


def stored_view(earlier: Earlier) -> View | None:
    """Return the view that an earlier pass has stored, if one has."""
    return View.from_stored(versions.unpack(earlier.text)) if earlier.text else None


def view_of_page(page: bytes, content_type: str, url: str) -> View:
    """Parse a page, and return its view."""
    from sitecomb.links.html import Page
    from sitecomb.refresh.page_view import view_of

    parsed = Page(page, content_type, url)
    return view_of(parsed.tree, parsed.base)
