import json

import pytest

import sitecomb as api
from tests.support import needs
from tests.support.newspaper import PATHS, Newspaper
from tests.support.planted import PNG

JS = "text/javascript"
NOFOLLOW = {"X-Robots-Tag": "nofollow"}


def verdicts(run):
    return {row["url"]: row["verdict"] for row in run.rows}


@pytest.fixture
def both(build, site):
    """Check these files as a folder and as a site, and return the findings, which must agree."""

    def check(files, **options):
        for name, text in files.items():
            kind = {"html": "text/html", "css": "text/css"}.get(name.rpartition(".")[2], JS)
            site.file("/" + name.removesuffix("index.html"), text, kind)
        found = (
            api.check(build(files), base_url=site.url(), **options),
            api.check(site.url(), rate=0, **options),
        )
        on_disk, live = (
            {
                (each.page.rpartition("/")[2] or "index.html", each.line, each.url, each.verdict)
                for each in findings
            }
            for findings in found
        )
        assert on_disk == live
        return {(page, line, url.removeprefix(site.origin), v) for page, line, url, v in live}

    return check


def test_a_missing_module_or_picture_is_broken_and_a_wrong_guess_is_not(both, site):
    found = both(
        {
            "index.html": """<script type=module src=app.js></script><a href=example.js></a>
                <script type=module>import './data.js'</script><a href=more.html></a>
                <script type=module>import './a.js'; import('./maybe.js')</script>
                <p style='background: image-set("set.png" 1x)' data-bg=/guess.png>
                <iframe srcdoc='<img src=inner.png>'></iframe><form role=search action=/find>
                <input name=q type=search></form><link rel=stylesheet href=s.css>""",
            "more.html": "<script type=module>export * from './passed-on.js'</script>",
            "s.css": '\np { background: image-set("sheet.png" 2x) }',
            "data.js": "",
            "app.js": "// import './old.js'\nimport 'react/a.js'\nimport {b} from './lib/b.mjs'",
            "lib/b.mjs": "import '../app.js'\n\nimport './gone.js'\nimport('./later.js')",
            "example.js": "import './yours.js'",
        },
        strict=True,
    )

    assert found == {
        ("index.html", 3, "/a.js", "broken"),
        ("index.html", 4, "/set.png", "broken"),
        ("index.html", 5, "/inner.png", "broken"),
        ("more.html", 1, "/passed-on.js", "broken"),
        ("s.css", 2, "/sheet.png", "broken"),
        ("b.mjs", 3, "/lib/gone.js", "broken"),
    }
    assert not {"/guess.png", "/maybe.js", "/find", "/lib/later.js"} & set(site.requested)


def test_a_module_that_an_import_map_renames_is_not_broken(both):
    names = {"/a.js": "/a-1f.js", "/b.js": "/a-1f.js", "/lib/": "/v2/"}
    found = both(
        {
            "index.html": f"""<script type=importmap>{json.dumps({"imports": names})}</script>
                <script type=module>import '/a.js'; import './app.js'</script>
                <script src=b.js></script>""",
            "app.js": "import './a.js'\nimport './lib/c.js'",
        },
        strict=True,
    )

    assert found == {
        ("index.html", 3, "/b.js", "broken"),
        ("app.js", 1, "/a.js", "unchecked"),
        ("app.js", 2, "/lib/c.js", "unchecked"),
    }


def test_map_and_a_job_that_saves_scripts_find_a_missing_import_too(sitecomb, site):
    site.html("/", "<script src=a.js></script><img src=a.png data-zoom=guess.png>")
    site.file("/a.js", "\nimport './gone.js'", JS).file("/a.png", PNG)
    job = f'seeds = ["{site.url()}"]\nrate = 0\n[get]\n[check]\n'
    (sitecomb.folder / "job.toml").write_text(job)

    (entry,) = api.map_site(site.url(), check=True, rate=0)

    assert list(entry.broken) == [site.url("/gone.js")]
    for _ in range(2):
        assert sitecomb("run", "job.toml").code == 1
        report = (sitecomb.folder / "crawl" / "check.txt").read_text()
        assert report == f"{site.url('/a.js')}:2: {site.url('/gone.js')}: HTTP 404\n"


def test_scripts_make_a_folders_anchors_and_links_with_render(both):
    needs.program("chromium")
    found = both(
        {
            "index.html": "<a href=app.html#made></a><a href=app.html#absent></a>",
            "app.html": "<div id=root></div><script type=module src=app.js></script>",
            "app.js": "import './draw.js'",
            "draw.js": """root.innerHTML = '<h1 id=made>Hi</h1><a href="/gone">x</a>'""",
        },
        render=True,
        strict=True,
    )

    assert found == {
        ("index.html", 1, "/app.html#absent", "broken"),
        ("app.html", None, "/gone", "broken"),
    }


def test_an_action_is_not_asked_for_and_counts_as_not_checked(check, site):
    edit, old = "/a?action=edit", "/a?oldid=3"
    site.page("/", edit, old)

    assert "0 broken, 2 not checked" in check(site.url(), code=0).err
    assert set(verdicts(check(site.url(), "--strict", code=1)).values()) == {"unchecked"}
    assert site.requested == ["/", "/"]
    found = verdicts(check(site.url(), "--follow-actions", code=1))
    assert found == {site.url(edit): "broken", site.url(old): "broken"}


def test_a_guess_does_not_keep_a_real_reference_from_being_checked(site):
    site.html("/", "<meta property=og:url content=/a.png><p data-bg=/a.png>")

    assert [each.reason for each in api.check(site.url(), rate=0)] == ["HTTP 404"]


def test_behind_a_login_what_may_change_the_site_counts_as_not_checked(check, site):
    site.page("/", "/p0", "/logout").page("/p0", "/gone", "/posts/7/delete", "/#absent")

    run = check(site.url(), "--header", "Cookie: session=a1b2c3d4e5", "--strict", code=1)

    assert verdicts(run) == {
        site.url("/gone"): "broken",
        site.url("/#absent"): "broken",
        site.url("/posts/7/delete"): "unchecked",
        site.url("/logout"): "unchecked",
    }
    assert not {"/logout", "/posts/7/delete"} & set(site.requested)


def test_nofollow_is_named_and_makes_only_another_result_incomplete(check, sitecomb, site):
    site.page("/", "/a", headers=NOFOLLOW).page("/a", "/gone")
    job = f'seeds = ["{site.url()}"]\nrate = 0\n[get]\n[check]\n'
    (sitecomb.folder / "job.toml").write_text(job)

    alone, beside = check(site.url(), code=0), sitecomb("run", "job.toml")

    assert "because of nofollow: 1 page (see --ignore-nofollow)" in alone.err
    assert (beside.code, "ended at its seed" in beside.err) == (3, True)
    assert "nofollow" not in check(site.url(), "--ignore-nofollow", code=1).err


def test_tracking_parameters_make_neither_another_request_nor_another_fault(check, site):
    site.page("/", *(f"/gone?utm_source={n}" for n in range(5)), "/a?fbclid=1#x").page("/a")

    run = check(site.url(), code=1, format="text")

    assert [line.split(": ", 1)[1] for line in run.lines] == [
        f"{site.url('/gone?utm_source=0')}: HTTP 404 (5 times, on 1 page)",
        f"{site.url('/a?fbclid=1#x')}: no such anchor",
    ]
    assert sorted(site.requested) == ["/", "/a", "/gone"]


def test_a_picture_is_asked_for_as_a_picture_and_a_page_as_a_page(both, other_site):
    def by_accept(for_a_page, for_the_rest):
        return lambda h: h.reply(*(for_a_page if "html" in h.headers["Accept"] else for_the_rest))

    other_site.route("/picture", by_accept(["<!doctype html><p>Look"], [PNG, 200, "image/png"]))
    other_site.route("/app", by_accept(["<p>Hi"], ["", 404])).redirect("/short", "/picture")
    page = f"<img src={other_site.url('/short')}><a href={other_site.url('/app')}></a>"

    assert both({"index.html": page}, strict=True) == set()


def test_a_folders_made_up_host_is_never_a_referer(build, new_tls_site, ca_file):
    other = new_tls_site().page("/a")
    folder = build({"index.html": f"<a href={other.url('/a')}></a>"})

    for options in ({}, {"base_url": "https://docs.test/v1/"}):
        api.check(folder, ca_cert=ca_file, rate=0, **options)

    sent = [request.headers["Referer"] for request in other.requests_for("/a")]
    assert sent == [None, "https://docs.test/"]


def test_a_refresh_has_its_changes_and_a_summary_file(check, sitecomb, site):
    site.page("/", "/a", "/b").page("/a").page("/b")
    options = [site.url(), "--state", "state", "--summary", "summary.json"]
    check(*options, code=0)
    site.status("/b", 404).html("/a", "<p>Other words")

    run = check(*options, code=1)

    summary = json.loads((sitecomb.folder / "summary.json").read_text())
    assert "Changes: 0 new, 1 changed, 1 gone, 1 unchanged" in run.err
    assert (summary["exit_code"], summary["is_complete"]) == (1, True)
    assert [each["url"] for each in summary["failures"]] == [site.url("/b")]


def test_a_job_file_checks_a_folder_and_remembers_other_hosts(build, sitecomb, site):
    site.page("/fine")
    build({"index.html": f"<a href={site.url('/fine')}></a><a href=gone></a>"})
    printed = sitecomb("check", "public", "--print-job").out

    for job in ('seeds = "public"\n[check]\n', printed):
        (sitecomb.folder / "job.toml").write_text(job)
        assert sitecomb("run", "job.toml").code == 1
        report = (sitecomb.folder / "crawl" / "check.txt").read_text()
        assert report.endswith("public/index.html:1: /gone: no such file\n")
    assert site.requested == ["/fine"]


def test_check_has_one_verdict_with_or_without_a_state(site, sitecomb):
    paper = Newspaper(site)
    line = "check", site.url(), "--rate", 0
    paper.menu = []
    sitecomb(*line, "--state", "state")
    paper.texts |= dict.fromkeys(PATHS[:2], "<p>This event is over.")

    assert [sitecomb(*line, *state).code for state in ((), ("--state", "state"))] == [0, 0]
