import gzip
import io
import zipfile

import pytest

from tests.support import documents, needs
from tests.support.browser import scripted

MB = 1_000_000


def with_huge_member(document, name):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new:
        with zipfile.ZipFile(io.BytesIO(document)) as old:
            for other in set(old.namelist()) - {name}:
                new.writestr(other, old.read(other))
        with new.open(name, "w") as member:
            for _ in range(200):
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

    errors = search_beside_a_needle(
        site, capped, f"a.{kind}", bomb, megabytes=150, lowered={"limits.UNPACKED_BYTES": 20 * MB}
    )

    assert f"a.{kind} (unpacks to over 20 MB)" in errors


def test_a_file_too_large_to_search_is_not_fetched(site, capped):
    site.route("/a.pdf", lambda handler: handler.begin(200, {"Content-Length": 100 * MB + 1}))

    run = capped("grep", "needle", site.url("/a.pdf"))

    assert run.code == 3
    assert "over 100.0 MB; see --max-bytes" in run.err


def test_a_search_that_never_ends_costs_one_document(site, capped):
    errors = search_beside_a_needle(
        *(site, capped, "a.txt", "a" * 80, "-m", "regex", "(a+)+b|needle"),
        lowered={"limits.PARSE_SECONDS": 1},
    )

    assert "a.txt (not read within 1 s)" in errors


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
    run = capped(*arguments, megabytes=400, seconds=5)

    assert run.code == code
    assert message in run.err


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("for (let n = 0; n < 600; n++) fetch('/data?' + n)", "500 requests"),
        ("fetch('/huge')", "30.0 MB"),
    ],
    ids=["requests", "bytes"],
)
def test_a_rendered_page_that_asks_for_too_much_is_reported(
    site, capped, tmp_path, monkeypatch, script, cause
):
    # The browser reserves far more than it uses, so it alone is let off the cap on memory.
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\nulimit -d unlimited\nexec {needs.program("chromium")} "$@"')
    browser.chmod(0o755)
    monkeypatch.setenv("SITECOMB_BROWSER", str(browser))
    bomb = gzip.compress(b" " * 10 * MB) * 100
    scripted(site, "/", script).file("/huge", bomb, "text/plain", {"Content-Encoding": "gzip"})
    site.fallback = lambda handler: handler.reply("data", type="text/plain")

    run = capped("get", site.url(), "--render", megabytes=900, seconds=60)

    assert run.code == 3
    assert cause in run.err
    assert len(site.requested) <= 1 + 500
