"""Gives the texts of a URL before and after some of its changes, with or without their noise."""

import json
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from sitecomb.common import limits, media
from sitecomb.refresh.view import View, lines_of
from sitecomb.store.reader import Snapshot
from sitecomb.store.versions import Side, UrlStep


class Pair(NamedTuple):
    """Holds the lines before and after."""

    old: list[str]
    new: list[str]
    marked: dict[str, str]  # for a line that has both noise and an edit: with a mark for the noise


class Texts:
    """Reads them from the state or, where it has none, from the saved versions."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def whole(self, step: UrlStep) -> Pair | None:
        """Return all the lines of both sides, if both can be had."""
        old, new = self._lines(step.url, step.old), self._lines(step.url, step.new)
        return None if old is None or new is None else Pair(old, new, {})

    def without_noise(self, steps: Sequence[UrlStep]) -> Pair | None:
        """Return the lines before the first step and after the last, less those that are noise."""
        pairs = [pair for step in steps if (pair := self.whole(step))]
        if len(pairs) < len(steps):
            return self.whole(steps[-1]._replace(old=steps[0].old)) if len(steps) > 1 else None
        noise, edited, marked = set[str](), set[str](), dict[str, str]()
        for step, (old, new, _) in zip(steps, pairs, strict=True):
            differing = set(old) ^ set(new)
            if step.edits is None:
                edited |= differing
                continue
            noise |= differing
            for edit in json.loads(step.edits):
                for lines, number, text in zip((old, new), edit[:2], edit[2:], strict=True):
                    if number is not None and number < len(lines):
                        marked[lines[number]] = text
        # What differs between one edit and the next was no edit.
        for before, after in pairwise(pairs):
            noise |= set(before.new) ^ set(after.old)
        noise -= edited | marked.keys()
        old, new = (
            [ln for ln in side if ln not in noise] for side in (pairs[0].old, pairs[-1].new)
        )
        return Pair(old, new, marked)

    def _lines(self, url: str, side: Side) -> list[str] | None:
        text = self._snapshot.state.versions.text(side.text) if side.text else None
        return self._of_a_version(url, side) if text is None else View.from_stored(text).shown

    def _of_a_version(self, url: str, side: Side) -> list[str] | None:
        """Read a document whose text is too long for the state to keep."""
        document = self._snapshot.state.document(url)
        if not (document and side.sha256 and media.promises_text(kind := document.type)):
            return None
        if kind.family == "page" or (side.size or 0) > limits.DIFFED_BYTES:
            return None
        from sitecomb import documents
        from sitecomb.saved.source import Source

        # A document that cannot be read has no diff, and its row stands.
        with suppress(Exception):
            body = Source.of_url(self._snapshot, url, is_dated=False).body(url, side.sha256)
            read = body and documents.read_text(body, f"file.{kind.extension}", kind.mime or "")
            if read and not read.gap:
                return lines_of("\n".join(passage.text for passage in read.passages))
        return None
