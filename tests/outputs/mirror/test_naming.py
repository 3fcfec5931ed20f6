import re
from urllib.parse import quote

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from sitecomb.common import media, urls
from sitecomb.common.model import Head
from sitecomb.net import headers
from sitecomb.store.files import names

AWKWARD = [
    *("/", "..", ".", " ", "%2e", "%2F", "%5C", "\\", "%00", "%0A", "%E9", "%ED%A0%80", "?", ":"),
    *("con", "NUL", "com1", "aux.", ".txt", ".tar.gz", ".php", "é" * 130, "x" * 250, "%20" * 200),
]
pieces = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=4) | st.binary(max_size=3).map(quote))
hosts = st.sampled_from(["example.org", "[::1]:8080", "con", "example.org.", "..", "a" * 300])
mimes = st.sampled_from(["text/html", "application/pdf", "application/gzip", "x/y", ""])


def suggested(disposition):
    return headers.file_name(Head(200, {"content-disposition": disposition}))


def assert_portable(name):
    assert 0 < len(name.encode()) <= 255
    assert not re.search(r'[<>:"/\\|?*\x00-\x1f]', name)
    assert not name.endswith((".", " "))
    assert not re.fullmatch(r"con|prn|aux|nul|com\d|lpt\d", name.split(".")[0].rstrip(), re.I)


@settings(max_examples=400)
@given(hosts, pieces, pieces, mimes, st.sampled_from([names.in_tree, names.by_type]))
def test_any_url_has_a_portable_path_inside_the_output(host, path, offered, mime, layout):
    url = urls.resolve(f"http://{host}/", "./" + "".join(path))
    assume(url)
    name = suggested("attachment; filename*=UTF-8''" + quote("".join(offered), safe="%"))

    place = layout(url, media.identify(mime, name or urls.name(url), b""), name)

    for part in (*place.folders, place.name, place.spare_name):
        assert_portable(part)
    assert place.folders
    assert len("/".join([*place.folders, place.name]).encode()) < 900


@pytest.mark.parametrize(
    ("disposition", "name"),
    [
        ("attachment; filename=plain.pdf; filename*=UTF-8''%E2%82%AC.pdf", "€.pdf"),
        ("attachment; filename*=iso-8859-1'en'%A3.pdf; filename=plain.pdf", "£.pdf"),
        ("attachment; filename=annual report.pdf", "annual report.pdf"),
        ('attachment; FILENAME="a;b.pdf"', "a;b.pdf"),
        ('attachment; filename="caf\xc3\xa9.pdf"', "café.pdf"),
        ('attachment; filename="caf\xe9.pdf"', "café.pdf"),
        ('attachment; filename="../../etc/x.pdf"', "x.pdf"),
        ("attachment; filename=C:\\tmp\\x.pdf", "x.pdf"),
        ("attachment; filename*=UTF-8''; filename=plain.pdf", "plain.pdf"),
        ("attachment; filename*=idna''x.pdf; filename=plain.pdf", "plain.pdf"),
        ("attachment; filename*=utf-7''+2AA-.pdf; filename=plain.pdf", "plain.pdf"),
        ('attachment; filename=".."', None),
        ("inline", None),
    ],
)
def test_content_disposition_gives_a_base_name(disposition, name):
    assert suggested(disposition) == name


WORDS = ["filename", "*", "*0", "*1*", "=", "'", '"', ";", "%", "%ff", "utf-8", "idna", "\xe9", "x"]
DATES = ["Mon,", "1", "31", "Jan", "-", "9999", "0", "23:59:60", "1.2", ":", "+9999", "GMT", " "]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(WORDS)).map("".join), st.lists(st.sampled_from(DATES)))
def test_no_header_is_too_odd_to_read(disposition, date):
    assert suggested("attachment; filename" + disposition) != ""
    assert headers.iso_date(" ".join(date)) != ""
