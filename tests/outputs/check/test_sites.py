import json
import signal
from collections import Counter

import pytest

import sitecomb as api
from tests.support import cluster, needs
from tests.support.pauses import IMPATIENT
from tests.support.planted import PNG, plant
from tests.support.waiting import wait_until

both_states = pytest.mark.parametrize("state_kind", ["sqlite", "postgresql"])


def reasons(run):
    return {row["url"]: row["reason"] for row in run.rows}


@both_states
def test_each_planted_fault_is_found_on_its_line_and_nothing_else(check, site, other_site):
    faults = plant(site, other_site)

    run = check(site.url(), code=1, program=IMPATIENT)

    found = {(row["page"], row["line"]): row["reason"] for row in run.rows}
    assert len(found) == len(run.rows)
    assert {place: why[: len(faults.get(place, why))] for place, why in found.items()} == faults
    assert f"{len(faults)} broken, 4 not checked" in run.err
    assert "failed:" not in run.err
    assert "incomplete" not in run.err
    assert not {"/never-asked.html", "/members/"} & set(site.requested)
    assert not any("cdn-cgi" in path for path in site.requested)
    assert Counter(other_site.requested)["/page"] == 1
    assert "/never-asked" not in other_site.requested


def test_map_and_report_give_the_same_verdicts(check, sitecomb, site, other_site):
    plant(site, other_site)
    found = check(site.url(), "--state", "state", code=1, program=IMPATIENT).rows

    options = ["--rate", 0, "--retries", 1, "--external", "files", "--format", "jsonl"]
    entries = sitecomb("map", site.url(), "--check", *options, program=IMPATIENT).rows
    report = api.report(sitecomb.folder / "state")

    mapped = {each["url"] for entry in entries for each in entry.get("broken", ())}
    assert mapped == {row["url"] for row in found}
    assert report.broken_count == len(found)
    assert {link.via or link.target.url for link in report.broken} >= mapped - {site.url("/loop")}
    assert report.blocked.total == 3


def test_a_site_that_says_nofollow_has_its_links_checked(check, site):
    site.page("/", "/a", "/gone", headers={"X-Robots-Tag": "nofollow"}).page("/a", "/b")

    assert reasons(check(site.url(), code=1)) == {site.url("/gone"): "HTTP 404"}
    assert "/b" not in site.requested


def test_what_could_not_be_checked_fails_only_when_strict(check, site):
    site.robots("User-agent: *\nDisallow: /closed")
    site.page("/", "/closed", "/403", "/429").status("/403", 403).status("/429", 429)

    run = check(site.url(), code=0, program=IMPATIENT)
    strict = check(site.url(), "--strict", code=1, program=IMPATIENT)

    assert run.rows == []
    assert "0 broken, 3 not checked" in run.err
    assert {row["verdict"] for row in strict.rows} == {"unchecked"}
    assert list(reasons(strict).values()) == ["disallowed by robots.txt", "HTTP 403", "HTTP 429"]


def test_permanent_redirects_are_listed_on_request_and_do_not_fail(check, site):
    site.page("/", "/old", "/brief").page("/new").page("/today")
    site.redirect("/old", "/older", 301).redirect("/older", "/new", 308)
    site.redirect("/brief", "/today")

    assert check(site.url(), code=0).rows == []
    assert reasons(check(site.url(), "--redirects", code=0)) == {
        site.url("/old"): f"moved permanently to {site.url('/new')}"
    }


def test_what_only_looks_like_a_fault_is_none(check, site):
    site.html(
        "/",
        """<a href="/old#gone"></a><a href="/wiki/File:Map.png"></a><a href="/tool.zip"></a>
        <script src="/made.php"></script><img src="/pixel"><iframe src="/a"></iframe>
        <form action="/nowhere"></form><svg><use href="#icon"/></svg><a href="/a#tab=2"></a>""",
    )
    site.redirect("/old", "/a#new").html("/a", "<p id=new>")
    site.html("/wiki/File:Map.png", "<title>File:Map.png</title><a href=/a></a>")
    site.redirect("/tool.zip", "/get/tool.zip/start").html("/get/tool.zip/start", "<p>Soon")
    site.html("/made.php", "var made = 1").html("/pixel", PNG)

    assert check(site.url(), "--strict", code=0).rows == []


def test_a_page_that_is_labelled_as_a_picture_is_broken(check, site):
    site.html("/", "<img src=a.png>").file("/a.png", "<!doctype html><p>Sorry", "image/png")

    assert list(reasons(check(site.url(), code=1))) == [site.url("/a.png")]


def test_anchors_are_read_beyond_the_scope_and_the_depth(check, site):
    site.page("/docs/", "/about#team", "/about#staff", "a#x", "a#y")
    site.html("/about", "<p id=team><a href=/gone></a>").html("/docs/a", "<p id=x><a href=gone>")

    run = check(site.url("/docs/"), "--depth", 0, code=1)

    assert list(reasons(run)) == [site.url("/about#staff"), site.url("/docs/a#y")]
    assert sorted(site.requested) == ["/about", "/docs/", "/docs/a"]


def test_anchors_count_as_scripts_leave_them_with_render(check, site):
    needs.program("chromium")
    site.page("/", "/app#made", "/app#absent")
    site.html(
        "/app",
        """<div id=root></div>
        <script>root.innerHTML = '<h1 id=made>Hi</h1><a href="/gone">x</a>'</script>""",
    )

    plain = check(site.url(), code=0)
    run = check(site.url(), "--render", code=1)

    assert "2 not checked" in plain.err
    assert [(row["url"], row["line"]) for row in run.rows] == [
        (site.url("/app#absent"), 1),
        (site.url("/gone"), None),
    ]


def test_a_sitemaps_dead_entry_is_broken(check, site):
    entries = "".join(f"<url><loc>{site.url(path)}</loc></url>" for path in ("/", "/gone"))
    site.page("/").file("/sitemap.xml", f"<urlset>{entries}</urlset>", "application/xml")

    (row,) = check(site.url(), "--sitemaps", code=1).rows

    assert (row["page"], row["url"]) == (site.url("/sitemap.xml"), site.url("/gone"))


def test_stylesheets_that_import_without_end_are_cut(check, site):
    site.html("/", "<link rel=stylesheet href=0.css>")
    site.fallback = lambda h: h.reply(f'@import "{len(site.log)}.css";', type="text/css")

    assert "0 broken, 1 not checked" in check(site.url(), code=0).err
    assert 3 < len(site.requested) < 20


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_skip_file_is_the_ignore_list(check, sitecomb, site, encoding):
    site.page("/", "/a?x=(1", "/old/b", "#draft", "htp://x", "/gone")
    lines = ["# Known", "", f" {site.url('/a?x=(1')} ", "/old/", ".#draft$", "^htp:"]
    (sitecomb.folder / "ignored").write_bytes("\r\n".join(lines).encode(encoding))

    run = check(site.url(), "--skip-file", "ignored", code=1)

    assert list(reasons(run)) == [site.url("/gone")]
    assert site.requested == ["/", "/gone"]


def test_a_refresh_finds_the_same_in_unchanged_pages_and_sees_a_fix(check, site):
    site.html("/", "<a href=/a#x></a>\n<a href=/gone></a>\n<a href=/a#y></a>").html(
        "/a", "<p id=x>"
    )
    first = check(site.url(), "--state", "state", code=1).rows
    site.log.clear()

    assert check(site.url(), "--state", "state", code=1).rows == first
    assert [site.requests_for(path)[0].status for path in ("/", "/a")] == [304, 304]
    site.html("/a", "<p id=x><p id=y>").page("/gone")
    check(site.url(), "--state", "state", code=0)


def test_pages_that_another_command_stored_are_read_again(check, sitecomb, site):
    site.page("/", "/a#x").page("/a")
    sitecomb("map", site.url(), "--rate", 0, "--state", "state")

    assert list(reasons(check(site.url(), "--state", "state", code=1))) == [site.url("/a#x")]


@both_states
def test_it_resumes_after_a_kill(check, sitecomb, site):
    site.page("/", "/a", "/gone").page("/a", "/stuck#x").route("/stuck", lambda h: h.stall())
    state = [] if sitecomb.state else ["--state", "state"]
    process = sitecomb.start("check", site.url(), "--rate", 0, *state)
    wait_until(lambda: "/stuck" in site.requested)
    process.kill()
    process.wait()
    if sitecomb.state:
        cluster.shorten_leases(sitecomb.state)
    site.page("/stuck")

    run = check(site.url(), *state, code=1)

    assert list(reasons(run)) == [site.url("/gone"), site.url("/stuck#x")]
    assert len(site.requests_for("/")) == 1


def test_two_workers_share_a_check_and_one_writes_the_report(sitecomb, site, other_site, database):
    site.page("/", "/slow", other_site.url("/gone")).page("/slow", "/#x", delay=2)
    options = ["--rate", 0, "--state", database, "-o", "links.jsonl"]

    workers = [sitecomb.start("check", site.url(), *options) for _ in range(2)]

    assert [worker.wait() for worker in workers] == [1, 1]
    rows = map(json.loads, (sitecomb.folder / "links.jsonl").read_text().splitlines())
    assert [row["url"] for row in rows] == [other_site.url("/gone"), site.url("/#x")]


def test_an_interrupted_run_says_what_it_has_and_keeps_the_earlier_report(sitecomb, site):
    site.page("/", "htp://x", "/stuck").route("/stuck", lambda handler: handler.stall())
    (sitecomb.folder / "links.json").write_text("[]")
    process = sitecomb.start("check", site.url(), "--rate", 0, "-o", "links.json")
    wait_until(lambda: "/stuck" in site.requested)
    process.send_signal(signal.SIGINT)

    assert "1 broken, 1 not checked" in process.stderr.read()
    assert process.wait() == 130
    assert (sitecomb.folder / "links.json").read_text() == "[]"
    assert len(json.loads((sitecomb.folder / "links.json.partial").read_text())) == 1


def test_a_report_is_replaced_once_its_faults_are_fixed(check, sitecomb, site):
    site.page("/", "/a", "/b", "/c", "/d").status("/c", 403).status("/d", 403)
    check(site.url(), "-o", "links.txt", code=1, format="text")
    site.page("/a").page("/b")

    check(site.url(), "-o", "links.txt", code=0, format="text")

    assert (sitecomb.folder / "links.txt").read_text() == ""


def test_a_site_that_cannot_be_read_is_no_clean_result(check, site):
    site.status("/", 403)

    assert (
        '<error message="no page could be read"/>' in check(site.url(), code=4, format="junit").out
    )


def test_a_job_checks_beside_other_results_and_saves_nothing_more(sitecomb, site, other_site):
    site.html(
        "/",
        f"""<link rel=stylesheet href=s.css><meta property=og:image content=/card.png>
        <a href="{other_site.url("/a.pdf")}"></a><a href=#x></a>""",
    )
    site.file("/s.css", "\np { background: url(gone.png) }", "text/css").file("/card.png", PNG)
    other_site.file("/a.pdf")
    job = f'seeds = ["{site.url()}"]\nrate = 0\n[get]\n[map]\n[check]\nformat = "jsonl"\n'
    (sitecomb.folder / "job.toml").write_text(job)

    for _ in range(2):
        assert sitecomb("run", "job.toml").code == 1
        rows = (sitecomb.folder / "crawl" / "check.jsonl").read_text().splitlines()
        assert [(row["url"], row["line"]) for row in map(json.loads, rows)] == [
            (site.url("/#x"), 2),
            (site.url("/gone.png"), 2),
        ]
    saved = (sitecomb.folder / "crawl" / "files").glob("127*/*")
    assert sorted(path.name for path in saved) == ["index.html", "s.css"]
    assert other_site.requested == ["/a.pdf"]


def test_a_secret_that_the_site_echoes_is_sent_back_and_never_stored(check, sitecomb, site):
    key = "k3y0123456789abcdefghij"
    site.html(
        "/",
        f"""<link rel=canonical href="/c?key={key}"><link rel=stylesheet href=s.css>
        <a href="/a?key={key}#x"></a><a href="htp://{key}"></a><a href="/old"></a>""",
    )
    site.file("/s.css", f"p {{ background: url(i.png?key={key}) }}", "text/css")
    site.page(f"/a?key={key}").redirect("/old", f"/a?key={key}", 301)

    run = check(site.url(), "--header", f"X-Api-Key: {key}", "--state", "s", "--strict", code=1)

    reasons = [row["reason"] for row in run.rows]
    assert reasons == ["HTTP 404", "no such anchor", "mistyped scheme", "HTTP 404"]
    assert len(site.requests_for(f"/a?key={key}")) == 1
    stored = b"".join(file.read_bytes() for file in (sitecomb.folder / "s").glob("state.db*"))
    assert key not in run.out + run.err + stored.decode("latin-1")


def test_python_gets_the_findings(site):
    site.html("/", "<h2 id=install></h2>\n<a href=#instal></a><a href=/down></a>")
    site.status("/down", 500)

    found = api.check(site.url(), rate=0, retries=0)

    assert found == [
        api.Finding(site.url(), 2, site.url("/#instal"), "no such anchor", "broken", "#install"),
        api.Finding(site.url(), 2, site.url("/down"), "HTTP 500", "broken", None),
    ]
    assert found.summary.is_complete
