"""Reading what `archive` wrote with other people's readers."""

import io
import json
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass

import pytest
from fastwarc.warc import ArchiveIterator as FastIterator
from warcio.archiveiterator import ArchiveIterator
from warcio.cli import main as warcio


@dataclass
class Record:
    fields: dict
    http: object  # None if it holds no HTTP message
    payload: bytes  # as stored
    file: str
    offset: int
    length: int

    @property
    def type(self):
        return self.fields["WARC-Type"]

    @property
    def path(self):
        return "/" + self.fields["WARC-Target-URI"].split("/", 3)[3]

    @property
    def status(self):
        return int(self.http.get_statuscode())


def archive(sitecomb, *arguments, **details):
    return sitecomb("archive", "--rate", 0, *arguments, **details)


def files(sitecomb, pattern="*.gz"):
    return sorted((sitecomb.folder / "archive").glob(pattern), key=lambda path: path.name[24:])


def records(sitecomb, *types):
    found = []
    for path in files(sitecomb):
        with path.open("rb") as file:
            reader = ArchiveIterator(file)
            for record in reader:
                fields, payload = dict(record.rec_headers.headers), record.raw_stream.read()
                place = path.name, reader.get_record_offset(), reader.get_record_length()
                found.append(Record(fields, record.http_headers, payload, *place))
    return [record for record in found if not types or record.type in types]


def by_path(sitecomb, *types):
    """Without the pages as rendered, which are conversions too."""
    found = [r for r in records(sitecomb, *types) if "html" not in r.fields.get("Content-Type", "")]
    assert [path for path, n in Counter(record.path for record in found).items() if n > 1] == []
    return {record.path: record for record in found}


def assert_readers_accept(sitecomb):
    paths = files(sitecomb)
    said, complaints = io.StringIO(), io.StringIO()
    with redirect_stdout(said), redirect_stderr(complaints), pytest.raises(SystemExit) as end:
        warcio(["check", "-v", *map(str, paths)])
    assert (end.value.code, complaints.getvalue()) == (0, ""), said.getvalue()[-2000:]
    assert "digest pass" in said.getvalue()
    count = 0
    for path in paths:
        with path.open("rb") as file:
            for number, record in enumerate(FastIterator(file, parse_http=False)):
                count += 1
                assert (record.headers["WARC-Type"] == "warcinfo") == (number == 0)
                assert not record.content_length or record.verify_block_digest()
                if record.headers["WARC-Type"] == "response":
                    record.parse_http()
                    assert record.verify_payload_digest()
    assert count == len(records(sitecomb))


def assert_index_is_true(sitecomb):
    lines = (sitecomb.folder / "archive/index.cdxj").read_bytes().splitlines()
    assert lines == sorted(lines)
    rows = [json.loads(line.split(b" ", 2)[2]) for line in lines]
    assert sorted(
        (row["filename"], int(row["offset"]), int(row["length"]), row["url"], row["digest"])
        for row in rows
    ) == sorted(
        (r.file, r.offset, r.length, r.fields["WARC-Target-URI"], r.fields["WARC-Payload-Digest"])
        for r in records(sitecomb, "response", "revisit")
    )
