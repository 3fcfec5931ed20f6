import gzip
import random
import struct
import subprocess
import sys

import pytest

from sitecomb.common import limits
from sitecomb.common.model import Passage, Text
from sitecomb.documents import may_hold_text, read_text
from tests.support.documents import docx, epub, odt, pdf, pptx, rtf, xlsx

RUSSIAN = "Съешь же ещё этих мягких французских булок, да выпей чаю.\r\n"
JUNK = random.Random(0).randbytes(3000)
DOCUMENTS = {
    "pdf": pdf("needle"),
    "docx": docx("needle"),
    "xlsx": xlsx({"A": [["needle"]]}),
    "pptx": pptx("needle"),
    "odt": odt("needle"),
    "epub": epub("needle"),
    "rtf": rtf("needle"),
}


@pytest.mark.parametrize(
    ("codec", "content_type"),
    [
        ("utf-8", ""),
        ("utf-8-sig", "text/plain; charset=latin1"),
        ("utf-16", ""),
        ("utf-16-le", ""),
        ("utf-16-be", ""),
        ("utf-32", ""),
        ("cp1251", "text/plain; charset=no-such"),
        ("koi8-r", 'text/plain; charset="KOI8-R"'),
    ],
)
def test_plain_text_is_decoded(codec, content_type):
    assert may_hold_text(RUSSIAN.encode(codec))
    assert read_text(RUSSIAN.encode(codec), "README", content_type) == Text([Passage(RUSSIAN)])


@pytest.mark.parametrize("kind", DOCUMENTS)
def test_a_document_is_known_by_its_bytes_even_gzipped_or_on_disk(kind, tmp_path):
    for content in (DOCUMENTS[kind], gzip.compress(DOCUMENTS[kind])):
        (tmp_path / "é").write_bytes(content)
        text = read_text(content, "photo.jpg", "image/jpeg")

        assert may_hold_text(content[:2048])
        assert "".join(passage.text for passage in text.passages).count("needle") == 1
        assert read_text(str(tmp_path / "é"), "", "") == text


@pytest.mark.parametrize("kind", DOCUMENTS)
def test_a_promised_document_that_is_junk_empty_or_cut_short_is_damaged(kind):
    for content in (JUNK, b"", DOCUMENTS[kind][:-9]):
        assert read_text(content, f"a.{kind}", "").gap.startswith("damaged")


def test_a_type_promises_as_a_name_does():
    assert read_text(b"Not found", "get.php", "application/pdf").gap.startswith("damaged")


@pytest.mark.parametrize("kind", DOCUMENTS)
def test_no_damage_raises(kind):
    chance = random.Random(kind)
    for _ in range(50):
        content = bytearray(DOCUMENTS[kind])
        content[chance.randrange(len(content))] = chance.randrange(256)

        assert read_text(bytes(content), f"a.{kind}", "") is not None


@pytest.mark.parametrize(
    "content",
    [
        b"\x89PNG\r\n\x1a\n",
        b'<?xml version="1.0"?><!-- drawn --><svg width="1"/>',
        JUNK,
        gzip.compress(JUNK),
    ],
    ids=["png", "svg", "binary", "gzipped binary"],
)
def test_files_without_text_are_told_from_their_start(content):
    assert not may_hold_text(content[:2048])
    assert read_text(content, "download", "text/plain") is None


def test_html_in_disguise_is_read_as_a_page():
    page = b"<html><script>code</script><p>de<b>fi</b>nition"
    table = b"<table><tr><td>definition</table>"

    for content, name in ((page, "a.doc"), (gzip.compress(page), "a.html.gz"), (table, "a.xls")):
        assert read_text(content, name, "").passages[0].text.split() == ["definition"]


def test_a_gzip_file_cut_short_gives_what_it_has_and_says_so():
    text = read_text(gzip.compress(b"first " + JUNK.hex().encode() * 20)[:-20], "log.gz", "")

    assert text.passages[0].text.startswith("first")
    assert text.gap == "damaged (cut short)"


@pytest.mark.parametrize(
    "build", [lambda text: gzip.compress(text.encode()), docx, odt, epub, pptx]
)
def test_unpacking_stops_at_the_limit(build, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 100_000)

    assert read_text(build("a" * 200_000), "", "") == Text([], "unpacks to over 100 kB", True)


def test_a_member_that_lies_about_its_size_is_measured(monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 100_000)
    content = bytearray(docx("a" * 200_000))
    struct.pack_into("<I", content, content.rindex(b"word/document.xml") - 22, 10)

    assert read_text(bytes(content), "", "").is_too_large


def test_a_pdf_loads_no_other_library():
    script = (
        "import sys; from sitecomb.documents import read_text;"
        "assert read_text(sys.stdin.buffer.read(), '', '').passages;"
        "assert not {'turbohtml', 'office_oxide', 'isal'} & set(sys.modules)"
    )

    subprocess.run([sys.executable, "-c", script], input=DOCUMENTS["pdf"], check=True)
