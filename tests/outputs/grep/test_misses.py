"""Text that `grep` must find, or else name as not searched."""

import base64
import gzip
import json
import os
import zlib
from email.message import EmailMessage
from urllib.parse import quote

import pytest

import sitecomb as api
from tests.support.documents import SCAN, docx, pdf, with_members

RUSSIAN = "Годовой отчёт о работе станции за прошлый год"
SENTENCES = {
    "cp1251": RUSSIAN,
    "koi8-r": RUSSIAN,
    "shift_jis": "東京の年次報告書をお読みください",
    "euc-jp": "東京の年次報告書をお読みください",
    "iso2022_jp": "東京の年次報告書をお読みください",
    "gbk": "请阅读我们的年度报告和数据",
    "big5": "請閱讀我們的年度報告和數據",
    "euc-kr": "연례 보고서를 읽어 주십시오",
    "cp1252": "naïve",
    "utf-8": "Müller",
}
ARCHIVE = "an archive, whose files are not searched"
DRAWING = b"BT /F 12 Tf 72 720 Td (The tide turns at noon) Tj ET"


def search(sitecomb, keyword, *arguments):
    """Return the exit code, the names that match, and the reason for each name not searched."""
    run = sitecomb("grep", "--rate", "0", "--format", "json", keyword, *arguments)
    report = json.loads(run.out)
    found = {result["url"].rpartition("/")[2] for result in report["results"]}
    return run.code, found, {u["url"].rpartition("/")[2]: u["reason"] for u in report["unsearched"]}


def serve(site, files):
    site.page("/", *files)
    for name, body in files.items():
        site.file(f"/{name}", body, "text/html" if name.endswith(".html") else "text/plain")
    return site.url()


def mail(text, encoding, subject="Notes", attachment=None):
    message = EmailMessage()
    message["From"], message["Subject"] = "ann@example.org", subject
    message.set_content(text, charset="latin-1", cte=encoding)
    if attachment:
        message.add_attachment(attachment[1], "application", "octet-stream", filename=attachment[0])
    return message.as_bytes()


def packed_pdf(stream):
    """The filter takes the place of spaces, so that no offset moves."""
    head, padding = b"<</Length %d>>\nstream\n", b" " * 19
    file = pdf(padding + stream)
    size = len(padding + stream)
    new_head = b"<</Filter/FlateDecode/Length %0*d>>\nstream\n" % (len(str(size)), len(stream))
    return file.replace(head % size + padding, new_head)


def unmapped_pdf(codes):
    font = b"/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding"
    unknown = b"/Subtype/Type1/Encoding<</Differences[1/q1/q2/q3/q4/q5]>>".ljust(len(font))
    return pdf(b"BT /F 12 Tf 72 720 Td (The tide %s turns) Tj ET" % codes).replace(font, unknown)


def test_undeclared_encodings_are_read_in_pages_and_text(sitecomb, site):
    files = {}
    for codec, sentence in SENTENCES.items():
        files[f"{codec}.html"] = f"<title>Home</title><p>{sentence}".encode(codec)
        files[f"{codec}.txt"] = sentence.encode(codec)
    keyword = "|".join(SENTENCES.values())

    assert search(sitecomb, keyword, "-m", "regex", serve(site, files)) == (0, set(files), {})


@pytest.mark.parametrize(
    "body",
    [
        RUSSIAN.encode("cp1251") + '<a href="отчёт.html">x</a>'.encode("cp1251"),
        RUSSIAN.encode() + b" \xff " + '<a href="отчёт.html">x</a>'.encode(),
        f'<a href="отчёт.html">x</a>{RUSSIAN} я'.encode()[:-1],
    ],
    ids=["windows-1251", "a bad byte", "cut in a character"],
)
def test_a_page_is_read_alike_for_its_links_its_wet_and_its_mirror(sitecomb, site, body):
    site.file("/", b"<p>" + body, "text/html").html(quote("/отчёт.html"), "<p>Below")

    assert sitecomb("archive", "--rate", "0", site.url()).code == 0
    assert sitecomb.get("--convert-links", site.url()).code == 0

    (wet,) = sitecomb.folder.glob("archive/**/*.wet.gz")
    assert RUSSIAN in gzip.decompress(wet.read_bytes()).decode()
    assert b"Below" in sitecomb.content(site.url(quote("/отчёт.html")))
    assert site.url().encode() not in sitecomb.content(site.url())
    assert RUSSIAN in next(iter(api.crawl(site.url(), rate=0, depth=0))).text


def test_escaped_and_encoded_words_are_found_on_a_site_and_on_disk(sitecomb, site):
    plain = mail("Nothing here", "7bit")
    files = {
        "bad.txt": "Grüße aus Zürich".encode() + b"\xff und mehr",
        "early.txt": b"caf\xe9 " + "aus Zürich, Grüße".encode(),
        "a.json": json.dumps({"city": "aus\nZürich", "half": "\ud83d"}).encode(),
        "api": json.dumps([{"city": "aus Zürich"}]).encode(),
        "a.jsonl.gz": gzip.compress(json.dumps("aus Zürich").encode()),
        "a.xml": b"<city>aus Z&#252;rich</city>",
        "hex.xml": b'<city name="aus Z&#xFC;rich"/>',
        "mac.xml": '<?xml version="1.0" encoding="macintosh"?><a>aus Zürich'.encode("mac-roman"),
        "feed.xml": b"<rss><description>aus Z&amp;uuml;rich</description></rss>",
        "base64.eml": mail("aus Zürich", "base64"),
        "quoted.eml": mail("x" * 69 + " aus Zürich", "quoted-printable"),
        "subject.eml": mail("Hello", "7bit", subject="Grüße aus Zürich"),
        "attached.eml": mail("Hello", "7bit", attachment=("a.pdf", pdf("aus Zürich"))),
        "list.mbox": b"".join(
            b"From ann Thu Jan  1 00:00:00 2026\n" + message + b"\n"
            for message in (plain, mail("aus Zürich", "base64"))
        ),
        "page.mht": b"MIME-Version: 1.0\nContent-Type: text/html\n"
        b"Content-Transfer-Encoding: base64\n\n" + base64.b64encode(b"aus <b>Z</b>&uuml;rich"),
        "tex.pdf": pdf(b"BT /F 12 Tf 72 720 Td [(aus Z)-111(\xa8)444(urich)] TJ ET"),
    }
    for name, body in files.items():
        (sitecomb.folder / name).write_bytes(body)

    assert search(sitecomb, "aus Zürich", serve(site, files)) == (0, set(files), {})
    assert search(sitecomb, "aus Zürich", "./") == (0, set(files), {})


def test_a_backslash_in_a_log_and_an_accent_beside_a_letter_stay(sitecomb, site):
    files = {"a.log": rb'[12:00] "C:\new"', "a.pdf": pdf("it´s `a` r^e")}
    keyword = r"C:\\new|it´s `a` r\^e"

    assert search(sitecomb, keyword, "-m", "regex", serve(site, files)) == (0, set(files), {})


def test_documents_that_cannot_be_read_in_full_are_named_and_sound_ones_are_not(sitecomb, site):
    packed = zlib.compress(DRAWING * 3)
    stamp = SCAN + b" BT /F 9 Tf (Received by the court. Page 1 of 1) Tj ET"
    attached = "/Names<</EmbeddedFiles<</Names[(a)<</F(%s)/EF<</F 5 0 R>>>>]>>>>"
    unread = {
        "stamp.pdf": (pdf(stamp), "scanned"),
        "stamps.pdf": (pdf(stamp, stamp), "scanned"),
        "font.pdf": (unmapped_pdf(b"\1\2\3\4\5"), "no Unicode map"),
        "junk.pdf": (packed_pdf(b"not deflated at all"), "corrupt"),
        "half.pdf": (packed_pdf(packed[:-12]), "corrupt"),
        "garbled.pdf": (pdf("one", b"\x93\xe1zq \x07k2x \xf0\x11"), "corrupt"),
        "lost.pdf": (pdf("one").replace(b"/Contents 7", b"/Contents 9"), "corrupt"),
        "portfolio.pdf": (pdf("Open me", catalog="/Collection<<>>" + attached % "b.pdf"), "b.pdf"),
        "object.docx": (with_members(docx("a"), {"word/embeddings/b.xlsx": "x"}), "b.xlsx"),
        "object.rtf": (rb"{\rtf1 a{\object\objemb{\*\objclass Excel.Sheet.8}}}", "embedded"),
        "7z.eml": (mail("Hi", "7bit", attachment=("b.7z", archives()["a.7z"])), ARCHIVE),
    }
    sound = {
        "packed.pdf": packed_pdf(packed),
        "unsummed.pdf": packed_pdf(packed[:-4]),
        "blank.pdf": pdf("tide", "", b"", b"q 1 0 0 1 0 0 cm /P <</MCID 0>> BDC EMC Q"),
        "bullets.pdf": unmapped_pdf(b"\1 \2\2\2\2\2 \3\4"),
        "cover.pdf": pdf(stamp, "tide"),
        "settings.pdf": pdf("tide", catalog=attached % "Press.joboptions"),
    }
    url = serve(site, sound | {name: body for name, (body, _) in unread.items()})

    code, found, reasons = search(sitecomb, "tide", url)

    assert (code, set(reasons)) == (3, set(unread))
    assert found >= set(sound)
    assert [name for name, (_, why) in unread.items() if why not in reasons[name]] == []


def archives():
    return {
        "a.7z": b"7z\xbc\xaf\x27\x1c\0\4",
        "a.rar": b"Rar!\x1a\x07\0",
        "a.lz": b"LZIP\1\x0c\0\0",
    }


def test_archives_that_cannot_be_opened_are_named(sitecomb, site):
    url = serve(site, archives())

    assert search(sitecomb, "tide", url) == (3, set(), dict.fromkeys(archives(), ARCHIVE))
    # One of each extension is asked about, to see that such names are not pages here.
    assert all(len(site.requests_for(f"/{name}")) == 1 for name in archives())
    assert site.url("/a.7z") in sitecomb("grep", "--rate", "0", "tide", url).err
    assert search(sitecomb, "tide", url, "--reject-type", "archive") == (1, set(), {})


def test_such_archives_are_named_whatever_they_are_called_and_on_disk(sitecomb, site):
    files = {f"file{number}": body for number, body in enumerate(archives().values())}
    for name, body in (files | archives()).items():
        (sitecomb.folder / name).write_bytes(body)

    assert search(sitecomb, "tide", serve(site, files))[2] == dict.fromkeys(files, ARCHIVE)
    assert search(sitecomb, "tide", "./")[2] == dict.fromkeys(files | archives(), ARCHIVE)


@pytest.mark.parametrize("other", ["get", "list", "map", "archive"])
def test_an_archive_is_named_in_a_job_with_another_result_on_every_run(sitecomb, site, other):
    site.page("/", "a.7z", "hidden").file("/hidden", archives()["a.rar"], "text/plain")
    site.file("/a.7z", archives()["a.7z"], "application/x-7z-compressed")
    job = f'seeds = ["{site.url()}"]\noutput = "out"\nrate = 0\n[{other}]\n'
    (sitecomb.folder / "job.toml").write_text(job + '[grep]\nkeyword = "tide"\nformat = "json"\n')

    for _ in range(2):
        assert sitecomb("run", "job.toml").code == 3
        report = json.loads((sitecomb.folder / "out/grep.json").read_text())
        assert report["unsearched"] == [
            {"url": site.url(path), "reason": ARCHIVE} for path in ("/a.7z", "/hidden")
        ]
    assert len(site.requests_for("/a.7z")) <= 2


def test_a_keyword_is_understood_in_an_ascii_locale(sitecomb):
    (sitecomb.folder / "a.txt").write_bytes("un café".encode())
    locale = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}

    found = sitecomb("grep", "café", "./a.txt", env=locale)
    refused = sitecomb("grep", "caf\udce9", "./a.txt", env=locale)

    assert (found.code, "un café" in found.out) == (0, True)
    assert (refused.code, "locale" in refused.err) == (2, True)


def test_a_document_has_its_title_and_clean_text(site):
    core = '<p xmlns:dc="d"><dc:title>Tide tables</dc:title></p>'
    files = {
        "a.docx": with_members(docx("Words"), {"docProps/core.xml": core}),
        "a.pdf": pdf("a hyphen-\nated\nword", annotations=["/Title(Tides)"], trailer="/Info 6 0 R"),
    }
    pages = {page.url: page for page in api.crawl(serve(site, files), rate=0)}

    assert pages[site.url("/a.pdf")].text == "a hyphen-\nated\nword"
    assert [pages[site.url(f"/{name}")].title for name in files] == ["Tide tables", "Tides"]


def record(day, text=None, same_as=None):
    block = f"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n\r\n{text or ''}"
    kind = f"revisit\r\nWARC-Refers-To: <urn:{same_as}>" if same_as else "response"
    return (
        f"WARC/1.1\r\nWARC-Type: {kind}\r\nWARC-Target-URI: http://h.test/a\r\n"
        f"WARC-Record-ID: <urn:{day}>\r\nWARC-Date: 2026-01-0{day}T00:00:00Z\r\n"
        f"Content-Length: {len(block)}\r\n\r\n{block}\r\n\r\n"
    )


@pytest.mark.parametrize(
    "files",
    [
        [record(2, "tide old") + record(3, "tide new")],
        [record(3, "tide new") + record(2, "tide old")],
        [record(2, "tide old"), record(3, "tide new")],
        [record(2, "tide old"), record(1, "tide new"), record(3, "tide new")],
        [record(3, same_as=1), record(2, "tide old"), record(1, "tide new")],
    ],
    ids=["in order", "reversed", "two files", "changed back", "revisited"],
)
def test_the_newest_capture_has_the_plain_url(sitecomb, files):
    for number, records in enumerate(files):
        (sitecomb.folder / f"{number}.warc").write_bytes(records.encode())

    assert sorted(sitecomb("grep", "tide", "./").lines) == [
        "http://h.test/a#2026-01-02T00:00:00Z: tide old",
        "http://h.test/a: tide new",
    ]
