"""Reads the JSONL or Parquet file that `text` wrote, in which each record is a document."""

import json
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

from sitecomb.common import limits, media, urls
from sitecomb.common.model import Capture, Head, Problem
from sitecomb.common.units import printable, show_size
from sitecomb.net import coding
from sitecomb.saved import kinds
from sitecomb.saved.items import MARKDOWN, PAGE, Item, Items, Wishes, as_a_page

_ROWS_AT_ONCE = 16


def read(path: str, wishes: Wishes) -> Items:
    """Yield each record. A damaged line costs only itself."""
    number = 0
    try:
        for number, record in enumerate(_records(path), 1):
            match record:
                case {"url": str(), "markdown": str(), "text": str()}:
                    yield from _items(record, path, wishes)
                case None:
                    yield None
                case _:
                    yield Item.unreadable(f"{path}, record {number:,}", "not a record of a corpus")
    except (OSError, ValueError, coding.CodingError) as error:
        why = getattr(error, "strerror", None) or str(error)[:200]
        yield Item.unreadable(path, f"{why}; not read beyond record {number:,}" if number else why)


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
    text: str = record["text"]
    own = (values for name, values in record.items() if name != "aliases")
    extras = [record.get("title"), *(each for v in own if isinstance(v, list) for each in v)]
    added = dict.fromkeys(each for each in extras if isinstance(each, str) and each not in text)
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
