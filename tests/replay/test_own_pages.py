"""Dates, folders, reasons and the search, as a plain HTTP client gets them."""

import re
import threading
import zipfile
from email.utils import parsedate_to_datetime
from urllib.parse import quote

import pytest

import sitecomb as api
from sitecomb.replay import ports
from sitecomb.replay.pages import parameters, search
from tests.outputs.grep.test_archives import response
from tests.support.serving import ask, visit
from tests.support.versions import now

OPENED = {"Sec_Fetch_Dest": "document"}


def warc(folder, *records):
    (folder / "a.warc").write_bytes(b"".join(records))
    return folder / "a.warc"


@pytest.mark.parametrize("command", ["get", "get --delete", "archive"])
def test_each_date_has_its_own_pages_and_stale_ones_are_marked(site, sitecomb, stack, command):
    crawl = *command.split(), site.url(), "-o", "out", "--rate", 0, "--retries", 0
    links = "/edited", "/gone", "/moved", "/failing.txt"
    site.page("/", *links).html("/edited", "first").html("/gone", "here").html("/moved", "stayed")
    site.html("/failing.txt", "whole")
    sitecomb(*crawl)
    between = now()
    site.page("/", *links, "/new").html("/edited", "second").html("/new", "new")
    site.status("/gone", 404).redirect("/moved", "/new")
    sitecomb(*crawl)
    site.status("/failing.txt", 500)
    sitecomb(*crawl)

    old = stack.enter_context(api.serve(sitecomb.folder / "out", at=between))
    server = stack.enter_context(api.serve(sitecomb.folder / "out"))

    paths = "/edited", "/moved"
    assert [visit(old, path).body for path in (*paths, "/gone")] == [b"first", b"stayed", b"here"]
    assert [visit(server, path).body for path in paths] == [b"second", b"new"]
    assert ask(old, "/new").status == 404
    assert visit(old, f"/_sitecomb/open?at=now&url={site.url('/new')}").body == b"new"
    then, later = (ask(each, "/edited").headers["Memento-Datetime"] for each in (old, server))
    assert parsedate_to_datetime(then).isoformat()[:19] <= between[:19]
    assert parsedate_to_datetime(later).isoformat()[:19] >= between[:19]
    gone = ask(server, "/gone", **OPENED)
    assert gone.status == (404 if "--delete" in command else 200)
    assert b"Gone from the site since 20" in gone.body
    failing = ask(server, "/failing.txt", **OPENED).body
    assert re.search(rb"whole.*The last fetch failed, on 20.*HTTP 500", failing, re.DOTALL)
    marks = [ask(server, path).headers["Sitecomb-Stale"] for path in ("/failing.txt", "/", "/gone")]
    assert (marks[0][:14], marks[1]) == ('failed; date="', None)
    assert "--delete" in command or marks[2].startswith('gone; date="')
    assert not re.search(b"Gone|failed", b"".join(ask(old, p, **OPENED).body for p in links))


def test_the_command_takes_a_date_and_can_leave_the_bar_out(site, sitecomb):
    for words in ("first", "second"):
        sitecomb.get(site.html("/", words).url())

    process = sitecomb.start("serve", "downloads", "--at", "previous", "--no-bar")

    page = ask(process.stdout.readline().strip(), "/", **OPENED)
    assert page.body.endswith(b"</script>first")
    start_page = re.search(r"http://\S+/_sitecomb/", process.stderr.readline())[0]
    assert "What was saved by" in ask(start_page, "/_sitecomb/").text
    assert ask(start_page, "/_sitecomb/?at=soon").status == 400
    for date, said in {"soon": "is not a date", "2001-01-01": "keeps nothing"}.items():
        run = sitecomb("serve", "downloads", "--at", date)
        assert (run.code, "--at: " in run.err, said in run.err) == (2, True, True)


def test_what_was_left_out_has_its_reason_a_command_and_a_way_back(site, sitecomb, serve):
    site.robots("User-agent: *\nDisallow: /docs/private/")
    site.page("/docs/", "private/", "draft", "/shop", "news").html("/docs/news", "page 1")
    sitecomb.get(site.url("/docs/"), "--skip", "draft")
    server = serve("downloads")

    for path, said in {
        "/docs/private/": ["disallowed by robots.txt", "--ignore-robots --output"],
        "/docs/draft": ["Rule: --skip draft", f"sitecomb get {site.url('/docs/draft')}"],
        "/shop": ["outside the scope", "Back to a page that links to it"],
        "/docs/news?page=2": ["No page of the last crawl links", "Saved with another query"],
    }.items():
        page = ask(server, path)
        assert (page.status, [words for words in said if words not in page.text]) == (404, [])
    page = ask(server, "/shop", Referer=server.url + "docs/")
    assert page.link("Back to the page that you came from") == server.url + "docs/"


def test_the_command_that_is_offered_spares_an_unfinished_pass(site, sitecomb, serve):
    sitecomb.get(site.page("/", "/a", "/b").url(), "--max-pages", 1)

    page = ask(serve("downloads"), "/b").text

    assert ("still queued" in page, "--output" in page) == (True, False)


def test_a_folder_has_every_file_with_its_real_name_size_and_date(tmp_path, stack, monkeypatch):
    names = [f"Süd {number:04} <b>&.txt" for number in range(1_105)]
    modified = "Last-Modified: Tue, 04 May 2021 21:37:00 GMT"
    paths = [*map(quote, names), "sub/a.txt", "sub/deep/b.txt"]
    records = (response(f"http://a.test/pub/{path}", b"x" * 1_500, modified) for path in paths)
    server = stack.enter_context(api.serve(warc(tmp_path, *records)))

    whole = ask(server, "/pub/")
    monkeypatch.setattr(parameters, "_ROWS_AT_ONCE", 1_000)
    first = ask(server, "/pub/")

    assert (whole.status, "sub/ 2 files 3.0 kB" in whole.text) == (200, True)
    assert re.findall(r"(Süd \d+ <b>&.txt) 1.5 kB 2021-05-04 21:37", whole.text) == names
    assert visit(server, whole.link("sub/")).text.count("1.5 kB") == 2
    assert [page.text.count("Süd") for page in (first, visit(server, first.link("2")))] == [
        999,
        106,
    ]


def test_a_refresh_is_served_and_searched_without_a_restart(site, sitecomb, serve):
    sitecomb.get(site.page("/", "/a").html("/a", "<title>Owls</title>The barn owl").url())
    server = serve("downloads")
    found = visit(server, "/_sitecomb/search?q=owls")
    assert (found.link("Owls"), ask(server, "/new").status) == (server.url + "a", 404)
    assert b"<mark>owl</mark>" in found.body
    assert "Nothing was found" in visit(server, "/_sitecomb/search?q=heron").text

    sitecomb.get(site.page("/", "/a", "/new").html("/new", "The grey heron").url())

    assert ask(server, "/new").body == b"The grey heron"
    assert "The grey heron" in visit(server, "/_sitecomb/search?q=heron").text
    assert "Did you mean heron?" in visit(server, "/_sitecomb/search?q=herron").text


def test_a_slow_first_search_shows_its_progress(tmp_path, stack, monkeypatch):
    from sitecomb.ranking.index import SearchIndex

    has_begun, may_end = threading.Event(), threading.Event()

    def update(index, progress):
        progress(3, 7)
        has_begun.set()
        may_end.wait()

    monkeypatch.setattr(SearchIndex, "update", update)
    monkeypatch.setattr(search, "_FIRST_WAIT", 0)
    server = stack.enter_context(api.serve(warc(tmp_path, response("http://a.test/", b"owl"))))
    stack.callback(may_end.set)
    visit(server, "/_sitecomb/search?q=owl")
    has_begun.wait()

    waiting = visit(server, "/_sitecomb/search?q=owl")

    assert (waiting.status, waiting.headers["Refresh"]) == (202, "1")
    assert "3 of 7 documents" in waiting.text


@pytest.mark.parametrize("output", ["texts", "corpus.jsonl"])
def test_saved_text_is_shown_as_pages(site, sitecomb, serve, output):
    site.html("/", "<h1>Front</h1><p>Read &lt;script&gt; on <a href=/a/b?c=1>the tides</a> today.")
    site.html("/a/b?c=1", "<h1>Tides</h1><p>They turn twice a day.")
    assert sitecomb("text", site.url(), "--rate", 0, "-o", output).code == 0
    server = serve(output)

    front = ask(server, "/")

    assert (front.text, b"<script" in front.body) == (
        "Front Read <script> on the tides today.",
        False,
    )
    assert visit(server, front.link("the tides")).text == "Tides They turn twice a day."


def test_a_plain_folder_is_served_without_its_hidden_files_and_links(tmp_path, stack):
    (folder := tmp_path / "notes").mkdir()
    (folder / "a #1?.md").write_text("# Owls\n\nThe barn owl")
    for secret in (folder / ".secret.txt", tmp_path / "outside.txt"):
        secret.write_text("The secret owl")
    (folder / "link.txt").symlink_to(tmp_path / "outside.txt")
    server = stack.enter_context(api.serve(folder))

    found = visit(server, "/_sitecomb/search?q=owl")
    (folder / "later.html").write_text("later")

    assert visit(server, found.link("Owls")).text == "Owls The barn owl"
    assert "secret" not in found.text
    assert ask(server, "/later.html").body == b"later"
    assert [ask(server, path).status for path in ("/.secret.txt", "/link.txt")] == [404, 404]


def test_a_wacz_whose_warc_is_compressed_is_served_with_its_versions(tmp_path, stack):
    days = [("2024-05-01", b"<p>It is 9 m deep"), ("2024-05-02", b"<p>It is 7 m deep")]
    records = [response("http://a.test/", body, date=f"{day}T00:00:00Z") for day, body in days]
    with zipfile.ZipFile(tmp_path / "a.wacz", "w", zipfile.ZIP_DEFLATED) as package:
        package.writestr("archive/a.warc", b"".join(records))

    server = stack.enter_context(api.serve(tmp_path / "a.wacz"))

    versions = visit(server, "/_sitecomb/versions?url=http://a.test/")
    assert ask(server, "/").headers["Memento-Datetime"] == "Thu, 02 May 2024 00:00:00 GMT"
    assert visit(server, versions.link("2024-05-01 00:00:00 UTC")).body == days[0][1]
    assert b"It is <mark>7</mark> m deep" in visit(server, versions.link("Difference")).body


def test_a_difference_outlasts_its_versions(site, sitecomb, serve):
    for depth in (9, 7):
        sitecomb.get(site.html("/", f"It is {depth} m deep").url(), "--keep-versions", 0)
    server = serve("downloads")

    difference = visit(server, visit(server, "/_sitecomb/changes").link("Difference"))

    assert difference.text.endswith("It is 9 m deep It is 7 m deep")


def test_any_number_of_sites_can_be_opened(tmp_path, stack, monkeypatch):
    monkeypatch.setattr(ports, "_MOST_PORTS", 3)
    hosts = [f"http://site{number}.test/" for number in range(8)]
    server = stack.enter_context(
        api.serve(warc(tmp_path, *(response(h, h.encode()) for h in hosts)))
    )

    bodies = [visit(server, f"/_sitecomb/open?url={host}").body.decode() for host in hosts * 2]

    assert (bodies, ask(server, "/").status) == (hosts * 2, 200)
