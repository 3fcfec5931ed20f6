import gzip
import json
import os
import random
import subprocess
import zipfile
from contextlib import suppress

import brotli
import psutil
import pytest

from tests.support import documents, needs
from tests.support.prose import ENGLISH, FRENCH

# These are only ever strings in a file.
A, B = "http://a.invalid/one.html", "http://b.invalid/two.html"
MAY, JUNE = "2024-05-01T00:00:00Z", "2024-06-01T00:00:00Z"


def record(kind, url, block, type="text/plain", date=MAY, **more):
    fields = {"Type": kind, "Target-URI": url, "Date": date, "Record-ID": f"<urn:{kind}:{date}>"}
    lines = [f"WARC-{name.replace('_', '-')}: {value}" for name, value in (fields | more).items()]
    lines += [f"Content-Type: {type}", f"Content-Length: {len(block)}"]
    return "\r\n".join(["WARC/1.1", *lines, "", ""]).encode() + block + b"\r\n\r\n"


def response(url, body, *headers, status=200, type="text/html", **more):
    head = "\r\n".join([f"HTTP/1.1 {status} X", f"Content-Type: {type}", *headers, "", ""])
    return record("response", url, head.encode() + body, "application/http", **more)


def chunked(body):
    pieces = [body[start : start + 3] for start in range(0, len(body), 3)]
    return b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in [*pieces, b""])


def each_gzipped(records):
    return b"".join(map(gzip.compress, records))


@pytest.fixture
def search(sitecomb):
    def search(content, *options, name="crawl.warc.gz"):
        content = content if isinstance(content, bytes) else each_gzipped(content)
        (sitecomb.folder / name).write_bytes(content)
        return sitecomb("grep", "-c", "needle", name, *options)

    return search


@pytest.mark.parametrize("name", ["whirlwind.warc.gz", "whirlwind.warc.wet.gz", "."])
def test_common_crawls_files_give_the_page_once(sitecomb, name):
    run = sitecomb("grep", "-c", "Escopete", needs.shared("warc") / name)

    assert (run.code, run.lines) == (0, ["https://an.wikipedia.org/wiki/Escopete:11"])


@pytest.mark.parametrize("packing", [[], ["--no-warc-compression"]])
def test_wgets_archive_of_a_server_that_gzips_and_chunks(sitecomb, site, packing):
    def packed(handler):
        fields = {"Content-Encoding": "gzip", "Transfer-Encoding": "chunked"}
        handler.begin(200, {"Content-Type": "text/html", **fields})
        handler.wfile.write(chunked(gzip.compress(b"<p>nee<b>dle</b>")))

    site.page("/", "/packed", "/a.pdf", "/needle").route("/packed", packed)
    site.file("/a.pdf", documents.pdf("needle"))
    site.route("/needle", lambda handler: handler.reply("no needle here", 404))
    wget = [needs.program("wget"), "--no-config", "--no-proxy", "-qr", "--warc-file=w", *packing]
    subprocess.run([*wget, site.url()], cwd=sitecomb.folder, timeout=60)
    site.log.clear()

    run = sitecomb("grep", "needle", *sitecomb.folder.glob("w.warc*"))

    assert (run.code, site.log) == (0, [])
    assert sorted(run.lines) == [
        f"{site.url('/a.pdf')} (page 1): needle",
        f"{site.url('/packed')}: needle",
    ]


@pytest.mark.parametrize("pack", [b"".join, each_gzipped, lambda r: gzip.compress(b"".join(r))])
def test_an_archive_is_known_by_its_bytes_however_it_is_packed(search, pack):
    run = search(pack([response(A, b"needle"), response(B, b"needle")]), name="picture.png")

    assert (run.code, sorted(run.lines)) == (0, [f"{A}:1", f"{B}:1"])


def test_only_successes_resources_and_conversions_are_searched(search):
    passed_over = [record(kind, A, b"needle") for kind in ("warcinfo", "request", "metadata")]
    passed_over += [response(A, b"needle", status=status) for status in (301, 404, 500)]
    passed_over += [record("revisit", A, b"needle"), record("resource", "metadata://x", b"needle")]

    run = search(
        [*passed_over, record("resource", A, b"needle"), record("conversion", B, b"needle")]
    )

    assert (run.code, sorted(run.lines)) == (0, [f"{A}:1", f"{B}:1"])


@pytest.mark.parametrize(
    ("body", "header"),
    [
        (chunked(b"<p>needle"), "transfer-encoding: Chunked"),
        (b"<p>needle", "Transfer-Encoding: chunked"),
        (b"<p>needle", "Content-Encoding: gzip"),
        (brotli.compress(b"<p>needle" + b" hay" * 1_000_000), "Content-Encoding: br"),
    ],
    ids=["chunked", "stored unchunked", "stored decoded", "brotli"],
)
def test_codings_are_undone_where_they_are_still_there(search, body, header):
    run = search([response(A, body, header)])

    assert (run.code, run.lines) == (0, [f"{A}:1"])


def test_different_captures_are_told_apart_and_equal_ones_are_one(search):
    captures = [(1, MAY), (1, JUNE), (2, JUNE), (3, JUNE)]

    run = search([response(A, b"needle " * n, date=date) for n, date in captures], "--accept", "l$")

    assert sorted(run.lines) == [f"{A}#{MAY}:1", f"{A}#{JUNE}:2", f"{A}:3"]


def test_a_wet_record_counts_only_where_no_warc_has_the_page(sitecomb):
    refers = {"Refers_To": f"<urn:response:{MAY}>"}
    texts = [record("conversion", url, b"<needle> &lt;", **refers) for url in (A, B)]
    (sitecomb.folder / "a.wet").write_bytes(b"".join(texts))
    (sitecomb.folder / "z.warc").write_bytes(response(A, b"the needle"))

    run = sitecomb("grep", "needle", ".")

    assert sorted(run.lines) == [f"{A}: the needle", f"{B}: <needle> &lt;"]


def test_only_a_response_holds_http_headers_and_a_type_may_have_any_case(search):
    message = b"HTTP/1.1 404 needle\r\n\r\n"
    text = record("conversion", f"{B}.pdf", b"needle", "Text/Plain")

    run = search([record("resource", f"{A}.txt", message, "application/http"), text])

    assert (run.code, sorted(run.lines)) == (0, [f"{A}.txt:1", f"{B}.pdf:1"])


def test_filters_apply_to_the_records(search):
    texts = [
        record("conversion", url, f"needle\n{text}".encode())
        for url, text in [(A, ENGLISH), (B, FRENCH)]
    ]
    pdf = response("http://a.invalid/3", documents.pdf("needle"), type="application/pdf")

    assert search(texts, "--language", "fr").lines == [f"{B}:1"]
    assert search(texts, "--reject", "two").lines == [f"{A}:1"]
    assert search([pdf, *texts], "--type", "pdf").lines == ["http://a.invalid/3:1"]


@pytest.mark.parametrize(
    ("partial", "why"),
    [
        (response(A, b"needle", Truncated="length"), "truncated when it was captured (length)"),
        (response(A, b"needle", "Content-Length: 99"), "shorter than its Content-Length"),
        (response(A, chunked(b"needle")[:-5], "Transfer-Encoding: chunked"), "chunks break off"),
        (response(A, b"needle", "Content-Range: bytes 0-5/99", status=206), "only a range"),
    ],
    ids=["marked", "short", "chunks", "range"],
)
def test_part_of_a_document_is_searched_and_reported(search, partial, why):
    run = search([partial, response(B, b"needle")])

    assert (run.code, sorted(run.lines)) == (3, [f"{A}:1", f"{B}:1"])
    assert why in run.err


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("share", [0.01, 0.1, 0.5, 0.99])
def test_a_file_that_is_cut_short_is_reported(search, pack, share):
    last = pack(response(B, random.Random(0).randbytes(200).hex().encode()))

    run = search(pack(response(A, b"needle")) + last[: int(len(last) * share)])

    assert (run.code, run.lines) == (3, [f"{A}:1"])
    assert "crawl.warc.gz" in run.err


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\0" * 99,
        response(A, b"hay") + b"rubbish \x1b[31m\r\n",
        response(A, b"hay").replace(b"Content-Length: ", b"Content-Length: -"),
        response(A, b"hay").replace(b"hay", b"hay needle"),
        record("response", A, b"needle", "application/http"),
        b"WARC/1.1\r\n" + b"a: b\r\n" * 300_000,
        gzip.compress(response(A, b"hay"))[:-8] + b"\0" * 8,
        [response(A, gzip.compress(b"needle")[:12], "Content-Encoding: gzip")],
        [response(A, b"needle", "Content-Encoding: br")],
        b"PK\3\4\0\0",
    ],
    ids=range(11),
)
def test_damage_is_never_passed_off_as_no_match(search, content):
    run = search(content)

    assert run.code == 3
    assert "unreadable" in run.err
    assert "\x1b" not in run.err


def test_a_url_cannot_drive_the_terminal(search):
    run = search([response(f"{A} \x1b[31m", b"needle")])

    assert run.lines == [f"{A} \\x1b[31m:1"]
    assert "\x1b" not in run.err


def test_the_size_limit_is_for_each_record(search):
    small = [response(f"{A}?{number}", b"needle" + b" " * 600) for number in range(9)]

    run = search(b"".join([response(B, b"needle " * 999), *small]), "--max-bytes", "1000")

    assert (run.code, len(run.lines)) == (0, 9)
    assert B in run.err


def test_a_huge_archive_is_read_in_little_memory_and_leaves_nothing(sitecomb, tmp_path):
    hay = gzip.compress(b" " * 1_000_000)
    with open(sitecomb.folder / "big.gz", "wb") as file:
        for number, megabytes in enumerate([300, *[6] * 8]):
            start = record("resource", f"{A}?{number}", b"needle")[:-4]
            length = b"Length: %d" % (megabytes * 1_000_000 + 6)
            file.write(gzip.compress(start.replace(b"Length: 6", length)))
            file.write(hay * megabytes + gzip.compress(b"\r\n\r\n"))
    (scratch := tmp_path / "scratch").mkdir()

    environment = os.environ | {"TMPDIR": str(scratch)}
    process = sitecomb.start("grep", "--format", "json", "needle", "big.gz", env=environment)
    watched, peak = psutil.Process(process.pid), 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess, subprocess.TimeoutExpired):
            peak = max(peak, watched.memory_info().rss)
            process.wait(0.02)

    stats = json.loads(process.stdout.read())["stats"]
    assert process.returncode == 3
    assert (stats["total_matches"], stats["errors"]["skipped_size"]) == (8, 1)
    assert 0 < peak < 120_000_000
    assert list(scratch.iterdir()) == []


def test_a_wacz_is_opened(sitecomb):
    with zipfile.ZipFile(sitecomb.folder / "a.wacz", "w") as package:
        package.writestr("archive/data.warc.gz", each_gzipped([response(A, b"needle")]))
        package.writestr("pages/pages.jsonl", "needle")

    assert sitecomb("grep", "-c", "needle", "a.wacz").lines == [f"{A}:1"]


@pytest.mark.parametrize("formats", ["warc,wet,wacz", "wet", "wacz"])
def test_our_own_archive_gives_each_page_once_and_each_change(sitecomb, site, formats):
    def archive_and_search():
        sitecomb("archive", site.url(), "--rate", "0", "--format", formats)
        run = sitecomb("grep", "-c", "needle", "archive")
        assert run.code == 0, run.err
        return sorted(line.removeprefix(site.origin) for line in run.lines)

    site.html("/", "<a href=/needle>needle</a> <a href=/b>b</a> <a href=/needle-gone>c</a>")
    site.html("/needle", "needle needle").html("/b", "needle")
    assert archive_and_search() == ["/:1", "/b:1", "/needle:2"]

    site.html("/b", "needle needle needle")
    found = archive_and_search()

    assert [line.partition("#")[0] for line in found] == ["/:1", "/b", "/b:3", "/needle:2"]
    assert found[1].endswith(":1")


def test_each_version_of_a_page_and_its_equal_index_counts_once(sitecomb, site):
    for version in ("first", "second"):
        for path in ("/", "/index.html"):
            site.html(path, f'{version} needle <a href="index.html"></a>')
        sitecomb("archive", site.url(), "--rate", "0")

    run = sitecomb("grep", "needle", "archive")

    assert sorted(line.rpartition(": ")[2] for line in run.lines) == [
        "first needle",
        "second needle",
    ]
