import bz2
import codecs
import gzip
import io
import lzma
import struct
import sys
import tarfile
import zipfile
from functools import partial
from itertools import cycle, islice

import pytest

from tests.support import documents

MB = 1_000_000


def with_huge_member(document, name):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new:
        with zipfile.ZipFile(io.BytesIO(document)) as old:
            for other in set(old.namelist()) - {name}:
                new.writestr(other, old.read(other))
        with new.open(name, "w") as member:
            for _ in range(501):
                member.write(b" " * MB)
    return packed.getvalue()


def search_beside_a_needle(site, capped, name, body, *options, **caps):
    site.listing("/", name, "z.txt").file(f"/{name}", body).file("/z.txt", "needle")
    run = capped("grep", "-l", *(options or ["needle"]), site.url(), **caps)
    assert (run.code, run.lines) == (3, [site.url("/z.txt")])
    return run.err


def test_a_gzip_file_unpacks_only_up_to_the_limit(site, capped):
    bomb = gzip.compress(b" " * 10 * MB) * 500

    errors = search_beside_a_needle(site, capped, "a.txt.gz", bomb)

    assert "a.txt.gz (unpacks to over 500 MB)" in errors


@pytest.mark.parametrize(
    ("kind", "member"), [("docx", "word/document.xml"), ("odt", "content.xml")]
)
def test_a_zipped_document_unpacks_only_up_to_the_limit(site, capped, kind, member):
    bomb = with_huge_member(getattr(documents, kind)("needle"), member)

    errors = search_beside_a_needle(site, capped, f"a.{kind}", bomb)

    assert f"a.{kind} (unpacks to over 500 MB)" in errors


def tar_bomb(pack):
    header = tarfile.TarInfo("big.txt")
    header.size = 8_000 * MB
    return pack(header.tobuf()) + pack(b" " * 10 * MB) * 800


def overlapping_zip():
    """Its 2,000 members are all the same 10 MB."""
    one = documents.zipped({"big.bin": bytes(10 * MB)})
    start, end = one.index(b"PK\1\2"), one.index(b"PK\5\6")
    listing = one[start:end] * 2_000
    ending = struct.pack("<4s4xHHII2x", b"PK\5\6", 2_000, 2_000, len(listing), start)
    return one[:start] + listing + ending


BOMBS = {
    "a.zip": (lambda: with_huge_member(documents.zipped({}), "big.txt"), "a.zip!/big.txt: unpacks"),
    "overlapping.zip": (overlapping_zip, "overlapping.zip!/big.bin: "),
    "a.tar.gz": (lambda: tar_bomb(gzip.compress), "a.tar.gz!/big.txt: unpacks to over 500 MB"),
    "a.tar.xz": (lambda: tar_bomb(partial(lzma.compress, preset=0)), "a.tar.xz!/big.txt: unpacks"),
    "a.bz2": (lambda: bz2.compress(b" " * 10 * MB) * 800, "unpacks to over 500 MB"),
}


@pytest.mark.parametrize("name", BOMBS)
def test_a_bomb_is_refused_in_little_memory(site, capped, name):
    build, reason = BOMBS[name]

    assert reason in search_beside_a_needle(site, capped, name, build(), seconds=40)


def test_a_million_members_are_not_gone_through(site, capped):
    bomb = gzip.compress(tarfile.TarInfo("a").tobuf() * 1_000) * 1_000

    errors = search_beside_a_needle(site, capped, "a.tgz", bomb, lowered={"MEMBERS": 2_000})

    assert "it holds over 2,000 files" in errors


@pytest.mark.parametrize(("layers", "code"), [(10, 0), (11, 3), (200, 3)])
def test_files_are_opened_ten_deep(site, capped, layers, code):
    packers = cycle([documents.zipped, lambda files: gzip.compress(documents.tarred(files))])
    body = b"needle"
    for pack in islice(packers, layers):
        body = pack({"a": body})

    run = capped("grep", "needle", site.file("/a", body).url("/a"))

    assert (run.code, "needle" in run.out) == (code, not code)
    assert ("nested over 10 deep" in run.err) == bool(code)


def test_an_archive_is_searched_in_less_memory_than_it_unpacks_to(sitecomb, capped):
    header = tarfile.TarInfo("a.txt")
    header.size = 1 << 20
    member = gzip.compress(header.tobuf() + codecs.BOM_UTF8 + b"needle".rjust(header.size - 3))
    (sitecomb.folder / "a.tgz").write_bytes(member * 200 + gzip.compress(bytes(1024)))

    run = capped("grep", "-c", "-m", "exact", "needle", "./a.tgz", megabytes=150)

    assert (run.code, run.lines) == (0, ["a.tgz:200"])


def test_a_long_sheet_is_searched_in_little_memory(sitecomb, capped):
    documents.write_ledger(sitecomb.folder / "a.xlsx", 100_000)

    run = capped("grep", "-c", "Customer 100000", "./a.xlsx", megabytes=150, seconds=40)

    assert (run.code, run.lines) == (0, ["a.xlsx:1"])


def test_a_file_too_large_to_search_is_not_fetched(site, capped):
    site.route("/a.pdf", lambda handler: handler.begin(200, {"Content-Length": 100 * MB + 1}))

    run = capped("grep", "needle", site.url("/a.pdf"))

    assert run.code == 3
    assert "over 100.0 MB; see --max-bytes" in run.err


def test_a_search_that_never_ends_costs_one_document(site, capped):
    errors = search_beside_a_needle(
        *(site, capped, "a.txt", "a" * 80, "-m", "regex", "(a+)+b|needle"),
        lowered={"PARSE_SECONDS": 2},
    )

    assert "a.txt (not read within 2 s)" in errors


def test_matches_past_the_limit_are_counted(sitecomb, capped):
    (sitecomb.folder / "a.txt").write_text("needle\n" * 100_050)

    run = capped("grep", "needle", "a.txt")

    assert sum("needle" in line for line in run.lines) == 100_000
    assert "of 100,050 matches are shown" in run.err


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["get", "--urls", "/dev/zero"], 2, "over the limit of 250.0 MB"),
        (["get", "127.0.0.1:9", "--cookies", "/dev/zero"], 2, "over the limit of 250.0 MB"),
        (["run", "/dev/zero"], 2, "over the limit of 250.0 MB"),
        (["as", "blackwidow", "/dev/zero"], 1, "over the limit of 10.0 MB"),
        (["grep", "x" * 1_001, "."], 2, "longer than 1000 characters"),
    ],
    ids=["urls", "cookies", "job", "script", "keyword"],
)
def test_input_past_a_limit_is_refused(capped, arguments, code, message):
    run = capped(*arguments, megabytes=400, seconds=15)

    assert run.code == code
    assert message in run.err


def test_the_crawl_waits_for_a_python_loop_that_takes_no_more_pages(site, capped):
    site.page("/", *(f"/{n}" for n in range(3_000))).robots("")
    site.fallback = lambda handler: handler.reply(f"<p>Page {handler.path[1:]}")
    code = (
        "import sitecomb, sys, time\n"
        "for page in sitecomb.crawl(sys.argv[-1], rate=0): time.sleep(3); break"
    )

    run = capped("crawl", site.url(), program=[sys.executable, "-c", code])

    # Beyond the 128 that are ready, there are those on their way through the engine.
    assert (run.code, len(site.requested) < 1_000) == (0, True)
