import puremagic.main
import pytest

from sitecomb.common import media

BYTES = "application/octet-stream"


@pytest.mark.parametrize(
    ("name", "extension"),
    [("A.PDF", "pdf"), ("a-1.2.tar.gz", "tar.gz"), ("a.7z", "7z"), ("python-3.11", ""), ("a", "")],
)
def test_the_extension_of_a_name(name, extension):
    assert media.extension(name) == extension


@pytest.mark.parametrize(
    ("content_type", "name", "start", "extension", "family"),
    [
        ("Text/HTML; charset=utf-8", "a.pdf", None, "html", "page"),
        ("application/pdf", "a.csv", None, "pdf", "document"),
        ("image/webp", "a.jpg", None, "webp", "image"),
        ("image/x-new", "a", None, "", "image"),
        ("text/plain", "a.py", None, "py", ""),
        ("application/x-tar", "a.tgz", None, "tar.gz", "archive"),
        ("application/vnd.ms-excel", "a.csv", None, "csv", "document"),
        ("application/vnd.ms-excel", "a.xlsx", None, "xlsx", "document"),
        (BYTES, "a.mp3", None, "mp3", "audio"),
        (BYTES, "get.php", b"%PDF-1.4\n", "pdf", "document"),
        ("", "a", b"\n<!DOCTYPE html>", "html", "page"),
        ("", "a", b"", "", ""),
    ],
)
def test_the_type_of_a_response(content_type, name, start, extension, family):
    kind = media.identify(content_type, name, start)

    assert (kind.extension, kind.family) == (extension, family)


def test_a_response_that_nothing_names_waits_for_its_first_bytes():
    assert media.identify(BYTES, "download", None) is None


def test_the_quick_look_at_signatures_misses_no_type(monkeypatch):
    rows = *puremagic.main.magic_header_array[::3], *puremagic.main.magic_footer_array
    starts = [
        b"." * row.offset + row.byte_match + b"." * 16
        if row.offset >= 0
        else b"." * 16 + row.byte_match.ljust(-row.offset, b".")
        for row in rows
    ]
    quickly = [media.identify("", "", start) for start in starts]

    monkeypatch.setattr(media, "_signatures", lambda: {0: (b"",)})

    assert [media.identify("", "", start) for start in starts] == quickly
