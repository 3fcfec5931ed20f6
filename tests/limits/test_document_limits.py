import gzip
import io
import sys
import zipfile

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

    errors = search_beside_a_needle(site, capped, "a.txt.gz", bomb, megabytes=800)

    assert "a.txt.gz (unpacks to over 500 MB)" in errors


@pytest.mark.parametrize(
    ("kind", "member"), [("docx", "word/document.xml"), ("odt", "content.xml")]
)
def test_a_zipped_document_unpacks_only_up_to_the_limit(site, capped, kind, member):
    bomb = with_huge_member(getattr(documents, kind)("needle"), member)

    errors = search_beside_a_needle(site, capped, f"a.{kind}", bomb, megabytes=800)

    assert f"a.{kind} (unpacks to over 500 MB)" in errors


@pytest.mark.parametrize(("layers", "code"), [(3, 0), (4, 3)])
def test_three_layers_of_gzip_are_unpacked(site, capped, layers, code):
    body = b"needle"
    for _ in range(layers):
        body = gzip.compress(body)

    run = capped("grep", "needle", site.file("/a.txt.gz", body).url("/a.txt.gz"))

    assert (run.code, "needle" in run.out) == (code, not code)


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
