"""A later run never makes things worse: error pages that come with status 200."""

import itertools
import json
import random
from html import escape

import pytest

from tests.support import archives, documents
from tests.support.jobs import write_job
from tests.support.kills import kill_at_request
from tests.support.newspaper import words
from tests.support.transfers import assert_manifest_is_true, noise

WORDS = ["tide", "river", "station", "gauge", "flood", "level", "report", "basin", "delta", "storm"]
PATHS = [f"/p{n}.html" for n in range(8)]
_numbers = itertools.count(1)


def themed(title, content):
    menu = "".join(f'<li><a href="{path}">Go to page {n}</a>' for n, path in enumerate(PATHS[:3]))
    return f"<title>{title}</title><ul>{menu}</ul><main>{content}</main><footer>The harbour office"


def prose(path, edition=0):
    return " ".join(random.Random(f"{path}{edition}").choices(WORDS, k=5)) + f" about{path[2]}"


def build(site, edition=0):
    site.html("/", "<title>Home</title>" + "".join(f'<a href="{p}">on</a>' for p in PATHS))
    for path in PATHS:
        site.html(path, themed(f"Article {path[2]}", f"<p>needle {prose(path, edition)}"))
    return site


ERROR_PAGES = {
    "plain": lambda path: "<h1>Back soon</h1>",
    "empty": lambda path: "",
    "numbered": lambda path: f"<title>Oops</title><p>We are down. Ref {next(_numbers)} at 03:14:15",
    "echoing": lambda path: f"<title>Sorry</title><p>{escape(path)} is not available just now",
    "themed": lambda path: themed("Maintenance", f"Back soon. Request a7f{next(_numbers):06}c"),
    "login": lambda path: themed(
        "Log in", f'<form action="/in?next={path}"><input type=password name=p></form>'
    ),
    "fastly": lambda path: (
        '<title>Client Challenge</title><script src="/_fs-ch-1T1w/a.js"></script>'
    ),
    "imperva": lambda path: (
        f'<html><head><script src="/_Incapsula_Resource?SWJIYLWA={next(_numbers)}"></script>'
    ),
    "anubis": lambda path: (
        "<title>Making sure you&#39;re not a bot!</title>"
        f'<script id="anubis_challenge" type="application/json">"{next(_numbers)}"</script>'
    ),
}


def fail_with(site, page, paths=None, **details):
    def gate(handler):
        is_hit = handler.path != "/robots.txt" if paths is None else handler.path in paths
        return is_hit and handler.reply(page(handler.path), **details)

    site.gate = gate


@pytest.fixture
def before(site, sitecomb):
    """The files of a finished crawl."""
    assert sitecomb.get(build(site).url()).code == 0
    site.log.clear()
    return sitecomb.saved()


@pytest.mark.parametrize("kind", ERROR_PAGES)
def test_an_error_page_replaces_no_saved_page(site, sitecomb, before, kind):
    for paths in (None, PATHS, PATHS[3:8:2]):
        fail_with(site, ERROR_PAGES[kind], paths)

        run = sitecomb.get(site.url())

        assert run.code == 3, (paths, run.err)
        assert sitecomb.saved() == before, paths
    assert_manifest_is_true(sitecomb)


def test_a_site_of_error_pages_is_incomplete_and_then_recovers(site, sitecomb, before):
    fail_with(site, ERROR_PAGES["plain"])
    run = sitecomb.get(site.url())
    assert (run.code, "answered with an error page" in run.err) == (3, True)

    site.gate = None
    run = sitecomb.get(site.url())

    assert (run.code, "9 unchanged" in run.err, sitecomb.saved()) == (0, True, before)


@pytest.mark.parametrize("answers", [1, 99], ids=["once", "from then on"])
def test_an_error_page_on_the_last_request_is_found_out(site, sitecomb, before, answers):
    left = itertools.count(answers, -1)
    site.gate = lambda handler: (
        PATHS[-1] in site.requested and next(left) > 0 and handler.reply("<h1>Back soon")
    )

    run = sitecomb.get(site.url(), "--connections", 1)

    assert (run.code, sitecomb.saved()) == (0 if answers == 1 else 3, before)


def test_the_only_page_of_a_crawl_is_kept_too(site, sitecomb):
    url = site.html("/a.html", "<title>Tides</title><p>High at noon").url("/a.html")
    sitecomb.get(url)
    site.gate = lambda handler: handler.reply("<h1>Back soon")

    assert sitecomb.get(url).code == 3
    assert b"High at noon" in sitecomb.content(url)


@pytest.mark.parametrize("status", [302, 403])
def test_a_status_given_for_every_page_is_incomplete(site, sitecomb, before, status):
    site.html("/down.html", "Back soon")
    site.gate = lambda handler: (
        handler.path not in ("/robots.txt", "/down.html")
        and len(site.requested) > 1
        and handler.reply("", status, headers={"Location": "/down.html"})
    )

    assert sitecomb.get(site.url()).code == 3
    assert sitecomb.saved() == before


def test_two_pages_may_be_closed_to_visitors(site, sitecomb, before):
    site.status(PATHS[4], 403).status(PATHS[5], 403)

    assert [sitecomb.get(site.url()).code for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("stop", ["kill", "--max-pages"])
def test_a_run_that_is_stopped_has_published_no_error_page(site, sitecomb, before, stop):
    fail_with(site, ERROR_PAGES["themed"], PATHS)
    command = ["get", site.url(), "--rate", 0, "--connections", 1]
    if stop == "kill":
        assert kill_at_request(sitecomb, command, [site], 6, linger=0.5)
    else:
        sitecomb(*command, stop, 2)
    assert sitecomb.saved() == before

    site.gate = None

    assert (sitecomb(*command).code, sitecomb.saved()) == (0, before)


def test_a_first_pass_that_is_resumed_in_an_outage_saves_no_error_page(site, sitecomb):
    sitecomb.get(build(site).url(), "--max-pages", 4)
    before = sitecomb.saved()
    fail_with(site, ERROR_PAGES["numbered"])

    assert (sitecomb.get(site.url()).code, sitecomb.saved()) == (3, before)


def test_a_first_run_reports_the_error_pages_that_end_it(site, sitecomb):
    build(site).gate = lambda handler: len(site.requested) > 4 and handler.reply("Back soon")

    assert sitecomb.get(site.url(), "--connections", 1).code == 3


EDITS = {
    "words": lambda path: themed(f"Article {path[2]}", prose(path, 1)),
    "titles": lambda path: f"<title>Second edition, {path[2]}</title><p>All new: {words(path, 9)}",
    "figures": lambda path: themed(f"Article {path[2]}", f"<p>needle {prose(path)} 17"),
}


@pytest.mark.parametrize("kind", EDITS)
def test_real_edits_arrive(site, sitecomb, before, kind):
    for path in PATHS:
        site.html(path, EDITS[kind](path))

    run = sitecomb.get(site.url())

    assert run.code == 0, run.err
    for path in PATHS:
        assert sitecomb.content(site.url(path)) == EDITS[kind](path).encode()
    assert not (sitecomb.downloads / ".sitecomb/sitecomb-quarantine").exists()


def test_an_ordinary_edit_costs_no_further_request(site, sitecomb, before):
    site.html(PATHS[2], EDITS["figures"](PATHS[2]))

    assert sitecomb.get(site.url()).code == 0
    assert sorted(site.requested) == ["/", *PATHS]


def test_two_names_of_one_page_may_change_together(site, sitecomb):
    def edition(title):
        for path in ("/a", "/a?print", "/b/a"):
            site.route(
                path, lambda h: h.reply(f"<title>{title}</title>{title} x{next(_numbers):08}")
            )

    site.page("/", "/a", "/a?print", "/b/a")
    edition("Spring tides")
    sitecomb.get(site.url())
    edition("Autumn storms")

    assert sitecomb.get(site.url()).code == 0
    assert b"Autumn" in sitecomb.content(site.url("/b/a"))


def test_pages_that_truly_became_one_can_be_trusted(site, sitecomb, before):
    fail_with(site, lambda path: "Withdrawn", PATHS[:2])
    assert sitecomb.get(site.url()).code == 3

    assert sitecomb.get(site.url(), "--trust-changes").code == 0
    assert sitecomb.content(site.url(PATHS[0])) == b"Withdrawn"
    assert sitecomb.get(site.url()).code == 0


def test_an_edit_that_waits_outlasts_a_kill(site, sitecomb, before):
    build(site, edition=1)
    command = ["get", site.url(), "--rate", 0, "--connections", 1]
    command += ["--max-pages", 99]
    assert kill_at_request(sitecomb, command, [site], 8, linger=0.5)
    held = sorted((sitecomb.downloads / ".sitecomb/sitecomb-quarantine").iterdir())
    held[0].write_bytes(b"spoiled by a power cut")

    assert sitecomb(*command).code == 0

    for path in PATHS:
        assert prose(path, 1).encode() in sitecomb.content(site.url(path))
    assert max(len(site.requests_for(path)) for path in PATHS) <= 3


def test_a_login_form_at_one_pages_own_address_is_an_ended_login(site, sitecomb):
    login = ("--header", "Cookie: id=12345678")
    sitecomb.get(build(site).url(), *login)
    before = sitecomb.saved()
    site.html(PATHS[5], themed("Article 5", "Members only <input type=password>"))

    run = sitecomb.get(site.url(), *login)

    assert (run.code, "renew the login" in run.err, sitecomb.saved()) == (3, True, before)


def test_a_seed_that_leads_to_a_login_form_needs_a_login(site, sitecomb):
    site.redirect("/", "/accounts/login/?next=/").file("/style.css", "", "text/css")
    site.html(
        "/accounts/login/?next=/", "<link rel=stylesheet href=/style.css><input type=password>"
    )

    run = sitecomb.get(site.url())

    assert (run.code, "needs a login" in run.err, sitecomb.saved()) == (4, True, {})


FILES = {
    "a.pdf": documents.pdf("tides"),
    "b.zip": noise(5_000),
    "c.png": noise(900),
    "d.csv": b"1,2",
}


@pytest.mark.parametrize("type", ["text/html", "text/plain", "application/octet-stream"])
def test_an_error_page_replaces_no_saved_file(site, sitecomb, type):
    site.listing("/", *FILES)
    for name, body in FILES.items():
        site.file(f"/{name}", body)
    sitecomb.get(site.url())
    hit = [f"/{name}" for name in FILES if type == "text/html" or name != "d.csv"]
    fail_with(site, lambda path: "Back soon", hit, type=type)

    run = sitecomb.get(site.url())

    assert (run.code, sitecomb.saved(site.folder)) == (3, FILES)
    assert [path for path in hit if site.url(path) not in run.err] == []


@pytest.mark.parametrize("type", ["text/html", "application/pdf"])
def test_html_is_never_saved_as_a_file_of_another_type(site, sitecomb, type):
    site.listing("/", "a.pdf", "b.zip", "c.png", "real.pdf")
    site.fallback = lambda handler: handler.reply("<html><h1>Back soon", type=type)
    site.file("/real.pdf", FILES["a.pdf"], "text/html").robots("")

    assert sitecomb.get(site.url()).code == 3
    assert list(sitecomb.saved(site.folder).values()) == [FILES["a.pdf"]]


def test_a_page_about_a_file_is_a_page(site, sitecomb):
    site.page("/", "/wiki/File:Old_logo.png").file("/images/Old_logo.png", noise(90), "image/png")
    site.html(
        "/wiki/File:Old_logo.png", "<title>File:Old logo.png</title><img src=/images/Old_logo.png>"
    )

    assert sitecomb.get(site.url()).code == 0
    assert sitecomb.content(site.url("/images/Old_logo.png")) == noise(90)


def test_no_result_of_a_job_takes_in_an_error_page(site, sitecomb):
    job = write_job(sitecomb, [build(site).url()])
    assert sitecomb("run", job).code == 0
    crawl = sitecomb.folder / "crawl"
    names = ("urls.txt", "grep.json", "map.jsonl")
    before = [(crawl / name).read_text() for name in names]
    fail_with(site, ERROR_PAGES["numbered"], PATHS[2:])

    assert sitecomb("run", job).code == 3

    assert [(crawl / name).read_text() for name in names] == before
    assert json.loads((crawl / "grep.json.partial").read_text())
    records = archives.records(sitecomb, "response", "conversion")
    assert [record for record in records if b"We are down" in record.payload] == []


def test_a_list_with_no_state_is_not_replaced_by_an_error_page(site, sitecomb):
    sitecomb.list(build(site).url(), "-o", "urls.txt")
    before = (sitecomb.folder / "urls.txt").read_text()
    fail_with(site, ERROR_PAGES["plain"])

    assert sitecomb.list(site.url(), "-o", "urls.txt").code == 3
    assert (sitecomb.folder / "urls.txt").read_text() == before
