"""Mail and containers as different programs write them."""

import base64
import binascii
from email.message import EmailMessage

import pytest

from sitecomb.documents import read_text
from sitecomb.extract.markdown import from_document
from sitecomb.outputs.documents import hits_in
from sitecomb.outputs.grep.matching import make_matcher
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


def searched(content):
    return "\n".join(passage.text for passage in read_text(content, "download", "").passages)


@pytest.mark.parametrize("subtype", ["plain", "html"])
@pytest.mark.parametrize(
    ("label", "codec", "words"),
    [
        ("ISO-2022-KR", "iso2022_kr", "항구 요금 " * 40),
        ("HZ-GB-2312", "hz", "港口费用"),
        ("IBM850", "cp850", "Größe"),
        ("IBM00858", "cp858", "5 €"),
        ("x-mac-ce", "mac-latin2", "Łódź"),
        ("iso-8859-1", "cp1252", "“as browsers do”"),
        ("punycode", "ascii", "no-charset"),
        ("base64", "ascii", "no charset"),
    ],
)
def test_a_body_is_read_in_any_charset(subtype, label, codec, words):
    header = f"Content-Type: text/{subtype}; charset={label}\n\n".encode()

    assert words.strip() in searched(HEAD + header + words.encode(codec))


@pytest.mark.parametrize(
    ("written", "subject"),
    [
        (r"C:\users\u0041 =?utf-8?q?caf=C3=A9?= \new", r"C:\users\u0041 café \new"),
        ("=?utf-8?q?caf=C3?=\n =?UTF-8?b?qQ?= =?ibm850*de?q?_=94l?=", "café öl"),
        ("=?iso-2022-jp?b?GyRCOUEbKEI=?= =?iso-2022-jp?b?GyRCOUEbKEI=?=", "港港"),
        ("=?utf-8?b?A?= and =?utf-8?q?=C3=A9?=", "=?utf-8?b?A?= and é"),
    ],
)
def test_encoded_words_are_decoded_and_the_rest_is_left(written, subject):
    content = f"From: ann@example.org\nSubject: {written}\n\nHi".encode()

    assert read_text(content, "a.eml", "").title == subject


def with_versions(plain, html):
    message = EmailMessage()
    message["Subject"] = "Hi"
    message.set_content(plain)
    message.add_alternative(html, subtype="html")
    return message.as_bytes()


VERSIONS = with_versions(
    "SPRING\nTIDE at the quay <https://a.test/q>\n\nDues rise in June.\n",
    '<p>Spring tide at <a href="https://a.test/q">the quay</a></p><p>Dues rise in May.</p>',
)


@pytest.mark.parametrize(
    "keyword", ["spring tide", "dues rise", "rise in June", "rise in May", "a.test"]
)
def test_a_match_in_any_version_of_the_body_counts_once(keyword):
    find = make_matcher(keyword, "default").find
    passages = read_text(VERSIONS, "a.eml", "").passages

    assert sum(1 for passage in passages for _ in hits_in(passage, find)) == 1


def test_grep_prints_a_match_in_two_versions_once(sitecomb, tmp_path):
    (tmp_path / "a.eml").write_bytes(VERSIONS)

    run = sitecomb("grep", "spring tide", tmp_path / "a.eml")

    assert (run.code, len(run.lines)) == (0, 1)


def test_text_adds_only_the_lines_that_the_best_version_lacks():
    assert from_document(VERSIONS, "a.eml", "").text.split("\n\n")[1:] == [
        "Spring tide at the quay",
        "Dues rise in May.",
        "In another version of this message:",
        "Dues rise in June.",
    ]
    assert (
        from_document(with_versions("All of it", "<p></p>"), "a.eml", "").text == "Hi\n\nAll of it"
    )
