"""`map --check`."""

import csv
import json

from tests.outputs.test_map import mapped


def broken_site(site, other_site):
    site.html(
        "/docs/",
        f"""<img src=gone.png><img src=/logo><a href="gone#a"></a><a href="gone#b"></a>
        <a href=/about.html></a><a href=/old></a><a href=b.html></a><a href=paper.pdf></a>
        <a href="{other_site.url("/far.html")}"></a>""",
    )
    site.page("/docs/b.html", "gone", "/about.html").page("/about.html", "/team.html")
    site.file("/logo", type="image/png").file("/docs/paper.pdf", delay=0.3)
    site.redirect("/old", "/older").status("/older", 410)


def test_check_asks_once_for_each_target_on_the_host_and_walks_no_further(
    sitecomb, site, other_site
):
    broken_site(site, other_site)

    run = sitecomb("map", site.url("/docs/"), "--check", "--rate", "0")

    assert run.code == 1
    assert {entry["url"]: entry["broken"] for entry in json.loads(run.out)} == {
        site.url("/docs/"): [
            {"url": site.url("/docs/gone.png"), "reason": "HTTP 404"},
            {"url": site.url("/docs/gone"), "reason": "HTTP 404"},
            {"url": site.url("/old"), "reason": "HTTP 410"},
        ],
        site.url("/docs/b.html"): [{"url": site.url("/docs/gone"), "reason": "HTTP 404"}],
    }
    assert sorted(site.requested) == sorted(
        ["/about.html", "/logo", "/old", "/older"]
        + [f"/docs/{name}" for name in ("", "b.html", "gone", "gone.png", "paper.pdf")]
    )
    assert not other_site.log
    assert (
        f"broken: {site.url('/docs/gone')} (HTTP 404), on {site.url('/docs/')} and 1 other"
        in run.err
    )
    assert "2 pages mapped, 3 broken targets" in run.err


def test_check_reaches_other_hosts_with_external_files(sitecomb, site, other_site):
    site.page("/", other_site.url("/ok.html"), other_site.url("/gone.html"))
    other_site.page("/ok.html", "/more.html")

    pages = mapped(sitecomb, site.url(), "--check", "--external", "files", code=1)

    assert pages == {
        site.url(): {
            "assets": [],
            "broken": [{"url": other_site.url("/gone.html"), "reason": "HTTP 404"}],
        }
    }
    assert sorted(other_site.requested) == ["/gone.html", "/ok.html"]


def test_a_sound_site_passes_without_its_large_files_being_read(sitecomb, site):
    def film(handler):
        handler.begin(200, {"Content-Length": 10**10})
        handler.stall(300)

    site.html("/", '<video src="a.mp4"></video><img src="pixel"><a href="ping"></a>')
    site.route("/a.mp4", film)
    for path in ("/pixel", "/ping"):
        site.route(path, lambda handler: handler.begin(204, {}))
    site.gate = lambda handler: handler.command == "HEAD" and handler.reply("", 404)

    pages = mapped(sitecomb, site.url(), "--check", "--timeout", "5m")

    assert pages == {site.url(): {"assets": [site.url("/a.mp4"), site.url("/pixel")]}}


def test_check_obeys_robots_and_skip(sitecomb, site):
    site.robots("User-agent: *\nDisallow: /private")
    site.html("/", '<img src="/private.png"><a href="/logout.zip"></a>')

    mapped(sitecomb, site.url(), "--check", "--skip", "logout")

    assert site.requested == ["/"]


def test_links_at_the_depth_limit_are_checked_and_a_shorter_path_still_counts(sitecomb, site):
    site.page("/", "/slow", "/a").page("/a", "/b").page("/b", "/c")
    site.page("/slow", "/c", delay=0.5).page("/c", "/d", "/gone").page("/d", "/e")

    pages = mapped(sitecomb, site.url(), "--check", "--depth", "2", code=1)

    assert set(pages) == {site.url(path) for path in ("/", "/slow", "/a", "/b", "/c")}
    assert [item["url"] for item in pages[site.url("/c")]["broken"]] == [site.url("/gone")]
    assert "/e" not in site.requested


def test_csv_and_jsonl_say_the_same(sitecomb, site):
    site.html("/", '<img src="a.png"><a href="b"></a>').page("/b")
    arguments = ["map", site.url(), "--rate", "0", "--check", "--links", "--format"]

    rows = list(csv.reader(sitecomb(*arguments, "csv").lines))
    sitecomb(*arguments, "jsonl", "--output", "map.jsonl")

    assert rows == [
        ["url", "kind", "target", "reason"],
        [site.url(), "asset", site.url("/a.png"), ""],
        [site.url(), "link", site.url("/b"), ""],
        [site.url(), "broken", site.url("/a.png"), "HTTP 404"],
        [site.url("/b"), "", "", ""],
    ]
    lines = (sitecomb.folder / "map.jsonl").read_text().splitlines()
    assert [set(json.loads(line)) for line in lines] == [
        {"url", "assets", "links", "broken"},
        {"url", "assets", "links"},
    ]
