"""A saved copy is read with the headers that the site sent it with."""

import gzip
import json
import shutil

import brotli
import pytest

import sitecomb as api
from sitecomb.common.model import Capture, Head
from sitecomb.saved import representation
from tests.support import released
from tests.support.serving import ask
from tests.support.versions import now

# Too short for a detector, and the first is misled by its meta tag.
TEXTS = {
    "/a.html": ("<meta charset=windows-1252><p>Ёж", "text/html", "koi8-r"),
    "/b.txt": ("Ёж", "text/plain", "iso-8859-5"),
    "/c.html": ("<p>Ёж", "text/html", "utf-16le"),
}
PACKED = {
    "/logo.svgz": (gzip.compress, "gzip", "image/svg+xml", b"<svg/>"),
    "/app.js.gz": (gzip.compress, "gzip", "text/javascript", b"run()"),
    "/data.json.br": (brotli.compress, "br", "application/json", b"[1]"),
}
NAMED = "attachment; filename*=UTF-8''Bericht%20M%C3%A4rz.csv"
COPIES = ["get", "get --convert-links", "get, without its state", "get, restored", "archive"]


@pytest.fixture
def varied(site):
    site.page("/", *TEXTS, *PACKED, "/download?id=7")
    for path, (text, mime, charset) in TEXTS.items():
        site.file(path, text.encode(charset), f"{mime}; charset={charset}")
    for path, (pack, name, mime, body) in PACKED.items():
        site.file(path, pack(body), mime, {"Content-Encoding": name})
    return site.file("/download?id=7", "a,b", "text/csv", {"Content-Disposition": NAMED})


def save(sitecomb, site, how, **details):
    command, _, then = how.partition(", ")
    assert sitecomb(*command.split(), site.url(), "--rate", 0, "-o", "out", **details).code == 0
    if then == "without its state":
        shutil.rmtree(sitecomb.folder / "out/.sitecomb")
    if then == "restored":
        assert sitecomb("restore", "out", "--at", "0s", "-o", "new").code == 0
    return sitecomb.folder / ("new" if then == "restored" else "out")


@pytest.mark.parametrize(
    ("name", "sent", "body", "kept"),
    [
        ("a.html", {"content-type": "text/html"}, b"", {}),
        (
            "a",
            {"content-type": "x/y; Charset=KOI8-R"},
            b"",
            {"content-type": "a/b; charset=KOI8-R"},
        ),
        ("a", {"set-cookie": "a=b", "content-language": "de"}, b"", {"content-language": "de"}),
        ("a", {"content-disposition": "x" * 9_000}, b"", {}),
        ("a.js", {"content-encoding": "gzip"}, gzip.compress(b"a"), {}),
        ("a.gz", {"content-encoding": "gzip"}, gzip.compress(b"a"), {"content-encoding": "gzip"}),
        ("a.gz", {"content-encoding": "gzip"}, gzip.compress(gzip.compress(b"a")), {}),
        ("a.gz", {"content-encoding": "gzip"}, b"not packed", {}),
    ],
    ids=range(8),
)
def test_only_what_describes_the_saved_bytes_is_kept(name, sent, body, kept):
    capture = Capture(f"http://a.invalid/{name}", Head(200, sent), body, len(body))

    assert (
        json.loads(representation.pack(representation.headers_of(capture), "a/b") or "{}") == kept
    )


@pytest.mark.parametrize("how", [*COPIES, "archive, restored"])
def test_a_copy_reads_and_is_served_as_the_site_was(varied, sitecomb, stack, how):
    folder = save(sitecomb, varied, how)

    found = sitecomb("grep", "-l", "Ёж", folder)
    records = sitecomb("text", folder, "--format", "jsonl", "--accept", r"/[abc]\.").rows
    server = stack.enter_context(api.serve(folder))

    assert (found.code, sorted(found.lines)) == (0, [varied.url(path) for path in TEXTS])
    assert {record["text"] for record in records} == {"Ёж"}
    for path in TEXTS:
        answer = ask(server, path, Sec_Fetch_Dest="document")
        assert "Ёж" in answer.body.decode(answer.headers.get_content_charset()), path
    for path, (pack, name, mime, body) in PACKED.items():
        plain, loaded = ask(server, path), ask(server, path, Sec_Fetch_Dest="empty")
        assert (plain.headers["Content-Encoding"], plain.body[10:]) == (name, pack(body)[10:])
        assert (loaded.headers["Content-Encoding"], loaded.body) == (None, body)
        assert plain.headers.get_content_type() == loaded.headers.get_content_type() == mime
    assert ask(server, "/download?id=7").headers["Content-Disposition"] == NAMED


def test_a_mirror_without_headers_goes_by_its_files_until_a_refresh(varied, sitecomb, stack):
    folder = save(sitecomb, varied, "get", program=released.program("36670ac"))

    server = stack.enter_context(api.serve(folder))

    assert ask(server, "/download?id=7").headers.get_filename() == "Bericht März.csv"
    for path in ("/logo.svgz", "/app.js.gz"):
        assert ask(server, path).headers["Content-Encoding"] == "gzip"
    save(sitecomb, varied, "get")
    assert sitecomb("grep", "-l", "Ёж", folder).lines == [varied.url(path) for path in TEXTS]
    varied.log.clear()
    save(sitecomb, varied, "get")
    assert {varied.requests_for(path)[0].status for path in TEXTS} == {304}


def test_an_earlier_version_keeps_its_own_headers(site, sitecomb):
    sitecomb.get(site.file("/a", "Ёж".encode("koi8-r"), "text/plain; charset=koi8-r").url("/a"))
    first = now()
    sitecomb.get(site.file("/a", "Уж", "text/plain; charset=utf-8").url("/a"))

    sitecomb("restore", "downloads", "--at", first, "-o", "old")

    assert sitecomb("grep", "ж", "old").lines == [f"{site.url('/a')}: Ёж"]


def test_an_edited_manifest_cannot_add_other_headers(site, sitecomb, stack):
    sitecomb.get(site.page("/").url())
    shutil.rmtree(sitecomb.downloads / ".sitecomb")
    headers = {
        "set-cookie": "a=b",
        "refresh": "1\nX: y",
        "content-language": "Ё",
        "content-type": 7,
    }
    line = sitecomb.manifest()[site.url()] | {"headers": headers}
    (sitecomb.downloads / "manifest.jsonl").write_text(json.dumps(line))

    answer = ask(stack.enter_context(api.serve(sitecomb.downloads)), "/")

    assert (answer.status, answer.headers["Content-Type"]) == (200, "text/html")
    assert [answer.headers[name] for name in list(headers)[:3]] == [None] * 3
