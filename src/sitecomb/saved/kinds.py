"""Tells archives and corpora, which hold many documents, from other files by their bytes."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from enum import Enum, auto

from sitecomb.common import limits
from sitecomb.common.model import Head
from sitecomb.net import coding

ARCHIVE_NAME = re.compile(r".*\.(?:(?:warc|wet)(?:\.gz|\.zst)?|wacz)", re.IGNORECASE | re.DOTALL)
INDEX_NAME = re.compile(r".*\.cdxj?(?:\.gz)?", re.IGNORECASE | re.DOTALL)
# The fields by which a table is known as the work of `text`.
CORPUS_FIELDS = ("url", "aliases", "markdown", "text")
# Those that say where a record is from, and those that only a chunk has.
DESCRIBING = ("type", "fetched_at", "sha256", "title", "author", "published", "language")
CHUNK_COLUMNS = ("id", "headings")
PARQUET = b"PAR1"

_WARC_START = re.compile(rb"\s*WARC/\d\.\d+\r?\n")
_CORPUS_START = re.compile(rb'(?:\xef\xbb\xbf)?\{ ?"(?:url|aliases)": ?["\[]')
_MAYBE_PACKED = Head(200, {"content-encoding": "gzip"})
_SCHEMA_BYTES = 100_000


class FileKind(Enum):
    """Says what a file on this machine holds."""

    DOCUMENT = auto()
    ARCHIVE = auto()  # a WARC, WET or WACZ file
    CORPUS = auto()  # the JSONL or Parquet of `text`


def kind_of(path: str) -> FileKind:
    """Say what a file holds. One that only has an archive's name counts as one, and is damaged."""
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                packed = file.read(coding.PEEK)
            start = coding.peek(packed, _MAYBE_PACKED)
            is_text = len(start) > len("WARC/1.0\r\n") and b"\0" not in start
            if _WARC_START.match(start) or (not is_text and ARCHIVE_NAME.fullmatch(path)):
                return FileKind.ARCHIVE
            if packed.startswith(PARQUET) and not is_text and _has_corpus_columns(path):
                return FileKind.CORPUS
            if _CORPUS_START.match(start) and _starts_with_a_record(path, coding.of_file(packed)):
                return FileKind.CORPUS
    return FileKind.DOCUMENT


def is_chunk(record: Mapping[str, object]) -> bool:
    """Whether a corpus's record is a chunk, and not a page with fields of the same names."""
    return isinstance(record.get("id"), str) and isinstance(record.get("headings"), list)


def companions(names: Sequence[str]) -> list[str]:
    """List the indexes and logs in a folder of archives, which only repeat their URLs."""
    if not any(map(ARCHIVE_NAME.fullmatch, names)):
        return []
    return [name for name in names if INDEX_NAME.fullmatch(name) or name.lower() == "failed.log"]


def _has_corpus_columns(path: str) -> bool:
    """Look for their names in the footer, so that another table needs no Parquet library."""
    with open(path, "rb") as file:
        end = file.seek(0, os.SEEK_END) - 8
        file.seek(max(end, 0))
        length, mark = int.from_bytes(file.read(4), "little"), file.read(4)
        if mark != PARQUET or length > end:
            # It is cut short, which reading it will report.
            return True
        file.seek(end - length)
        schema = file.read(min(length, _SCHEMA_BYTES))
    return all(name.encode() in schema for name in CORPUS_FIELDS)


def _starts_with_a_record(path: str, packing: str | None) -> bool:
    line = bytearray()
    with suppress(coding.CodingError, ValueError, RecursionError):
        for piece in coding.pieces(path, packing):
            start, has_ended, _ = piece.partition(b"\n")
            line += start
            # That field comes before the long ones, so another program's JSON is left early.
            if b'"aliases"' not in line[: 2 * limits.URL_LENGTH] or len(line) > limits.RECORD_BYTES:
                return False
            if has_ended:
                break
        return set(CORPUS_FIELDS).issubset(json.loads(line))
    return False
