import json

import pytest


def why(sitecomb, url, folder="downloads", code=0):
    run = sitecomb("why", folder, url)
    assert run.code == code, run.err
    return [" ".join(line.split()) for line in run.lines]


def test_the_chain_names_each_kind_of_step(site, sitecomb):
    site.page("/", "/old").redirect("/old", "/pub/").listing("/pub/", "a.html")
    site.html("/pub/a.html", '<img src="/logo.png">').file("/logo.png", b"12345", "image/png")
    sitecomb.get(site.url())

    lines = why(sitecomb, site.url("/logo.png"))

    assert lines[-5:] == [
        f"seed {site.url()}",
        f"links to {site.url('/old')}",
        f"redirects to {site.url('/pub/')}",
        f"lists {site.url('/pub/a.html')}",
        f"embeds {site.url('/logo.png')}",
    ]
    assert {"Outcome done: OK", "Content image/png, 5 B"} <= set(lines)
    (saved,) = (line.removeprefix("Saved ") for line in lines if line.startswith("Saved"))
    assert (sitecomb.folder / saved).read_bytes() == b"12345"


def test_a_url_is_found_however_it_is_typed(site, sitecomb):
    site.page("/", "/caf%c3%a9 1.html").page("/caf%c3%a9%201.html")
    sitecomb.get(site.url())

    for typed in (
        f"{site.authority}/café 1.html#menu",
        f"https://{site.authority}/caf%C3%A9%201.html;jsessionid=AB12?",
        f"http://me:secret@{site.authority}/café 1.html?PHPSESSID=7",
        "/café 1.html",
    ):
        assert why(sitecomb, typed)[0] == site.url("/caf%c3%a9%201.html")


@pytest.mark.parametrize(
    ("options", "rule"),
    [
        (["--skip", "zip$", "--skip", "draft"], "--skip draft"),
        (["--depth", 0], "--depth 0"),
        (["--type", "html,csv"], "--type html,csv"),
        (["--max-bytes", "1kB"], "--max-bytes 1.0kB"),
    ],
)
def test_the_rule_that_decided_is_named(site, sitecomb, options, rule):
    site.page("/", "/draft.pdf").file("/draft.pdf", "x" * 2000)
    sitecomb.get(site.url(), *options)

    assert f"Rule {rule}" in why(sitecomb, "/draft.pdf")


def test_a_redirect_is_followed_to_its_end(site, sitecomb):
    site.page("/", "/a").redirect("/a", "/b").redirect("/b", "/c")
    sitecomb.get(site.url())

    assert f"Ends at {site.url('/c')} (failed: not found (HTTP 404))" in why(sitecomb, "/a")


def test_a_redirect_loop_has_a_chain_too(site, sitecomb):
    site.page("/", "/a").redirect("/a", "/b").redirect("/b", "/a")
    sitecomb.get(site.url())

    assert f"seed {site.url()}" in why(sitecomb, "/b")


def test_a_long_chain_loses_its_middle(site, sitecomb):
    for number in range(40):
        site.page(f"/p{number}.html", f"/p{number + 1}.html")
    sitecomb.get(site.url("/p0.html"))

    assert "... 11 more steps" in why(sitecomb, "/p40.html")


def test_a_deleted_file_is_not_said_to_be_there(site, sitecomb):
    site.page("/", "/a.txt").file("/a.txt")
    sitecomb.get(site.url())
    (sitecomb.downloads / site.folder / "a.txt").unlink()

    assert any(line.endswith("a.txt (not there now)") for line in why(sitecomb, "/a.txt"))


def test_an_archived_page_names_its_files(site, sitecomb):
    site.html("/", "<p>Some words")
    sitecomb("archive", site.url(), "--rate", 0)

    facts = dict(line.split(" ", 1) for line in why(sitecomb, "/", "archive") if " " in line)

    assert [sitecomb.folder / facts["WARC"]] == list(sitecomb.folder.glob("archive/*.warc.gz"))
    assert [sitecomb.folder / facts["WET"]] == list(sitecomb.folder.glob("archive/*.wet.gz"))


def test_a_url_never_met_gets_the_nearest_and_what_hid_it(site, sitecomb):
    site.page("/", "/reports/2019.pdf", "/staff/", "/contact").file("/reports/2019.pdf")
    site.robots("User-agent: *\nDisallow: /staff/")
    sitecomb.get(site.url())

    assert why(sitecomb, "/reprots/2019.pdf", code=1)[-2:] == [
        "The nearest URLs that it knows:",
        f"done {site.url('/reports/2019.pdf')}",
    ]
    hint = f"The folder above it, {site.url('/staff/')}, is skipped: disallowed by robots.txt."
    assert hint in why(sitecomb, "/staff/2020/rota.html", code=1)


def test_what_is_no_url_is_a_usage_error(site, sitecomb):
    site.page("/")
    sitecomb.get(site.url())

    for typed in ("", "gopher://example.org/", "http://[", "/\udcff"):
        assert why(sitecomb, typed, code=2) == []


@pytest.mark.parametrize(
    ("status", "outcome"),
    [
        (200, "read and obeyed"),
        (404, "none (HTTP 404), so everything is allowed"),
        (500, "failed: HTTP 500"),
    ],
)
@pytest.mark.parametrize("state_kind", ["sqlite", "postgresql"])
def test_what_came_of_robots_txt_is_known(site, sitecomb, status, outcome):
    site.page("/").status("/robots.txt", status)
    sitecomb.get(site.url(), "--retries", 0)

    lines = why(sitecomb, "/robots.txt", sitecomb.state or "downloads")

    assert lines == [site.url("/robots.txt"), f"Outcome {outcome}"]


def test_json_has_the_same_fields_and_exit_codes_for_any_url(site, sitecomb):
    site.page("/", "/a.bin").file("/a.bin", b"12345")
    sitecomb.get(site.url())

    runs = [sitecomb("why", "downloads", path, "--format", "json") for path in ("/a.bin", "/b.bin")]

    seen, unseen = (json.loads(run.out) for run in runs)
    assert ([run.code for run in runs], list(seen)) == ([0, 1], list(unseen))
    assert (seen["status"]["reason"], seen["size"], unseen["status"]) == ("result", 5, None)
    assert (sitecomb.folder / seen["path"]).read_bytes() == b"12345"
    assert seen["chain"][-1] == {"how": "links to", "url": site.url("/a.bin")}
    assert site.url("/a.bin") in [near["url"] for near in unseen["nearest"]]
