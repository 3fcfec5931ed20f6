"""What a page needs is fetched, and what it had to go without is reported."""

import json

import pytest

from sitecomb.features.render import rules
from tests.support import archives, needs
from tests.support.browser import code, fetching, scripted, search
from tests.support.site import Handler


@pytest.fixture
def chromium():
    return needs.program("chromium")


def post(url, body, **options):
    headers = {"Content-Type": "application/json"}
    return [url, {"method": "POST", "headers": headers, "body": json.dumps(body), **options}]


def test_a_framework_on_another_host_runs_and_is_no_result(site, other_site, sitecomb, chromium):
    site.page("/found")
    code(other_site, "/ui.js", "document.write('<a href=/found>a</a><img src=' + own + '>')")
    site.html(
        "/",
        f"<script>own = '{other_site.url('/a.png')}'</script>"
        f"<body><script src={other_site.url('/ui.js')}></script>",
    )

    run = sitecomb.list(site.url(), "--render")

    assert (run.code, sorted(run.lines)) == (0, [site.url(), site.url("/found")])
    assert other_site.requested == ["/ui.js"]


def test_graphql_queries_are_sent_and_archived_and_no_other_post_is(
    site, other_site, sitecomb, chromium, monkeypatch
):
    def answer(handler):
        sent = json.loads(handler.rfile.read(int(handler.headers["Content-Length"])))
        handler.reply(json.dumps(f"{sent['variables']} needle"), type="application/json")

    monkeypatch.setattr(Handler, "do_POST", Handler.do_GET, raising=False)
    reads = [post("/graphql", {"query": "{ title }", "variables": n}) for n in ("één", "two")]
    reports = [post("/count", 1, keepalive=True), post(other_site.url("/count"), 1)]
    script = f"for (const r of {json.dumps(reads)}) fetch(...r).then(r => r.json()).then(show);"
    scripted(site, "/", script + fetching(*reports), "<a href=/writes></a>")
    scripted(site, "/writes", fetching(post("/graphql", {"query": "mutation { drop }"})))
    site.route("/graphql", answer)

    run = archives.archive(sitecomb, site.url(), "--render")

    assert (run.code, run.err.count("not fully rendered: ")) == (3, 1)
    assert f"{site.url('/writes')} ({site.url('/graphql')}: a POST, which could" in run.err
    assert (sorted(site.requested), other_site.log) == (["/", *["/graphql"] * 2, "/writes"], [])
    text = archives.by_path(sitecomb, "conversion")["/"].payload.decode()
    assert {"één needle", "two needle"} <= set(text.splitlines())
    answers = [r.payload for r in archives.records(sitecomb, "response") if r.path == "/graphql"]
    assert sorted(map(json.loads, answers)) == ["two needle", "één needle"]


@pytest.mark.parametrize(
    ("body", "is_query"),
    [
        ({"query": "# the menu\nquery Menu { items }", "operationName": "Menu"}, True),
        ([{"query": "{ a }"}, {"query": "fragment F on T { a } { ...F }"}], True),
        ([{"query": "{ a }"}, {"query": "mutation { b }"}], False),
        ({"query": "query A { a } mutation B { b }", "operationName": "B"}, False),
        ({"extensions": {"persistedQuery": {"sha256Hash": "ab"}}}, False),
        ({"query": "{ a }", "action": "save"}, False),
        ({"query": "DELETE FROM orders"}, False),
        ([], False),
        ("{ a }", False),
    ],
)
def test_only_what_plainly_reads_is_a_query(body, is_query):
    assert rules.is_query(json.dumps(body).encode()) == is_query


def test_a_page_that_lacks_its_content_is_incomplete(site, sitecomb, chromium):
    site.robots("User-agent: *\nDisallow: /closed").status("/members", 403)
    scripted(site, "/robots", "", "<script src=/closed.js></script>")
    scripted(site, "/forbidden", "fetch('/members')")
    scripted(site, "/socket", f"new WebSocket('ws://{site.authority}/live')")
    scripted(site, "/whole", "fetch('/members'); show('Home')", "<a href=#top></a><a href=#/></a>")
    scripted(site, "/moved", "fetch('/members'); location = '/whole'")
    scripted(site, "/skipped", "", "<script src=/unwanted.js></script>")
    seeds = ["/robots", "/forbidden", "/socket", "/whole", "/moved", "/skipped"]

    run = search(sitecomb, "home", *map(site.url, seeds), "--skip", "unwanted")

    said = [line.replace(site.origin, "") for line in run.err.splitlines()]
    assert sorted(line.split(": ", 1)[1] for line in said if line.startswith("not fully")) == [
        "/forbidden (it is empty without /members: HTTP 403)",
        "/robots (it is empty without /closed.js: disallowed by robots.txt)",
        f"/socket (it is empty without ws://{site.authority}/live: streams are not opened)",
    ]
    assert run.code == 3
