"""Crawls that a released version began or finished, and that this one resumes and refreshes."""

import hashlib
import re
import secrets
import sqlite3
from collections import Counter
from contextlib import closing
from itertools import product

import pytest

from sitecomb.common.model import Verdict
from sitecomb.inspect import source
from tests.support import archives, cluster, edits, jobs, released
from tests.support.command import Command
from tests.support.kills import kill_at_request
from tests.support.released import FORMAT_2, FORMAT_3
from tests.support.transfers import assert_manifest_is_true
from tests.support.waiting import wait_until

PAGES = [f"/p{n}.html" for n in range(4)]
FILES = [f"/f{n}.txt" for n in range(4)]


def files(sitecomb):
    return sitecomb.saved(), sitecomb.manifest()


def archived(sitecomb):
    archives.assert_readers_accept(sitecomb)
    archives.assert_index_is_true(sitecomb)
    responses = archives.records(sitecomb, "response")
    # Each pass records robots.txt anew.
    return Counter((r.path, r.payload) for r in responses if r.path != "/robots.txt")


def all_five(sitecomb):
    """A refresh adds to an archive, so of that only the responses are compared."""
    return jobs.results(sitecomb) | {"archive": archived(sitecomb)}


def matches(sitecomb):
    return jobs.timeless((sitecomb.folder / "found.json").read_text())


GREP = ["grep", "needle", "SEED", "--rate", 0, "--format", "json", "--output", "found.json"]
CRAWLS = {
    "get": (["get", "SEED", "--rate", 0], files),
    "mirror": (["get", "SEED", "--rate", 0, "--convert-links"], files),
    "archive": (["archive", "SEED", "--rate", 0], archived),
    "job": (["run", "job.toml"], all_five),
    "grep": (GREP, matches),
}


class Released(Command):
    """A released version, at work in the folder and on the state of another `Command`."""

    def __init__(self, sitecomb, commit):
        super().__init__(sitecomb.folder, sitecomb.state)
        self.commit = commit

    def _line(self, arguments, program):
        return super()._line(arguments, released.program(self.commit))

    def kill_at_request(self, line, site, count):
        assert kill_at_request(self, line, [site], count)
        self._end_leases()

    def kill_while_holding(self, line, site):
        """Leave the last page unanswered, and kill the run once it holds two others."""
        site.gate = lambda handler: handler.path == PAGES[-1] and not handler.stall()
        process = self.start(*line)
        wait_until(lambda: self.count_rows("quarantine") >= 2)
        process.kill()
        process.communicate()
        site.gate = None
        self._end_leases()

    def _end_leases(self):
        if self.state:
            with cluster.connect(self.state) as db:
                # This spares the test the ten seconds in which the lease would run out.
                db.execute("DELETE FROM leases")

    def count_rows(self, table):
        query = f"SELECT count(*) FROM {table}"
        if self.state:
            with cluster.connect(self.state) as db:
                return db.execute(query).fetchone()[0]
        with closing(sqlite3.connect(self.downloads / ".sitecomb/state.db")) as db:
            return db.execute(query).fetchone()[0]


@pytest.fixture
def commit():
    return FORMAT_3


@pytest.fixture
def old(sitecomb, commit):
    with closing(Released(sitecomb, commit)) as old:
        yield old


def downloads(site):
    """The paths whose bodies were sent since this was last asked."""
    sent = [r.path for r in site.log if r.method == "GET" and r.status in (200, 206)]
    site.log.clear()
    return sent


def finished_paths(site, sitecomb):
    """What the state holds as done, read without migrating it."""
    query = f"SELECT url FROM urls WHERE verdict = {Verdict.DONE:d}"
    [folder] = [path.parent for path in sitecomb.folder.rglob("state.db")] or [None]
    rows = source.read(
        sitecomb.state or str(folder), lambda s: s.state.db.execute(query).fetchall()
    )
    return {url.removeprefix(site.origin) for (url,) in rows}


@pytest.mark.parametrize(
    ("commit", "state_kind", "crawl", "ending"),
    [
        *product([FORMAT_2], ["sqlite"], CRAWLS, ["kill", "finished"]),
        # The job has every kind of result but converted links.
        *product([FORMAT_2], ["postgresql"], ["job"], ["kill", "finished"]),
        (FORMAT_2, "postgresql", "mirror", "finished"),
        *product([FORMAT_2], ["sqlite", "postgresql"], ["job"], ["budget"]),
        (FORMAT_2, "sqlite", "mirror", "budget"),
        # The tests below have the other endings.
        *product([FORMAT_3], ["sqlite"], ["job"], ["kill", "finished"]),
        (FORMAT_3, "postgresql", "mirror", "kill"),
        (FORMAT_3, "postgresql", "job", "budget"),
    ],
)
def test_no_saved_file_is_downloaded_again(site, sitecomb, old, tmp_path, commit, crawl, ending):
    # A chain, so that a page is not asked for until the one before it has been committed.
    for page, file, following in zip(["/", *PAGES], ["/", *FILES], [*PAGES, "/"], strict=True):
        links = f'<a href="{site.url(following)}">on</a> <a href="{file}">file</a>'
        site.html(page, f"<title>{page}</title><p>A needle in {page}</p>{links}")
    for file in FILES:
        site.file(file, f"a needle in {file}", "text/plain")
    line, results = CRAWLS[crawl]
    line = [site.url() if word == "SEED" else word for word in line]
    if crawl == "grep" and not sitecomb.state:
        line += ["--state", "state"]
    fresh = Command(tmp_path / "fresh")
    fresh.folder.mkdir()
    for command in sitecomb, fresh:
        jobs.write_job(command, [site.url()])
    assert fresh(*line).code == 0
    everything = set(downloads(site))

    if ending == "kill":
        old.kill_at_request(line, site, 8)
    else:
        old(*line, *(["--max-pages", 3] if ending == "budget" else []))
    saved = finished_paths(site, old) & everything
    assert saved
    assert (saved == everything) == (ending == "finished")
    site.log.clear()

    assert sitecomb(*line).code == 0
    if ending != "finished":
        assert not saved & set(sent := downloads(site))
        assert everything - saved <= set(sent)
        assert results(sitecomb) == results(fresh)
        assert sitecomb(*line).code == 0
    # The first pass that starts after the upgrade reads again what has links, or had a bad reader.
    is_misread = commit == FORMAT_2 and crawl in ("grep", "job")
    assert set(downloads(site)) == saved - {"/robots.txt", *(() if is_misread else FILES)}
    assert results(sitecomb) == results(fresh)

    # The next refresh brings an edit, and nothing else.
    site.file(FILES[0], "another needle", "text/plain")
    assert sitecomb(*line).code == 0
    assert downloads(site) == [FILES[0]]
    assert fresh(*line).code == 0
    assert results(sitecomb) == results(fresh)


def article(path, line, *links, token=""):
    """A page in a site's template, with one line that a test edits."""
    anchors = " ".join(f'<a href="{link}">Read on</a>' for link in links)
    return (
        f'<title>About {path}</title><meta name="csrf-token" content="{token}">'
        '<nav><a href="/">Home</a></nav>'
        f"<main><h1>About {path}</h1><p>{edits.paragraph(path)}<p>{line}"
        f"<p>{edits.paragraph(path * 2)}<p>{anchors}</main>"
        f'<footer>The harbour office<form><input type="hidden" name="t" value="{token}"></form>'
    )


def chain(site, line):
    """Serve pages that each lead to the next, so that they are committed one at a time."""
    for page, following in zip(["/", *PAGES], [*PAGES, "/"], strict=True):
        site.html(page, article(page, line, following))


def rows_of(run):
    """Split what `changes --diff` printed into each path's row, with its diff."""
    assert run.code == 1, run.err
    rows = re.split(r"(?m)^(?=(?:new|changed|gone) )", run.out)[1:]
    return {"/" + row.split()[1].split("/", 3)[3]: row for row in rows}


def edited_lines(row):
    return [line for line in row.splitlines()[3:] if line.startswith(("-", "+"))]


def changes(command, *arguments):
    return command("changes", command.state or "downloads", "--diff", *arguments)


@pytest.mark.parametrize("state_kind", ["sqlite", "postgresql"])
def test_edits_that_were_held_at_a_kill_arrive(site, sitecomb, old):
    chain(site, "Open on Monday.")
    # With a budget, a short refresh is resumed and not started again.
    line = ["get", site.url(), "--rate", 0, "--connections", 1, "--max-pages", 99]
    old(*line)
    before = old.saved()
    chain(site, "Open on Friday.")
    old.kill_while_holding(line, site)
    assert old.saved() == before

    assert sitecomb(*line).code == 0

    assert sitecomb.saved() == {
        name: content.replace(b"Monday", b"Friday") for name, content in before.items()
    }
    assert_manifest_is_true(sitecomb)
    found = {path: edited_lines(row) for path, row in rows_of(changes(sitecomb)).items()}
    assert found == {path: ["-Open on Monday.", "+Open on Friday."] for path in ["/", *PAGES]}
    assert not list(sitecomb.downloads.glob(".sitecomb/sitecomb-quarantine/*"))


def test_error_pages_that_were_held_at_a_kill_replace_nothing(site, sitecomb, old):
    site.page("/", *PAGES)
    for page in PAGES:
        site.html(page, article(page, "Open on Monday."))
    line = ["get", site.url(), "--rate", 0, "--connections", 1, "--max-pages", 99]
    old(*line)
    before = old.saved()
    for page in PAGES:
        site.html(page, "<title>Sorry</title><p>Could not connect to the database")
    old.kill_while_holding(line, site)

    assert (sitecomb(*line).code, sitecomb.saved()) == (3, before)


@pytest.mark.parametrize("state_kind", ["sqlite", "postgresql"])
def test_a_pass_that_was_set_aside_is_taken_up(site, other_site, sitecomb, old):
    chain(site, "Open on Monday.")
    other_site.file("/other.zip")
    old.get(site.url(), "--convert-links", "--max-pages", 3)
    assert old.get(other_site.url("/other.zip")).code == 0
    assert old.count_rows("parked")
    saved = {url.removeprefix(site.origin) for url in old.manifest()}
    site.log.clear()

    run = sitecomb.get(site.url(), "--convert-links")

    assert (run.code, "resuming" in run.err) == (0, True)
    assert site.requested == [page for page in PAGES if page not in saved] != []
    assert set(sitecomb.manifest()) == {other_site.url("/other.zip"), *map(site.url, ["/", *PAGES])}
    assert_manifest_is_true(sitecomb)
    # The last page that was saved before the upgrade now leads to one that was saved after it.
    assert b'href="p2.html"' in sitecomb.content(site.url(PAGES[1]))


@pytest.mark.parametrize(
    ("state_kind", "command"),
    [*product(["sqlite"], ["get", "archive", "text"]), ("postgresql", "get")],
)
def test_the_history_spans_the_upgrade(site, sitecomb, old, command):
    names = ("steady", "early", "late", "again", "reverted", "after", "static", "removed")
    days = {f"/{name}": "Monday" for name in names}

    def answer(handler):
        """Every page but one has a new hidden token in each answer."""
        path = handler.path
        if path == "/":
            links = [*days, "/notes.txt"]
            return handler.reply(article(path, "Welcome.", *links, token=secrets.token_hex(16)))
        if not days.get(path):
            return handler.reply("not found", 404)
        if path == "/static":
            page = article(path, f"Open on {days[path]}.").encode()
            return handler.reply_like_a_file_server(page, "text/html")
        return handler.reply(article(path, f"Open on {days[path]}.", token=secrets.token_hex(16)))

    def crawl(version, edited):
        days.update(edited)
        run = version(command, site.url(), "--rate", 0, "--output", "downloads")
        assert run.code == 0, run.err

    site.fallback = answer
    site.file("/notes.txt", "The first notes.", "text/plain")
    since = ("--since", "2000-01-01")
    crawl(old, {"/added": None})
    crawl(old, {"/early": "Tuesday", "/again": "Tuesday", "/added": "Monday"})
    site.file("/notes.txt", "The second notes.", "text/plain")
    crawl(old, {"/late": "Tuesday", "/reverted": "Tuesday", "/removed": None})
    history = rows_of(changes(old, *since))
    assert history.keys() >= {"/early", "/late", "/again", "/reverted", "/added", "/removed"}
    assert edited_lines(history["/early"]) == ["-Open on Monday.", "+Open on Tuesday."]

    # Reading migrates nothing, so the released version can still read the state afterwards.
    assert rows_of(changes(sitecomb, *since)) == history
    assert rows_of(changes(sitecomb)) == rows_of(changes(old))

    crawl(
        sitecomb,
        {"/again": "Friday", "/reverted": "Monday"}
        | dict.fromkeys(["/after", "/static"], "Friday"),
    )

    since_monday = ["-Open on Monday.", "+Open on Friday."]
    assert {path: edited_lines(row) for path, row in rows_of(changes(sitecomb)).items()} == {
        "/again": ["-Open on Tuesday.", "+Open on Friday."],
        "/reverted": ["-Open on Tuesday.", "+Open on Monday."],
        "/after": since_monday,
        "/static": since_monday,
    }
    whole = rows_of(changes(sitecomb, *since))
    for path in ("/again", "/after", "/static"):
        assert edited_lines(whole.pop(path)) == since_monday
    assert whole == {
        path: row for path, row in history.items() if path not in ("/again", "/reverted")
    }


@pytest.mark.parametrize(
    ("state_kind", "is_set_aside"), [("sqlite", False), ("sqlite", True), ("postgresql", False)]
)
def test_queued_guesses_samples_and_sitemaps_keep_their_meaning(
    site, other_site, sitecomb, old, is_set_aside
):
    site.html("/", '<img data-whole="/guess.png"><a href="/wiki/Node.js">a</a>')
    site.robots(f"Sitemap: {site.url('/index.xml')}")
    entry = (
        '<{0} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"><{1}><loc>{2}</loc></{1}></{0}>'
    )
    site.file("/index.xml", entry.format("sitemapindex", "sitemap", site.url("/map.xml")))
    site.file("/map.xml", entry.format("urlset", "url", site.url("/mapped.html")))
    site.page("/wiki/Node.js", "/behind.html").page("/behind.html").page("/mapped.html")
    line = [site.url(), "--sitemaps", "--type", "html,png", "--connections", 1]
    old.get(*line, "--max-pages", 1)
    assert not {"/guess.png", "/wiki/Node.js", "/map.xml"} & set(site.requested)
    if is_set_aside:
        old.get(other_site.file("/other.zip").url("/other.zip"))

    run = sitecomb.get(*line)

    assert (run.code, "resuming" in run.err) == (0, True)
    assert "/guess.png" in site.requested
    assert "guess.png" not in run.err
    assert {site.url("/behind.html"), site.url("/mapped.html")} <= sitecomb.manifest().keys()


def test_a_download_that_waited_for_its_checksum_is_not_fetched_again(site, sitecomb, old):
    def publish(body):
        sums = f"{hashlib.sha256(body).hexdigest()}  a.bin\n"
        site.listing("/", "a.bin", "SHA256SUMS").file("/SHA256SUMS", sums)
        site.file("/a.bin", body)

    publish(bytes(2_000))
    old.get(site.url())
    publish(newer := bytes(range(256)) * 8)
    with_a_budget = site.url(), "--connections", 1, "--max-pages"
    old.get(*with_a_budget, 2)
    assert list(sitecomb.downloads.glob(".sitecomb/sitecomb-unchecked/*"))
    site.log.clear()

    assert sitecomb.get(*with_a_budget, 9).code == 0

    assert (sitecomb.content(site.url("/a.bin")), site.requests_for("/a.bin")) == (newer, [])
