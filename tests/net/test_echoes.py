"""A secret that a site repeats is fetched with, and kept nowhere but in bodies."""

import gzip
import io
import json
import re
import sqlite3
import zlib
from contextlib import closing, suppress
from urllib.parse import quote

import pytest
from warcio.archiveiterator import ArchiveIterator

from sitecomb.config.secrets import Secrets, is_secret
from tests.support.waiting import wait_until

CORE = "q7Zk29xWm4Tt81Lp"
TOKEN = f"{CORE}/b+9=="
BEARER = ("--header", f"Authorization: Bearer {TOKEN}")
SPELLINGS = [
    TOKEN,
    quote(TOKEN),
    quote(TOKEN, ""),
    f"{CORE}%2fb%2b9%3d%3d",
    quote(quote(TOKEN, "")),
    "".join(f"%{byte:02X}" for byte in TOKEN.encode()),
]


def kept(folder):
    """Yield all that is written, unpacked, except the bodies."""
    # All are read first, as opening the database empties its write-ahead log.
    files = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    for path, content in files.items():
        yield str(path).encode()
        if path.name.endswith(".warc.gz"):
            for record in ArchiveIterator(io.BytesIO(content)):
                yield f"{record.rec_headers}{record.http_headers}".encode()
        elif path.suffix == ".gz":
            yield gzip.decompress(content)
        elif not content.startswith(b"<title>"):
            yield content
        if path.name == "state.db":
            with closing(sqlite3.connect(path)) as db:
                query = (
                    "SELECT links, '' FROM documents UNION SELECT undo, targets FROM conversions"
                )
                for blob in (blob for row in db.execute(query) for blob in row if blob):
                    with suppress(zlib.error):
                        yield zlib.decompress(blob)


def assert_nowhere(secret, sitecomb, *runs):
    everything = b"\n".join([*kept(sitecomb.folder), *((r.out + r.err).encode() for r in runs)])
    for form in (secret, secret.encode().hex(), "".join(f"%{b:02X}" for b in secret.encode())):
        assert form.encode() not in everything


def echoing(site):
    links = [f"/{n}.zip?token={spelling}" for n, spelling in enumerate(SPELLINGS)]
    echoes = {"X-Debug": f"token={TOKEN}", "ETag": f'"{TOKEN}"', "Link": f"</?t={quote(TOKEN)}>"}
    site.page("/", *links, "/go", headers=echoes)
    for link in links:
        site.file(
            link, "bytes", headers={"Content-Disposition": f"inline; filename={CORE}%2Fb+9=="}
        )
    folder = f"/in/{quote(TOKEN, '')}/"
    site.redirect("/go", folder).page(folder).html(folder, "<title>In</title><a href=more>More</a>")
    site.html(folder + "more", "<title>More</title>")
    return ["/", *links, "/go", folder, folder + "more"]


@pytest.mark.parametrize(
    "command",
    [("archive",), ("get",), ("get", "--convert-links")],
    ids=" ".join,
)
def test_an_echoed_token_is_fetched_with_and_not_kept(site, sitecomb, command):
    paths = echoing(site)
    line = (*command, "-v", "--rate", 0, "--state", "state", *BEARER, site.url())

    first = sitecomb(*line, "--max-pages", 1)
    second = sitecomb(*line)

    assert second.code == 0, second.err
    assert sorted(site.requested) == sorted(paths)
    assert_nowhere(CORE, sitecomb, first, second)
    assert ("stored body" in second.err) == (command[0] != "map")


def test_a_kill_leaves_none_in_the_write_ahead_log(site, sitecomb):
    link = f"/slow?t={TOKEN}"
    site.page("/", link).route(link, lambda handler: handler.stall())

    crawl = sitecomb.start("get", "--rate", 0, *BEARER, site.url())
    wait_until(lambda: link in site.requested)
    crawl.kill()
    crawl.wait()

    assert b"/slow?t=" in next(sitecomb.folder.rglob("state.db-wal")).read_bytes()
    assert_nowhere(CORE, sitecomb)


def test_converted_links_lead_to_the_file_and_can_be_undone(site, sitecomb):
    site.html("/", page := f'<title>A</title><a href="/a.zip?t={TOKEN}">a</a>')
    site.file(f"/a.zip?t={TOKEN}", "bytes")

    sitecomb.get("--convert-links", *BEARER, site.url())
    converted = sitecomb.content(site.url())
    sitecomb.get(*BEARER, site.url())

    assert sitecomb.saved(site.folder)[re.search('href="(.*)"', converted.decode())[1]] == b"bytes"
    assert sitecomb.content(site.url()).decode() == page


def test_a_resume_with_a_fresh_cookie_sends_that_in_links(site, sitecomb, tmp_path):
    site.page("/", f"/a.zip;jsessionid={CORE}", "/en/b.zip").file("/en/b.zip", "b")
    site.file("/a.zip;jsessionid=Fresh0123456789x", "a")
    runs = []
    for value, more in ((CORE, ("--max-pages", 1)), ("Fresh0123456789x", ())):
        pairs = {"JSESSIONID": value, "lang": "en"}.items()
        cookies = [{"domain": "127.0.0.1", "name": name, "value": text} for name, text in pairs]
        (file := tmp_path / "cookies.json").write_text(json.dumps(cookies))
        runs.append(sitecomb.get("-v", "--cookies", file, *more, site.url()))

    assert sitecomb.saved(site.folder).keys() == {"index.html", "a.zip", "en/b.zip"}
    assert_nowhere(CORE, sitecomb, *runs)


def test_a_session_that_the_site_renews_is_a_secret_too(site, sitecomb):
    link = f"/a.zip;jsessionid={CORE}"
    site.page("/", link, headers={"Set-Cookie": f"JSESSIONID={CORE}"}).file(link, "a")

    run = sitecomb("archive", "-v", "--rate", 0, "--header", "Cookie: JSESSIONID=old", site.url())

    assert site.requested == ["/", link]
    assert_nowhere(CORE, sitecomb, run)


def test_a_placeholder_that_a_site_writes_is_not_filled_in(site, other_site, sitecomb):
    site.page("/", f"/a.zip?t={TOKEN}")
    [placeholder] = set(
        re.findall(r"REDACTED-\w+-\d+", sitecomb.get("-v", *BEARER, site.url()).err)
    )
    site.page("/", other_site.url(f"/b.zip?t={placeholder}"), "/c.zip")
    site.redirect("/c.zip", other_site.url(f"/c.zip?t=RED\t{placeholder[3:]}"))

    sitecomb.get("--external", "files", *BEARER, site.url())

    assert len(other_site.requested) == 2
    assert CORE not in str(other_site.requested)


@pytest.mark.parametrize("state_kind", ["sqlite", "postgresql"])
def test_the_summary_names_a_body_with_a_secret_for_as_long_as_it_is_stored(site, sitecomb):
    site.page("/", "/me").html("/me", f"<title>Me</title>{TOKEN}")
    warning = f"in the stored body of {site.url('/me')};"

    assert warning in sitecomb.get(*BEARER, site.url()).err
    assert warning in sitecomb.get("-q", *BEARER, site.url()).err
    site.page("/me")
    assert "stored body" not in sitecomb.get(*BEARER, site.url()).err


@pytest.mark.parametrize("status", [302, 404])
def test_an_archived_redirect_or_error_with_a_secret_is_named(site, sitecomb, status):
    site.page("/", "/x").route("/x", lambda h: h.reply(TOKEN, status, headers={"Location": "/"}))

    run = sitecomb("archive", "--rate", 0, *BEARER, site.url())

    assert f"in the stored body of {site.url('/x')};" in run.err


def test_an_excerpt_shows_no_part_of_a_secret(site, sitecomb):
    token = CORE * 8
    site.html("/", f"<title>A</title>{token} needle {token}")

    run = sitecomb("grep", "needle", site.url(), "--state", "s", "--header", f"X-Key: {token}")

    assert "needle" in run.out
    assert_nowhere(CORE, sitecomb, run)


@pytest.mark.parametrize(
    "pair",
    [
        "lang=en",
        "locale=en-US",
        "tz=Europe/Berlin",
        "author=john-smith",
        "sidebar=collapsed-left",
        "authenticated=true",
        "session=1",
        "password=documents",
        "last=/docs/v2a3/introduction",
    ],
)
def test_a_setting_or_a_plain_word_is_no_secret(pair):
    assert not is_secret(*pair.split("="))


def test_a_short_secret_is_hidden_only_where_it_stands_alone():
    hide = Secrets([("password", "s3cret")], []).hide

    assert hide("/mys3cret/s3crets") == "/mys3cret/s3crets"
    assert "s3cret" not in hide("?p=s3cret&next=%3Fp%3Ds3cret")
