"""Makes the row of a page or a document, in the parser processes."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from weakref import WeakKeyDictionary

from sitecomb.common.model import Effect, Problem, Reason, Row
from sitecomb.engine.output.content import Content
from sitecomb.extract.fetched import Fetched
from sitecomb.extract.markdown.characters import one_line
from sitecomb.outputs.documents import unread
from sitecomb.outputs.text import language
from sitecomb.outputs.text.reading import (
    Portion,
    ReadText,
    digest,
    read_document,
    read_page,
    read_record,
)
from sitecomb.outputs.text.records import key_of, pack
from sitecomb.outputs.text.selectors import TextChoices
from sitecomb.saved.kinds import DESCRIBING

_Hide = Callable[[str], str]

_ESCAPED_WORD = re.compile(r"(?<![^\s(\[])[^\s\\(\[]*+\\[^\s)\]]*+")
# What `--language` has had read, so that the row needs no second reading.
_judged = WeakKeyDictionary[Fetched, tuple[ReadText, language.Weights]]()


def effects(output: str, asked: TextChoices, content: Content, ocr: str) -> Iterator[Effect]:
    """Yield the row of a result that has a body, and what could not be read of it."""
    fetched = content.fetched
    assert fetched
    if record := fetched.capture.record:
        yield _row_of_record(output, read_record(asked, record), record)
    elif content.document.type.family == "page":
        judged = _judged.pop(fetched, None)
        if unwanted := _unwanted_lines(content):
            judged = None
        yield _row(output, content, *judged or _read(asked, fetched, unwanted))
    elif (both := read_document(asked, content.file(), fetched.capture.url, ocr)) is None:
        yield unread(content.document.type)
    else:
        reading, found = both
        is_blank = not (found.text or found.markdown or fetched.body.read().strip())
        if found.text or is_blank:
            weights = language.weigh(found.text, None)
            yield _row(output, content, reading, weights, has_unread_cover=found.has_unread_cover)
        if found.gap and not is_blank:
            yield Problem(Reason.TOO_LARGE if found.is_too_large else Reason.UNREADABLE, found.gap)


def weigh_languages(asked: TextChoices, fetched: Fetched) -> language.Weights:
    """Return how much of a page's record is in each language."""
    _judged[fetched] = _, weights = _read(asked, fetched, set())
    return weights


def values_of(
    portion: Portion, described: Mapping[str, Any], hide: _Hide = str
) -> tuple[str, dict[str, Any]]:
    """Return the fragment of a record's URL, and its fields but for `url` and `aliases`."""
    markdown = _hidden_in_markdown(portion.markdown, hide)
    values, fragment = dict(described), ""
    if chunk := portion.chunk:
        values["sha256"] = hashlib.sha256(markdown.encode(errors="replace")).hexdigest()
        values |= {"id": chunk.id, "headings": list(map(hide, chunk.headings))}
        fragment = hide(chunk.fragment)
    for name, found in portion.fields.items():
        hidden = list(map(hide, found)) if isinstance(found, list) else found and hide(found)
        values[key_of(name)] = hidden
    return fragment, values | {"markdown": markdown, "text": hide(portion.text)}


def stated_in(reading: ReadText, hide: _Hide = str) -> dict[str, str | None]:
    """Return the fields that a page or a document states about itself."""
    pairs = zip(("title", "author", "published"), reading.metadata, strict=False)
    return {name: hide(one_line(value or "")) or None for name, value in pairs}


def _read(
    asked: TextChoices, fetched: Fetched, unwanted: set[str]
) -> tuple[ReadText, language.Weights]:
    reading = read_page(asked, fetched.take_tree(), fetched.capture.url, unwanted)
    declared = reading.metadata.language
    return reading, language.weigh(reading.text, declared, lambda: fetched.prose.weights)


def _unwanted_lines(content: Content) -> set[str]:
    """Return the lines of the page that --drop-other-languages drops."""
    if not (content.languages and content.fetched):
        return set()
    paragraphs = content.fetched.prose.paragraphs
    return {one_line(text) for text, code in paragraphs if code and code not in content.languages}


def _row(
    output: str,
    content: Content,
    reading: ReadText,
    weights: language.Weights,
    *,
    has_unread_cover: bool = False,
) -> Row:
    portions = list(filter(_has_content, reading.portions))
    described = {
        "type": content.document.type.mime,
        "fetched_at": content.fetched_at,
        "sha256": content.document.sha256,
        **stated_in(reading, content.hide),
        "language": language.likeliest(weights),
    }
    fields = json.dumps([each.fields for each in portions])
    same = digest([reading.metadata.title or "", reading.text, reading.identity, fields])
    records = [values_of(each, described, content.hide) for each in portions]
    return Row(output, pack(same, reading.matched, records, has_unread_cover=has_unread_cover))


def _has_content(portion: Portion) -> bool:
    values = portion.fields.values()
    return bool(portion.markdown.strip()) or any(any(value or ()) for value in values)


def _row_of_record(output: str, portions: list[Portion], record: Mapping[str, Any]) -> Row:
    stated = {name: record.get(name) for name in DESCRIBING}
    described = {name: each if isinstance(each, str) else None for name, each in stated.items()}
    records = [values_of(each, described) for each in portions]
    # A chunk's id has the URL in it, and an alias is still the same record.
    same = digest([json.dumps([described, [each[:3] for each in portions]])])
    return Row(output, pack(same, None, records))


def _hidden_in_markdown(markdown: str, hide: _Hide) -> str:
    """Hide the login's secrets, even one that an escape such as `\\_` has split."""

    def hide_word(word: re.Match[str]) -> str:
        bare = word[0].replace("\\", "")
        return word[0] if hide(bare) == bare else re.sub(r"([^\w-]|_)", r"\\\1", hide(bare))

    markdown = hide(markdown)
    bare = markdown.replace("\\", "")
    return markdown if hide(bare) == bare else _ESCAPED_WORD.sub(hide_word, markdown)
