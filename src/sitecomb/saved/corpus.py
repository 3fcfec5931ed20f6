"""Reads the JSONL or Parquet file that `text` wrote, in which each record is a document.

The chunks or rows of one page are put together again.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from typing import Any
from urllib.parse import quote

from sitecomb.common import limits, media, urls
from sitecomb.common.model import Capture, Head, Problem, Reason
from sitecomb.common.units import printable, show_size
from sitecomb.net import coding
from sitecomb.saved import kinds
from sitecomb.saved.items import MARKDOWN, PAGE, Item, Items, Wishes, as_a_page

CHUNKS = "#chunks"  # the key under which a page's record has the chunks that it was made of
ADDED = "#added"  # and the values of the user's own fields that its text lacks
_ROWS_AT_ONCE = 16
_DESCRIBING = ("aliases", *kinds.DESCRIBING)
_FRONT_MATTER = re.compile(r"---\n((?:.+\n)*?)---\n")
_PDF_PAGE = re.compile(r"#page=(\d+)")


def read(path: str, wishes: Wishes) -> Items:
    """Yield each page. A damaged line costs only itself."""
    number, failure = 0, None
    page: list[dict[str, Any]] = []
    try:
        for number, record in enumerate(_records(path), 1):
            match record:
                case {"url": str(), "markdown": str(), "text": str()}:
                    if page and _page_of(record) != _page_of(page[0]):
                        yield from _items(_joined(page), path, wishes)
                        page = []
                    page += [record] if page[-1:] != [record] else []
                case None:
                    yield None
                case _:
                    yield Item.unreadable(f"{path}, record {number:,}", "not a record of a corpus")
    except (OSError, ValueError, coding.CodingError) as error:
        why = getattr(error, "strerror", None) or str(error)[:200]
        failure = f"{why}; not read beyond record {number:,}" if number else why
    if page:
        yield from _items(_joined(page), path, wishes)
    if failure:
        yield Item.unreadable(path, failure)


def item_of_markdown(url: str, path: str, wishes: Wishes) -> Item:
    """Return a file in the folder of `text` as the record that it was made of."""
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            written = file.read(limits.RECORD_BYTES)
    except OSError as error:
        return Item(url, "", Problem(Reason.UNREADABLE, error.strerror or str(error)))
    record: dict[str, Any] = {}
    if header := _FRONT_MATTER.match(written):
        for name, _, value in (line.partition(": ") for line in header[1].splitlines()):
            with suppress(ValueError, RecursionError):
                record[name] = json.loads(value)
    markdown = written[header.end() if header else 0 :]
    record |= {"url": url, "markdown": markdown, "text": "", ADDED: _added(record, markdown)}
    return Item(url, "", _content(url, record, wishes))


def _page_of(record: dict[str, Any]) -> tuple[str, object, object]:
    """Return what the records of one page have in common, starting with its URL."""
    if kinds.is_chunk(record):
        return record["url"].rpartition("#")[0] or record["url"], record.get("fetched_at"), None
    return record["url"], record.get("fetched_at"), record.get("sha256")


def _joined(records: list[dict[str, Any]]) -> dict[str, Any]:
    """Return one record for a page, in which each of the user's own fields is a list."""
    first, is_chunked = records[0], kinds.is_chunk(records[0])
    url, _, sha256 = _page_of(first)
    page = {name: first.get(name) for name in _DESCRIBING} | {"url": url, "sha256": sha256}
    for name in first.keys() - {*page, "markdown", "text", *kinds.CHUNK_COLUMNS * is_chunked}:
        values = [each.get(name) for each in records if isinstance(each.get(name), str)]
        page[name] = first[name] if isinstance(first[name], list) else values
    pieces, marks = [], set()
    for each in records:
        if (found := _PDF_PAGE.fullmatch(each["url"], len(url))) and found[1] not in marks:
            marks.add(found[1])
            pieces.append(f"<!-- page {found[1]} -->")
        pieces.append(each["markdown"])
    page["markdown"] = "\n\n".join(pieces)
    page["text"] = text = "\n\n".join(each["text"] for each in records)
    page[CHUNKS] = [_chunk(each, url) for each in records] if is_chunked else None
    if is_chunked:
        page[ADDED] = _added(first, text)
    else:
        page[ADDED] = [value for each in records for value in _added(each, each["text"])]
    return page


def _added(record: dict[str, Any], text: str) -> list[str]:
    """List the values of the user's own fields that are not in a text."""
    usual = {"url", "markdown", "text", *_DESCRIBING, *kinds.CHUNK_COLUMNS * kinds.is_chunk(record)}
    own = (record[name] for name in record if name not in usual)
    values = (each for found in own for each in (found if isinstance(found, list) else [found]))
    return [each for each in values if isinstance(each, str) and each not in text]


def _chunk(record: dict[str, Any], page: str) -> dict[str, Any]:
    chunk = {name: record[name] for name in ("id", "markdown", "text")}
    fragment = quote(record["url"][len(page) :], "#%!$&'()*+,/:;=?@", errors="replace")
    return chunk | {"fragment": fragment, "headings": list(map(str, record["headings"]))}


def _items(record: dict[str, Any], path: str, wishes: Wishes) -> Items:
    """Yield a record under its URL. Unless only its words are wanted, under its aliases too."""
    aliases = record.get("aliases") if wishes.wants_links else None
    for name in [record["url"], *(aliases if isinstance(aliases, list) else ())]:
        # The record of a local file has its path.
        url = printable(str(name))
        if found := urls.resolve(url, url) if urls.is_web(url.lower()) else url:
            yield Item(found, printable(path), _content(found, record, wishes))
        else:
            yield Item.unreadable(path, f"a record's URL is malformed: {url[:200]!r}")


def _content(url: str, record: dict[str, Any], wishes: Wishes) -> Capture | Problem:
    stated = _text_in(record, "type")
    if wishes.wants_links:
        form, body = MARKDOWN, _encoded(record["markdown"])
    else:
        form, body = PAGE.get("content-type"), b"".join(as_a_page(iter([_encoded(_words(record))])))
    # A document keeps its type for the filters. A page would be parsed as HTML, whatever it holds,
    # and a scanned picture be passed over as holding no text.
    is_document = stated and stated not in media.PAGES and not stated.startswith("image/")
    head = Head(200, {"content-type": stated if is_document else form})
    return wishes.refuses(url, head, body[: coding.PEEK], len(body)) or Capture(
        url,
        head,
        body,
        len(body),
        sha256=printable(_text_in(record, "sha256")) or None,
        date=_text_in(record, "fetched_at"),
        read_as=form,
        record=record if wishes.wants_links else None,
    )


def _words(record: dict[str, Any]) -> str:
    """Return a record's text, after whatever its title and the user's own fields add to that."""
    title, text = _text_in(record, "title"), record["text"]
    added = dict.fromkeys([*([] if title in text else [title]), *record[ADDED]])
    return "\n\n".join([*added, text])


def _text_in(record: dict[str, Any], name: str) -> str:
    return value if isinstance(value := record.get(name), str) else ""


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def _records(path: str) -> Iterator[Any]:
    with open(path, "rb") as file:
        start = file.read(len(kinds.PARQUET))
    if start == kinds.PARQUET:
        return _rows(path)
    return map(_parsed, _lines(coding.pieces(path, coding.of_file(start))))


def _parsed(line: bytearray) -> Any:
    """Return a line's value: None if it is blank, and False if it is no JSON."""
    with suppress(ValueError, RecursionError):
        return json.loads(line) if line.strip() else None
    return False


def _lines(pieces: Iterator[bytes]) -> Iterator[bytearray]:
    line = bytearray()
    for piece in pieces:
        *ends, rest = piece.split(b"\n")
        for end in ends:
            yield line + end
            line.clear()
        line += rest
        if len(line) > limits.RECORD_BYTES:
            raise ValueError(f"a line is over {show_size(limits.RECORD_BYTES)}")
    yield line


def _rows(path: str) -> Iterator[dict[str, Any]]:
    if not find_spec("pyarrow"):
        raise ValueError("Parquet needs pyarrow: install sitecomb[parquet]")
    import pyarrow.parquet

    try:
        with open(path, "rb") as file:
            table = pyarrow.parquet.ParquetFile(file, pre_buffer=False)
            for batch in table.iter_batches(_ROWS_AT_ONCE, use_threads=False):
                yield from batch.to_pylist()
    except pyarrow.ArrowException as error:
        raise ValueError(f"not a sound Parquet file ({error})") from None
