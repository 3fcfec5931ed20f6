"""Mail and containers as different programs write them."""

import base64
import binascii

import pytest

from sitecomb.documents import read_text
from tests.support.documents import zipped

HEAD = b"From: ann@example.org\nSubject: Hi\n"
IN_BASE64 = HEAD + b"Content-Transfer-Encoding: base64\n\n" + base64.encodebytes(b"spring tide")
DATED = b"From ann Thu Jan  1 00:00:00 2026\n"
FILES = {
    "thunderbird.mbox": b"From \n" + HEAD + b"\nHi\n\nFrom \n" + IN_BASE64,
    "blank-line.txt": b"\n" + DATED + IN_BASE64,
    "marked.txt": b"\xef\xbb\xbf" + DATED + IN_BASE64,
    "apple.emlx": b"%-10d\n%b<?xml version='1.0'?><plist/>" % (len(IN_BASE64), IN_BASE64),
    "flowed.eml": HEAD + b"Content-Type: text/plain; format=flowed; DelSp=Yes\n\nspring ti \nde",
    "exchange.eml": HEAD + b"Content-Type: text/plain; charset=utf-7\n\nspring+ACA-tide",
    "usenet.eml": HEAD + b"\nbegin 644 a.txt\n" + binascii.b2a_uu(b"spring tide") + b"`\nend\n",
    "global.eml": HEAD
    + b"Content-Type: message/global\nContent-Transfer-Encoding: base64\n\n"
    + base64.encodebytes(IN_BASE64),
    "download.php": b"\n" + zipped({"a.txt": "spring tide" * 20}),
}


@pytest.mark.parametrize("name", FILES)
def test_the_words_are_read(name):
    text = read_text(FILES[name], name, "")

    assert text.gap is None
    assert any("spring tide" in passage.text for passage in text.passages)


@pytest.mark.parametrize(
    ("name", "body", "reason"),
    [
        ("a.eml", HEAD + b"\n-----BEGIN PGP MESSAGE-----\n\nhQEMA\n", "locked with a key"),
        ("a.pst", b"!BDN" + bytes(600), "an archive, whose files are not searched"),
        ("a.sqlite", b"SQLite format 3" + bytes(600), "no text is read from a .sqlite file"),
    ],
    ids=["pgp", "outlook", "database"],
)
def test_a_member_whose_words_cannot_be_read_is_named(name, body, reason):
    assert read_text(zipped({name: body}), "a.zip", "").gap == f"a.zip!/{name}: {reason}"
