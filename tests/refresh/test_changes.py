"""What a refresh finds new, changed and gone, as `sitecomb changes` and the summary tell it."""

import csv
import gzip
import hashlib
import io
import itertools
import json
import os
import random
import re
import sqlite3
import sys
import time
from datetime import UTC, datetime

import pytest

from tests.support import needs, released
from tests.support.command import patched
from tests.support.nights import article, changes_in, folders

ON_BOTH = pytest.mark.parametrize("state_kind", ["sqlite", "postgresql"])


def blog(site, **texts):
    """Serve articles with no validators, which have a new token and clock in every answer."""
    numbers = itertools.count()

    def answer(handler, name):
        page = article(name, texts[name], next(numbers), menu=site.menu)
        handler.reply(gzip.compress(page.encode()), headers={"Content-Encoding": "gzip"})

    site.menu = ["Home", "About"]
    site.page("/", *(f"/{name}" for name in texts))
    for name in texts:
        site.route(f"/{name}", lambda handler, name=name: answer(handler, name))
    return texts


@ON_BOTH
def test_files_are_new_changed_or_gone_once(site, sitecomb):
    first = sitecomb.get(folders(site, a=["1.txt", "2.txt", "3.bin"], b=["4.txt"]).url())
    alone = sitecomb("changes", sitecomb.state or "downloads")
    folders(site, a=["1.txt", "3.bin"], b=["4.txt", "5.txt"]).file("/a/1.txt", "edited")

    second = sitecomb.get(site.url())
    run = sitecomb("changes", sitecomb.state or "downloads", "--format", "jsonl")

    assert ("Changes" in first.err, alone.code, alone.out) == (False, 0, "")
    assert "Changes: 1 new, 1 changed, 1 gone, 2 unchanged\n" in second.err
    assert run.code == 1
    assert [(row["url"], row["change"]) for row in run.rows] == [
        (site.url("/a/1.txt"), "changed"),
        (site.url("/a/2.txt"), "gone"),
        (site.url("/b/5.txt"), "new"),
    ]
    assert run.rows[0] == {
        "url": site.url("/a/1.txt"),
        "change": "changed",
        "size_before": 19,
        "sha256_before": hashlib.sha256(b"content of /a/1.txt").hexdigest(),
        "size_after": 6,
        "sha256_after": hashlib.sha256(b"edited").hexdigest(),
    }
    assert "0 new, 0 changed, 0 gone, 4 unchanged" in sitecomb.get(site.url()).err
    assert changes_in(sitecomb) == {}
    gone = [url for url, line in sitecomb.manifest().items() if line.get("gone")]
    assert (gone, sitecomb.content(gone[0])) == ([site.url("/a/2.txt")], b"content of /a/2.txt")


@pytest.mark.parametrize(
    ("command", "state_kind"),
    [
        ("get", "sqlite"),
        ("get --convert-links", "sqlite"),
        ("get --trust-changes", "sqlite"),
        ("archive", "sqlite"),
        ("archive", "postgresql"),
        ("archive --format wet", "sqlite"),
        ("text", "sqlite"),
    ],
)
def test_an_edit_counts_and_noise_and_the_menu_do_not(site, sitecomb, command):
    line = (*command.split(), site.url(), "--rate", "0", "--output", "downloads")
    texts = blog(site, bees="Bees keep warm.", owls="Owls hunt at 10:00.", newts="Newts swim.")
    sitecomb(*line)

    site.menu.append("Shop")
    texts["owls"] = "Owls hunt at 11:00."
    run = sitecomb(*line)

    assert "0 new, 1 changed, 0 gone, 3 unchanged" in run.err
    diff = sitecomb("changes", sitecomb.state or "downloads", "--diff").lines
    assert diff[0].startswith(f"changed  {site.url('/owls')}")
    edits = [each for each in diff[3:] if each[0] in "+-"]
    assert edits == ["-Owls hunt at 10:00.", "+Owls hunt at 11:00."]

    texts["bees"] = ""
    sitecomb(*line)

    assert changes_in(sitecomb) == {"/bees": "changed"}


MENUS = {
    "nav": "<main><h1>Notes</h1><nav>{menu}</nav>{prose}<ul>{posts}</ul></main>",
    "unnamed": "<div>{menu}</div><h1>Notes</h1>{prose}<ul>{posts}</ul><footer>{menu}</footer>",
    "wrapped": '<div class="has-sidebar"><h1>Notes</h1><ul class="menu">{menu}</ul>{prose}'
    '<h2>Posts</h2>{posts}<div id="sidebar">{menu}</div></div>',
}


@pytest.mark.parametrize(
    ("command", "layout"),
    [
        ("get", "unnamed"),
        ("get --convert-links", "wrapped"),
        ("archive --format wet", "nav"),
        ("text", "unnamed"),
    ],
)
def test_a_short_list_of_links_counts_and_a_menu_does_not(site, sitecomb, command, layout):
    prose = "<p>" + "The keeper writes these notes in the long winter, when no ship calls. " * 6

    def night(menu, **indexes):
        for name, posts in indexes.items():
            items = (
                "".join(f'<li><a href="/{each}">On {each}</a></li>' for each in names)
                for names in (menu.split(), posts.split())
            )
            parts = dict(zip(("menu", "posts"), items, strict=True), prose=f"{prose}</p>" * 2)
            site.html(f"/{name}", "<title>Notes</title>" + MENUS[layout].format(**parts))
        seeds = (site.url(f"/{name}") for name in indexes)
        sitecomb(*command.split(), *seeds, "--rate", "0", "--depth", "0", "--output", "downloads")

    night("home", grows="bees owls", shrinks="bees owls", stays="bees owls")
    night("home shop", grows="bees owls newts", shrinks="bees", stays="bees owls")

    assert changes_in(sitecomb) == {"/grows": "changed", "/shrinks": "changed"}
    assert "+On newts" in sitecomb("changes", "downloads", "--diff").lines

    night("home", grows="bees owls newts", shrinks="bees", stays="owls")

    assert changes_in(sitecomb) == {"/stays": "changed"}


def test_a_selector_leaves_the_lists_of_links_out(site, sitecomb):
    for posts in ("", '<li><a href="/#">x</a><li><a href="/b.html">Bees</a>'):
        site.html("/", f"<h1>Notes</h1><p id=a>Open daily.</p><ul>{posts}</ul>")
        sitecomb("text", site.url(), "--depth", "0", "--select", "#a", "--output", "downloads")

    assert changes_in(sitecomb) == {}


def test_no_change_is_exit_0_only_if_every_url_was_checked(site, sitecomb):
    def answer():
        run = sitecomb("changes", "downloads", "--quiet")
        return run.code, run.out + run.err

    sitecomb.get(folders(site, a=["1.txt"]).url())
    sitecomb.get(site.url())
    assert answer() == (0, "")

    sitecomb.get(site.url(), "--max-pages", "1")
    assert answer() == (3, "A later pass is unfinished; its changes are listed once it ends.\n")

    folders(site, a=["1.txt", "new.txt"]).status("/a/new.txt", 500)
    sitecomb.get(site.url(), "--retries", "0")
    assert answer() == (3, "1 URL could not be checked; `sitecomb report` says why.\n")

    sitecomb.get(folders(site, a=["1.txt"]).robots("User-agent: *\nDisallow: /a/1").url())
    assert answer()[0] == 3


@ON_BOTH
def test_why_knows_a_url_that_is_gone(site, sitecomb):
    state, kept = sitecomb.state or "downloads", ["1.txt", "2.txt"]
    sitecomb.get(folders(site, a=[*kept, "old.txt"]).url())
    del folders(site, a=kept).routes["/a/old.txt"]

    sitecomb.get(site.url())
    unlinked = sitecomb("why", state, "/a/old.txt")
    sitecomb.get(site.url(), "--delete")
    deleted = json.loads(sitecomb("why", state, "/a/old.txt", "--format", "json").out)

    assert (unlinked.code, "Not seen" in unlinked.out) == (0, False)
    assert "Gone     an earlier pass found it, and nothing links to it now" in unlinked.out
    assert (deleted["is_gone"], deleted["status"]["reason"]) == (True, "removed")


def test_a_job_is_compared_once_for_all_its_outputs(site, sitecomb):
    texts = blog(site, bees="Bees keep warm.", owls="Owls hunt.")
    job = f'seeds = ["{site.url()}"]\nrate = 0\noutput = "downloads"\n[get]\n[map]\n[text]\n'
    (sitecomb.folder / "job.toml").write_text(job)
    sitecomb("run", "job.toml")
    texts["bees"] = "Bees sleep."

    assert "0 new, 1 changed, 0 gone, 2 unchanged" in sitecomb("run", "job.toml").err
    assert changes_in(sitecomb) == {"/bees": "changed"}


def test_a_page_changes_with_the_files_that_it_links_to(site, sitecomb):
    def link_to(target, style):
        markup = f'<link rel=stylesheet href="/s.css?v={style}"><p>Read <a href="{target}">it</a>.'
        site.html("/", markup)
        sitecomb.get(site.url(), "--depth", "0", "--skip", "css")
        return changes_in(sitecomb)

    link_to("/v1.pdf", 1)

    assert link_to("/v1.pdf", 2) == {}
    assert link_to("/v2.pdf", 2) == {"/": "changed"}
    assert f"+[file] {site.url('/v2.pdf')}" in sitecomb("changes", "downloads", "--diff").lines


def test_a_list_is_compared_by_the_rows_of_its_listings(site, sitecomb):
    sitecomb.list(folders(site, a=["1.txt", "2.txt"], b=["3.txt"]).url(), "--state", "downloads")
    site.listing("/a/", "1.txt").listing("/b/", "3.txt", size=11)

    sitecomb.list(site.url(), "--state", "downloads")

    assert changes_in(sitecomb) == {"/a/2.txt": "gone", "/b/3.txt": "changed"}


@ON_BOTH
def test_a_folder_that_fails_hides_only_its_own_files(site, sitecomb):
    folders(site, a=["1.txt", "deep/"], b=["3.txt", "4.txt"])
    sitecomb.get(site.listing("/a/deep/", "2.txt").file("/a/deep/2.txt").url())
    site.status("/a/", 500).listing("/b/", "3.txt")

    run = sitecomb.get(site.url(), "--retries", "0")

    assert "0 new, 0 changed, 1 gone, 1 unchanged, 3 not checked" in run.err
    assert changes_in(sitecomb) == {"/b/4.txt": "gone"}
    sitecomb.get(site.listing("/a/", "deep/").url())
    assert changes_in(sitecomb) == {"/a/1.txt": "gone"}


def test_a_page_that_keeps_failing_hides_only_what_it_led_to(site, sitecomb):
    site.page("/", "/a", "/b").page("/a", "/old").redirect("/old", "/c", 301).page("/b").page("/c")
    sitecomb.get(site.url())
    site.page("/", "/a", "/a#top").status("/a", 500)

    sitecomb.get(site.url(), "--retries", "0")
    first = changes_in(sitecomb)
    sitecomb.get(site.url(), "--retries", "0")

    assert (first, changes_in(sitecomb)) == ({"/": "changed"}, {"/b": "gone"})


@pytest.mark.parametrize("narrower", ["--depth 1", "--skip /a/", "--type pdf", "seed", "robots"])
def test_a_narrower_crawl_makes_nothing_gone(site, sitecomb, narrower):
    sitecomb.get(folders(site, a=["1.txt"], b=["2.pdf"]).url())
    site.robots("User-agent: *\nDisallow: /a/" * (narrower == "robots"))
    line = [site.url("/b/" if narrower == "seed" else "/"), *narrower.split() * ("-" in narrower)]

    for arguments in (line, line, [site.url()]):
        sitecomb.get(*arguments)
        assert changes_in(sitecomb) == {}
        assert not any("gone" in each for each in sitecomb.manifest().values())


def test_a_seed_that_is_not_found_takes_nothing_with_it(site, sitecomb):
    sitecomb.get(folders(site, a=["1.txt"]).url())

    assert sitecomb.get(site.status("/", 404).url()).code == 4
    assert changes_in(sitecomb) == {}


def test_a_page_that_becomes_a_redirect_has_changed_once(site, sitecomb):
    sitecomb.get(site.page("/", "/a").page("/a").url())
    site.redirect("/a", "/b", 301).page("/b")

    assert "1 new, 1 changed, 0 gone, 1 unchanged" in sitecomb.get(site.url()).err
    assert "-> a redirect" in sitecomb("changes", "downloads").out
    assert "0 new, 0 changed, 0 gone, 2 unchanged" in sitecomb.get(site.url()).err


def test_a_pass_that_is_given_up_loses_no_change(site, sitecomb):
    texts = blog(site, bees="Bees keep warm.", owls="Owls hunt.")
    sitecomb.get(site.url())
    texts["bees"] = "Bees sleep."
    at_the_end = patched(
        "import os, sitecomb.engine.crawl as c\nc.Crawl.conclude = lambda _: os._exit(9)"
    )

    assert sitecomb.get(site.url(), program=at_the_end).code == 9
    assert "A later pass is unfinished" in sitecomb("changes", "downloads").err
    assert "starting it again" in sitecomb.get(site.url()).err
    assert changes_in(sitecomb) == {"/bees": "changed"}
    assert "-Bees keep warm." in sitecomb("changes", "downloads", "--diff").lines


def test_a_folder_of_the_released_version_is_compared_at_once(site, sitecomb):
    texts = blog(site, bees="Bees keep warm.", owls="Owls hunt.", newts="Newts swim.")
    sitecomb.get(site.url(), program=released.program())
    unknown = sitecomb("changes", "downloads")
    texts["bees"] = "Bees sleep."
    site.status("/newts", 410)

    sitecomb.get(site.url(), "--delete")

    assert (unknown.code, "no complete pass" in unknown.err) == (2, True)
    assert changes_in(sitecomb) == {"/bees": "changed", "/newts": "gone"}
    assert site.url("/newts") not in sitecomb.manifest()


def test_since_gives_what_the_changes_come_to(site, sitecomb):
    def night(**files):
        site.listing("/", *files)
        for name, text in files.items():
            site.file(f"/{name}", text, "text/plain")
        sitecomb.get(site.url())

    night(back="a", twice="one", old="x", kept="k")
    night(back="b", twice="two", brief="x", kept="k", fresh="f")
    time.sleep(1)
    between = datetime.now(UTC).isoformat()
    time.sleep(1)
    night(back="a", twice="three", kept="k", fresh="g")

    whole = {"/twice": "changed", "/old": "gone", "/fresh": "new"}
    assert changes_in(sitecomb, "--since", "2001-01-01") == whole
    assert changes_in(sitecomb, "--since", between) == changes_in(sitecomb)
    furthest_east = time.strftime("%Y-%m-%dT%H:%M", time.gmtime(time.time() + 14 * 3600))
    assert changes_in(sitecomb, "--since", furthest_east) == {}
    future = sitecomb("changes", "downloads", "--since", "2999-01-01")
    assert (future.code, "--since: '2999-01-01' is in the future" in future.err) == (2, True)
    run = sitecomb("changes", "downloads", "--since", "7d", "--diff")
    assert run.lines[-2:] == ["-one", "+three"]
    assert "1 new, 1 changed, 1 gone, 2 unchanged" in run.err
    wrong = sitecomb("changes", "downloads", "--since", "last week")
    assert (wrong.code, "--since" in wrong.err) == (2, True)


def test_the_history_is_bounded_and_says_how_far_it_reaches(site, sitecomb):
    short = patched("import sitecomb.common.limits as limits\nlimits.HISTORY_PASSES = 2")
    for number in range(5):
        sitecomb.get(site.file("/a.txt", f"version {number}").url("/a.txt"), program=short)
        time.sleep(number == 2)

    refused = sitecomb("changes", "downloads", "--since", "1d")
    reach = refused.err.partition("only to ")[2].partition(";")[0]
    run = sitecomb("changes", "downloads", "--since", reach, "--diff")

    assert (refused.code, run.lines[-2:]) == (2, ["-version 2", "+version 4"])
    with sqlite3.connect(sitecomb.downloads / ".sitecomb/state.db") as db:
        counts = [db.execute(f"SELECT count(*) FROM {t}").fetchone() for t in ("changes", "texts")]
    db.close()
    assert counts == [(2,), (3,)]


def test_every_format_keeps_a_sites_text_as_text(site, sitecomb):
    sitecomb.get(site.file("/a.txt", "one\nsame", "text/plain").url("/a.txt"))
    site.file("/a.txt", '=cmd("x") \u202e\x9b2J\nsame', "text/plain")
    sitecomb.get(site.url("/a.txt"))

    def shown(style):
        return sitecomb("changes", "downloads", "--diff", "--format", style).out

    [row], [cells] = json.loads(shown("json")), csv.DictReader(io.StringIO(shown("csv")))

    assert row["diff"].startswith(f"--- {site.url('/a.txt')}\n")
    assert (list(cells), cells["diff"][:4]) == (list(row), "'---")
    assert '+=cmd("x")' in cells["diff"]
    assert all(shown(style).isascii() for style in ("text", "json", "csv"))
    page = sitecomb("report", "downloads").out
    assert "0 new, 1 changed, 0 gone, 0 unchanged" in page.partition('id="changes"')[2]


def test_a_reader_that_crashes_on_the_comparison_costs_no_file(site, sitecomb, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sitecomb.documents as d\nd.read_text = lambda *_: os._exit(1)"
    )
    path = os.pathsep.join([str(tmp_path), *sys.path])
    sitecomb.get(site.file("/a.txt", "one").url("/a.txt"))

    run = sitecomb.get(
        site.file("/a.txt", "two").url("/a.txt"), env=os.environ | {"PYTHONPATH": path}
    )

    assert (run.code, sitecomb.content(site.url("/a.txt"))) == (0, b"two")
    assert sitecomb("changes", "downloads", "--diff").lines[-2:] == ["-one", "+two"]


def test_the_diff_of_a_long_text_is_short_and_applies(site, sitecomb, tmp_path):
    chance = random.Random(1)
    old = [f"{number},{chance.random()}\n" for number in range(20_000)]
    new = [line if chance.random() < 0.9 else "edited\n" for line in old]
    new[5_000:8_000], new[12_000:12_000] = [], [f"added {number}\n" for number in range(3_000)]
    for lines in (old, new):
        sitecomb.get(site.file("/a.csv", "".join(lines), "text/csv").url("/a.csv"))

    [row] = sitecomb("changes", "downloads", "--diff", "--format", "jsonl").rows

    result, taken = [], 0
    for line in row["diff"].splitlines(keepends=True)[2:]:
        if start := re.match(r"@@ -(\d+)(,0)?", line):
            result += old[taken : (taken := int(start[1]) - (not start[2]))]
            continue
        assert line[0] == "+" or old[taken] == line[1:]
        result, taken = result + [line[1:]] * (line[0] != "-"), taken + (line[0] != "+")
    assert result + old[taken:] == new
    assert row["diff"].count("\n-") < 6_000


def test_a_rendered_page_changes_with_what_its_scripts_fetch(site, sitecomb):
    needs.program("chromium")
    script = "fetch('/data').then(r => r.text()).then(text => price.append(text))"
    site.html("/", f"<title>Tea</title><main><p id=price>It costs </main><script>{script}</script>")
    found = []
    for price in ("3", "3", "4"):
        sitecomb.get(site.file("/data", price, "text/plain").url(), "--render")
        found.append(changes_in(sitecomb))

    assert found == [{}, {}, {"/": "changed", "/data": "changed"}]
    assert "+It costs 4" in sitecomb("changes", "downloads", "--diff").lines


def test_a_first_pass_that_read_nothing_starts_no_history(site, sitecomb):
    site.status("/", 500)
    assert sitecomb.get(site.url(), "--retries", 0).code == 4
    assert sitecomb("changes", "downloads").code == 2

    assert sitecomb.get(site.page("/").url()).code == 0
    assert changes_in(sitecomb) == {}
