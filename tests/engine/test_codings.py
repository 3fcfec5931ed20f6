"""Content codings that were not asked for, stacked or misnamed."""

import gzip
import sys
import zlib

import brotli
import pytest

from sitecomb.common.model import Head
from sitecomb.net import coding
from tests.support import needs
from tests.support.transfers import get_in_order, noise

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PACK = {
    "gzip": lambda data: gzip.compress(data, 1),
    "deflate": zlib.compress,
    "br": lambda data: brotli.compress(data, quality=1),
    "zstd": zstd.compress,
}
CODINGS = [*PACK, "gzip, gzip", "br,zstd"]
PLAIN = noise(200_000) + b"words " * 200_000


def pack(data, header):
    for name in header.split(","):
        data = PACK[name.strip()](data)
    return data


def serve(site, path, data, header, type="application/octet-stream"):
    return site.file(path, pack(data, header), type, {"Content-Encoding": header})


def test_what_was_packed_for_the_journey_is_decoded_and_a_packed_file_is_not(site, sitecomb):
    gz, br, zst = (pack(PLAIN, name) for name in ("gzip", "br", "zstd"))
    lzw = b"\x1f\x9d\x90a\x00"
    cases = {f"{n}.xls": (pack(PLAIN, header), header, PLAIN) for n, header in enumerate(CODINGS)}
    cases |= {
        "s3.xls": (gz, "gzip,aws-chunked", PLAIN),
        "junk.xls": (gz, "UTF-8, X-GZIP, identity", PLAIN),
        "lines.xls": (pack(gz, "br"), "gzip\r\nContent-Encoding: br", PLAIN),
        "once.xls": (gz, "gzip, gzip", PLAIN),
        "frames.xls": (zst * 2, "zstd", PLAIN * 2),
        "none.xls": (PLAIN, "none", PLAIN),
        "unpacked.xls": (PLAIN, "zstd", PLAIN),
        "a.tar.Z": (lzw, "x-compress", lzw),
        "a.js.br": (br, "br", br),
        "a.tar.zst": (zst, "zstd", zst),
        "twice.br": (pack(br, "br"), "br", br),
        "twice.zst": (pack(zst, "zstd"), "zstd", zst),
        "twice.gz": (pack(gz, "gzip"), "gzip, gzip", gz),
        "outer.gz": (pack(gz, "br"), "gzip, br", gz),
        "s3.gz": (gz, "gzip,aws-chunked", gz),
    }
    for name, (sent, header, _) in cases.items():
        site.file(f"/{name}", sent, headers={"Content-Encoding": header})

    run = get_in_order(sitecomb, site, [f"/{name}" for name in cases])

    saved = sitecomb.saved(site.folder)
    assert [name for name, (*_, body) in cases.items() if saved.get(name) != body] == []
    assert run.code == 0, run.err


@pytest.mark.parametrize("header", CODINGS)
def test_robots_sitemaps_pages_and_types_are_read_through_it(site, sitecomb, header):
    rules = f"User-agent: *\nDisallow: /no\nSitemap: {site.url('/map.xml.br')}\n"
    serve(site, "/robots.txt", rules.encode(), header, "text/plain")
    entries = f"<urlset><url><loc>{site.url('/mapped')}</loc></url></urlset>"
    serve(site, "/map.xml.br", entries.encode(), header)
    serve(site, "/", b"<a href=/no>.</a><a href=/linked>.</a>", header, "text/html")
    for path in ("/no", "/mapped", "/linked"):
        serve(site, path, b"%PDF-1.4\n" + noise(200_000).hex().encode(), header)

    run = sitecomb.list(site.url(), "--sitemaps", "--type", "pdf")

    assert (run.code, sorted(run.lines)) == (0, [site.url("/linked"), site.url("/mapped")])


def test_the_limit_on_the_decoded_size_holds_for_each(site, sitecomb):
    zeros = bytes(101_000_000)
    headers = ["br", "zstd", "deflate", "zstd, gzip"]
    for number, header in enumerate(headers):
        serve(site, f"/{number}.xls", zeros, header)

    run = get_in_order(sitecomb, site, [f"/{number}.xls" for number in range(len(headers))])

    assert (run.code, "4 over a size limit" in run.err, sitecomb.saved()) == (3, True, {})


@pytest.mark.parametrize("header", CODINGS)
def test_pieces_are_bounded_and_a_cut_is_noticed(header):
    name = coding.declared(Head(200, {"content-encoding": header}))
    sent = pack(bytes(5_000_000), header)

    sizes = [len(piece) for piece in coding.pieces(sent, name)]

    assert (sum(sizes), max(sizes) <= 2**20) == (5_000_000, True)
    with pytest.raises(coding.CodingError):
        list(coding.pieces(sent[:-1], name))


def test_endless_layers_and_padding_are_refused():
    with pytest.raises(coding.CodingError, match="more than 5 times"):
        list(coding.pieces(pack(b"x", ",".join(["gzip"] * 6)), ",".join(["gzip"] * 6)))
    with pytest.raises(coding.CodingError, match="padding"):
        list(coding.pieces(gzip.compress(gzip.compress(b"") * 100_000), "gzip,gzip"))


@pytest.mark.parametrize("header", ["br", "zstd", "gzip, gzip"])
def test_an_archive_is_searched_through_it(site, sitecomb, header):
    serve(site, "/", b"<html><p>" + noise(100_000).hex().encode() + b" needle", header)
    assert sitecomb("archive", "--rate", 0, site.url()).code == 0

    run = sitecomb("grep", "-l", "needle", *sitecomb.folder.rglob("*.warc.gz"))

    assert (run.code, run.lines) == (0, [site.url()])


def test_the_browser_is_given_scripts_decoded_whatever_their_names(site, sitecomb):
    needs.program("chromium")
    serve(site, "/a.js.br", b"start = 'need'", "br", "text/javascript")
    serve(site, "/b.js", b"document.body.append(start + 'le')", "zstd", "text/javascript")
    markup = b"<body><script src=a.js.br></script><script src=b.js></script>"
    serve(site, "/", markup, "zstd", "text/html")

    run = sitecomb("grep", "needle", "--render", "-l", "--rate", 0, site.url())

    assert (run.code, run.lines) == (0, [site.url()]), run.err
