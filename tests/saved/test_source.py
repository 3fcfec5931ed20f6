"""Every command finds the same documents in a mirror, an archive and a corpus."""

import gzip
import hashlib
import html
import io
import json
import random
import shutil
import zipfile

import pytest

import sitecomb as api
from sitecomb.cli.commands import crawl
from sitecomb.common import limits
from sitecomb.common.errors import UsageError
from sitecomb.common.model import SavedFile
from sitecomb.outputs.text.records import COLUMNS
from sitecomb.saved import state_facts
from sitecomb.saved.archive import warc
from sitecomb.saved.mirror.siblings import Siblings
from sitecomb.saved.source import Source
from tests.outputs.grep.test_archives import A, B, response
from tests.support import documents
from tests.support.articles import article
from tests.support.command import files_in, patched
from tests.support.serving import visit


def zipped(files, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", compression) as package:
        for name, content in files.items():
            package.writestr(name, content)
    return buffer.getvalue()


def wacz(url, body):
    return zipped({"archive/data.warc.gz": gzip.compress(response(url, body))})


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_each_record_says_where_it_starts(seed, pack):
    dice = random.Random(seed)
    bodies = [dice.randbytes(dice.choice([0, 9, 9_000, 70_000])) * 30 for _ in range(12)]
    members = [pack(response(A, body)) for body in bodies]

    found = [
        (record.offset, b"".join(record.payload(record.head())))
        for record in warc.records(io.BytesIO(b"".join(members)))
    ]

    assert found == [(sum(map(len, members[:n])), body) for n, body in enumerate(bodies)]


def test_a_wacz_of_wacz_files_is_read_by_every_command(site, sitecomb, stack):
    site.html("/", "our needle")
    sitecomb("archive", site.url(), "--rate", 0, "--format", "wacz")
    parts = {
        "ours.wacz": (sitecomb.folder / "archive/archive.wacz").read_bytes(),
        "a.wacz": wacz(A, b"first needle"),
        "more.wacz": zipped({"b.wacz": wacz(B, b"second needle")}),
        "datapackage.json": '{"profile": "multi-wacz-package"}',
    }
    (sitecomb.folder / "all.wacz").write_bytes(zipped(parts))
    bodies = {site.url(): "our needle", A: "first needle", B: "second needle"}

    found, records = (
        sitecomb("grep", "needle", "all.wacz"),
        sitecomb("text", "all.wacz", "--format", "jsonl"),
    )
    restored = sitecomb("restore", "all.wacz", "--at", "0s", "-o", "new")
    server = stack.enter_context(api.serve(sitecomb.folder / "all.wacz"))

    assert (found.code, records.code, restored.code) == (0, 0, 0)
    assert dict(line.split(": ") for line in found.lines) == bodies
    assert {record["url"]: record["text"] for record in records.rows} == bodies
    assert {body.decode() for body in files_in(sitecomb.folder / "new").values()} == {
        *bodies.values()
    }
    for url, body in bodies.items():
        assert visit(server, server.address_of(url)).body.decode() == body


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_damaged_or_bottomless_part_costs_only_itself(sitecomb, compression):
    deep = wacz(B, b"needle")
    for _ in range(limits.NESTING):
        deep = zipped({"in.wacz": deep})
    parts = {"cut.wacz": wacz(B, b"needle")[:-30], "deep.wacz": deep, "a.wacz": wacz(A, b"needle")}
    (sitecomb.folder / "all.wacz").write_bytes(zipped(parts, compression))

    run = sitecomb("grep", "-l", "needle", "all.wacz")

    assert (run.code, run.lines) == (3, [A])
    assert "all.wacz/cut.wacz (not a sound WACZ" in run.err
    assert "inside over 10" in run.err


def test_an_archive_has_its_versions_without_a_state(tmp_path):
    days = [(b"one", 1), (b"one", 2), (b"second", 3)]
    records = [response(A, body, date=f"2024-05-0{day}T00:00:00Z") for body, day in days]
    (tmp_path / "a.warc").write_bytes(b"".join(records))

    source = Source.open(tmp_path / "a.warc")

    old, new = source.versions(A)
    assert (old.until - old.fetched_at, old.until, new.size) == (2 * 86_400, new.fetched_at, 6)
    assert source.body(A, hashlib.sha256(b"one").hexdigest()) == b"one"


def test_of_two_captures_in_one_second_the_later_in_the_archive_counts(tmp_path):
    lines = []
    for name in ("2.warc", "1.warc"):
        length = (tmp_path / name).write_bytes(response(A, name.encode()))
        place = {"url": A, "filename": name, "offset": 0, "length": length}
        lines.append(f"key 20240501000000 {json.dumps(place)}\n")
    (tmp_path / "index.cdxj").write_text("".join(lines))

    api.restore(tmp_path, at="0s", output=(new := tmp_path.with_name(f"{tmp_path.name}-new")))

    assert list(files_in(new).values()) == [b"2.warc"]


@pytest.mark.parametrize("removed", ["", ".sitecomb"])
def test_text_gives_a_converted_mirror_the_links_of_the_site(site, sitecomb, removed):
    paths = [f"/view?id={number}" for number in range(state_facts._CONVERSIONS_AT_ONCE + 5)]
    site.redirect("/", "/start/here").html("/start/here", article("Start", *paths))
    for path in paths:
        site.html(path, article(path, "/start/here", paths[0]))
    live = sitecomb("text", site.url(), "--rate", 0, "--format", "jsonl").rows
    sitecomb.get(site.url(), "--convert-links")
    if removed:
        shutil.rmtree(sitecomb.downloads / removed)

    run = sitecomb("text", "downloads", "--format", "jsonl")

    names = ["url", "markdown", *["sha256"] * (not removed)]
    assert run.code == 0
    assert [[row[n] for n in names] for row in run.rows] == [
        [row[n] for n in names] for row in live
    ]


@pytest.mark.parametrize(
    ("url", "path", "link", "meant"),
    [
        ("/a/x.html", "h/a/x.html", "../1.html", "../1.html"),
        ("/a/x.html", "h/a/x.html", "../view@id&#61;7.html", "http://h/view?id=7"),
        ("/a/x.html", "h/a/x.html", "../../cdn/1.js", "http://cdn/1.js"),
        ("/a/x.html", "h/a/x.html", "../%28b%29.html", "http://h/(b).html"),
        ("/a/x?p=/", "h/a/x@p=%2F.html", "../1.html", "../1.html"),
        ("/a/x.html", "html/x.html", "../h/1.html", "http://h/1.html"),
    ],
)
def test_without_a_patch_a_link_is_changed_only_if_its_file_has_moved(url, path, link, meant):
    places = {f"h/{n}.html": f"http://h/{n}.html" for n in range(3)} | {path: f"http://h{url}"}
    places |= {"h/view@id=7.html": "http://h/view?id=7", "cdn/1.js": "http://cdn/1.js"}
    places |= {"h/(b).html": "http://h/(b).html"}
    files = {each: SavedFile(places[each], each, 0, "", "text/html") for each in places}

    body = Siblings(files).with_urls(files[path], f'<a href="{link}">'.encode(), None)

    assert html.unescape(body.decode()) == f'<a href="{meant}">'


@pytest.fixture
def corpus(site, sitecomb):
    site.html("/", "<title>Harbour</title><p>One <b>nee</b>dle. <a href=a.pdf>On</a><i>£5</i>")
    site.file("/a.pdf", documents.pdf("needle, needle"))

    def make(name):
        options = "--rate", 0, "--field", "link=a@href", "-o", name.removesuffix(".gz")
        assert sitecomb("text", site.url(), *options).code == 0
        if name.endswith(".gz"):
            plain = (sitecomb.folder / name[:-3]).read_bytes()
            (sitecomb.folder / name).write_bytes(gzip.compress(plain))
        return sitecomb.folder / name

    return make


@pytest.mark.parametrize("name", ["all.jsonl", "all.jsonl.gz", "all.parquet"])
def test_each_record_of_a_corpus_is_a_document(site, sitecomb, corpus, name):
    pdf, path = site.url("/a.pdf"), corpus(name)
    # The limit is for each record, and the file is over it.
    small = "--max-bytes", 300

    hits = sitecomb("grep", "needle", path, "--format", "jsonl", *small)
    others = sitecomb("grep", "-c", "-e", "harbour", "-e", "a.pdf", "-e", "sha256", path)
    pdfs = sitecomb("grep", "-l", "needle", path, "--type", "pdf")

    by_url = {hit["url"]: hit for hit in hits.rows}
    assert (hits.code, path.stat().st_size > 300) == (0, True)
    assert {url: hit["count"] for url, hit in by_url.items()} == {site.url(): 1, pdf: 2}
    assert by_url[pdf]["sha256"] == hashlib.sha256(documents.pdf("needle, needle")).hexdigest()
    assert by_url[pdf]["fetched_at"]
    assert (others.lines, pdfs.lines) == ([f"{site.url()}:2"], [pdf])


def test_text_and_python_read_a_corpus_with_its_markdown(site, sitecomb, corpus):
    path = corpus("all.jsonl")
    records = [json.loads(line) for line in path.read_text().splitlines()]

    again = sitecomb("text", path, "--format", "jsonl", "--field", "link=a@href").rows

    assert again == records
    assert sorted(page.url for page in api.crawl(path)) == [site.url(), site.url("/a.pdf")]


def test_any_record_is_passed_on_whole(sitecomb):
    fields = dict.fromkeys(COLUMNS) | {"aliases": [], "markdown": "needle", "text": "needle"}
    scan = fields | {"url": "http://a.test/scan.png", "type": "image/png", "title": "Scan"}
    page = fields | {"url": "http://b.test/", "aliases": ["http://b.test/also"], "author": "Ann"}
    edited = page | {"url": "http://b.test"}
    (sitecomb.folder / "c.jsonl").write_text(f"{json.dumps(scan)}\n{json.dumps(edited)}\n")

    assert sitecomb("text", "c.jsonl", "--format", "jsonl").rows == [scan, page]
    assert sitecomb("text", "c.jsonl", "-o", "out/").code == 0
    assert sorted(sitecomb("grep", "-l", "needle", "c.jsonl").lines) == [scan["url"], page["url"]]


def test_a_corpus_that_a_site_serves_is_one_of_its_files(site, other_site, sitecomb, corpus):
    url = other_site.file("/c.jsonl", corpus("all.jsonl").read_bytes()).url("/c.jsonl")
    sitecomb.get(url)

    assert sitecomb("grep", "-l", "needle", "downloads").lines == [url]


def test_a_missing_corpus_is_not_taken_for_a_host():
    with pytest.raises(UsageError, match="no such file"):
        crawl._is_path("nope.jsonl")


def test_a_wacz_of_countless_others_is_refused(sitecomb):
    inner = wacz(A, b"needle")
    for _ in range(3):
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as package:
            for number in range(60):
                package.writestr(f"{number}.wacz", inner)
        inner = packed.getvalue()
    (sitecomb.folder / "bomb.wacz").write_bytes(inner)
    few = patched("from sitecomb.common import limits; limits.INNER_PACKAGES = 100")

    run = sitecomb("grep", "-l", "needle", "bomb.wacz", program=few)

    assert (run.code, "it holds over 100 WACZ files" in run.err) == (3, True)


def test_a_folder_of_text_is_searched_by_its_urls(site, sitecomb, corpus):
    run = sitecomb("grep", "-l", "needle,", corpus("corpus"))

    assert (run.code, run.lines) == (0, [site.url("/a.pdf")]), run.err


def test_what_cannot_be_read_of_a_corpus_is_reported(site, sitecomb, corpus):
    lines, table = corpus("all.jsonl"), corpus("all.parquet")
    first, second = lines.read_bytes().splitlines(keepends=True)
    lines.write_bytes(first + first[:50] + b"\n\n" + second)
    no_pyarrow = patched("import sys; sys.modules['pyarrow'] = None")

    run = sitecomb("grep", "-l", "needle", lines)
    lacking = sitecomb("grep", "needle", table, program=no_pyarrow)
    table.write_bytes(table.read_bytes()[:-20])
    cut = sitecomb("grep", "needle", table)

    assert (run.code, len(run.lines), "all.jsonl, record 2" in run.err) == (3, 2, True)
    assert (lacking.code, "install sitecomb[parquet]" in lacking.err) == (3, True)
    assert (cut.code, "not a sound Parquet file" in cut.err) == (3, True)


def test_another_programs_json_lines_stay_one_document(sitecomb):
    (sitecomb.folder / "log.jsonl").write_text(f'{{"url": "{A}", "text": "needle"}}\n' * 2)

    assert sitecomb("grep", "-c", "needle", "log.jsonl").lines == ["log.jsonl:2"]
