import gzip
import zlib

import pytest

from sitecomb.net import coding
from tests.support.transfers import (
    BINARY,
    assert_manifest_is_true,
    cut,
    get_in_order,
    in_turn,
    noise,
    staging,
    whole,
)

GZIP = {"Content-Encoding": "gzip"}


def without_length(body, type=BINARY):
    def answer(handler):
        handler.begin(200, {"Content-Type": type, "Connection": "close"})
        handler.wfile.write(body)

    return answer


def test_only_compression_in_transit_is_undone(site, sitecomb):
    plain = noise(3000) * 1000
    packed = gzip.compress(plain, 1)
    deflate = {"Content-Encoding": "deflate"}
    cases = {
        "a.tar.gz": (packed, GZIP, packed),
        "twice.tar.gz": (gzip.compress(packed), GZIP, packed),
        "signed.tar.gz": (packed + b"signature", GZIP, packed + b"signature"),
        "b.xls": (packed, GZIP, plain),
        "members.xls": (packed * 2, GZIP, plain * 2),
        "trailing.xls": (packed + b"\n<!-- 0.02 s -->", GZIP, plain),
        "mislabelled.xls": (b"not packed", GZIP, b"not packed"),
        "empty.xls": (b"", GZIP, b""),
        "zlib.xls": (zlib.compress(plain), deflate, plain),
        "raw.xls": (zlib.compress(plain, wbits=-15), deflate, plain),
        "charset.xls": (b"text", {"Content-Encoding": "UTF-8"}, b"text"),
    }
    for name, (sent, headers, _) in cases.items():
        site.file(f"/{name}", sent, headers=headers)

    run = get_in_order(sitecomb, site, [f"/{name}" for name in cases])

    assert run.code == 0, run.err
    saved = sitecomb.saved(site.folder)
    assert [name for name, (*_, body) in cases.items() if saved[name] != body] == []


@pytest.mark.parametrize("size", [0, 1, 2**20 - 24, 2**20, 2**20 + 1, 3 * 2**20])
def test_gzip_members_are_joined_wherever_they_end(size):
    for first in (noise(size), bytes(size)):
        packed = gzip.compress(first, 1) + gzip.compress(b"second") + gzip.compress(b"third")

        assert b"".join(coding.pieces(packed, "gzip")) == first + b"secondthird"


def test_a_body_that_cannot_be_decoded_is_reported_and_not_saved(site, sitecomb):
    packed = gzip.compress(noise(5000))
    site.file("/short.xls", packed[:-100], headers=GZIP)
    site.file("/unchecked.xls", packed[:-4], headers=GZIP)
    site.file("/flipped.xls", packed[:99] + b"????" + packed[103:], headers=GZIP)
    site.file("/brotli.xls", headers={"Content-Encoding": "br"})
    site.listing("/", "short.xls", "unchecked.xls", "flipped.xls", "brotli.xls")

    run = sitecomb.get(site.url())

    assert run.code == 3
    assert "4 unreadable" in run.err
    assert sitecomb.saved() == {}


def test_a_short_body_is_tried_again_and_never_named(site, sitecomb):
    body = noise(5000)
    site.listing("/", "mends.bin", "never.bin").route("/never.bin", cut(body, 100))
    site.route("/mends.bin", in_turn(cut(body, 100, {"ETag": None}), whole(body)))

    run = sitecomb.get(site.url(), "--retries", 1)

    assert run.code == 3
    assert sitecomb.saved(site.folder) == {"mends.bin": body}
    assert site.requests_for("/mends.bin")[1].headers["Range"] is None


def test_chunks_say_where_a_body_ends(site, sitecomb):
    def chunked(ending, length):
        def answer(handler):
            handler.begin(200, {"Transfer-Encoding": "chunked", "Content-Length": length})
            handler.wfile.write(b"5\r\nhello\r\n" + ending)
            handler.hang_up()

        return answer

    site.route("/both.txt", chunked(b"0\r\n\r\n", 99)).route("/cut.txt", chunked(b"", None))

    assert get_in_order(sitecomb, site, ["/both.txt", "/cut.txt"], "--retries", 0).code == 3
    assert sitecomb.saved(site.folder) == {"both.txt": b"hello"}


def test_a_12_kb_header_is_accepted(site, sitecomb):
    site.file("/a.txt", "a", headers={"Content-Security-Policy": "x" * 12_000})

    assert sitecomb.get(site.url("/a.txt")).code == 0
    assert sitecomb.saved(site.folder) == {"a.txt": b"a"}


def test_max_bytes_skips_what_is_larger_however_that_shows(site, sitecomb):
    site.file("/fits.bin", bytes(5000)).file("/declared.bin", bytes(5001))
    site.route("/undeclared.bin", without_length(bytes(3_000_000)))
    site.file("/packed.bin", gzip.compress(bytes(5001)), headers=GZIP)
    site.page("/", "fits.bin", "declared.bin", "undeclared.bin", "packed.bin")

    run = sitecomb.get(site.url(), "--max-bytes", 5000)

    assert run.code == 0
    assert "3 larger than --max-bytes" in run.err
    assert set(sitecomb.saved(site.folder)) == {"index.html", "fits.bin"}
    assert list(staging(sitecomb).iterdir()) == []


def test_a_large_download_is_hashed_as_it_arrives(site, sitecomb):
    body = noise(1_000_003) * 19
    url = site.file("/large.iso", body).url("/large.iso")

    assert sitecomb.get(url).code == 0

    assert sitecomb.content(url) == body
    assert_manifest_is_true(sitecomb)
