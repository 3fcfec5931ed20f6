import os

import pytest

from tests.support.command import files_in

TO_DEPTH_3 = ["a.pdf", "b%20c.PDF", "index.htm", "one/d.txt", "one/two/e.pdf"]


@pytest.fixture
def webspider(sitecomb):
    return lambda *arguments: sitecomb("as", "webspider", "-rate=0", *arguments)


@pytest.fixture
def tree(site):
    site.listing("/pub/", "one/", "index.htm", "b c.PDF", "a.pdf")
    site.listing("/pub/one/", "two/", "d.txt").listing("/pub/one/two/", "three/", "e.pdf")
    site.listing("/pub/one/two/three/", "f.pdf")
    for name in TO_DEPTH_3:
        site.file("/pub/" + name)
    return site.page("/pub/index.htm", "/elsewhere.pdf").file("/elsewhere.pdf")


def listed(sitecomb, site, name="discovered-urls.txt"):
    lines = (sitecomb.folder / name).read_text().splitlines()
    return [line.removeprefix(site.url("/pub/")) for line in lines]


def saved(sitecomb, site, output="downloads"):
    host = site.folder if os.name == "nt" else site.authority
    return files_in(sitecomb.folder / output / host / "pub")


def test_it_lists_three_levels_and_downloads_them(webspider, sitecomb, tree):
    run = webspider("-url", tree.url("/pub/"))

    assert (run.code, listed(sitecomb, tree)) == (0, TO_DEPTH_3)
    assert sorted(saved(sitecomb, tree)) == [name.replace("%20", " ") for name in TO_DEPTH_3]
    assert saved(sitecomb, tree)["one/d.txt"] == b"content of /pub/one/d.txt"
    assert len(tree.requested) == len(set(tree.requested))
    assert "/elsewhere.pdf" not in tree.requested


def test_discovery_alone_requests_no_file(webspider, sitecomb, tree):
    run = webspider(
        f"--url={tree.url('/pub/')}", "-depth=1", "--discover-only", "-save-list", "x/l", "-verbose"
    )

    assert (run.code, listed(sitecomb, tree, "x/l")) == (0, TO_DEPTH_3[:3])
    assert [path for path in tree.requested if not path.endswith("/")] == []
    assert f"GET {tree.url('/pub/')} 200" in run.err
    assert not sitecomb.downloads.exists()


@pytest.mark.parametrize("is_printed", [False, True])
def test_patterns_filter_files_and_not_the_walk(sitecomb, run_printed, tree, is_printed):
    tree.page("/pub/index.htm")
    arguments = ["webspider", "-url", tree.url("/pub/"), "-rate", 0, "-output", "papers"]
    arguments += ["-accept", r"[[:lower:]]\.pdf\z", "-reject", r"/a\.|/one/$"]
    arguments += ["-discover-only", "-discover-only=false"]

    run = run_printed(*arguments) if is_printed else sitecomb("as", *arguments)

    assert (run.code, listed(sitecomb, tree)) == (0, ["one/two/e.pdf"])
    assert list(saved(sitecomb, tree, "papers")) == ["one/two/e.pdf"]


def test_a_file_that_fails_is_listed_and_the_exit_code_is_0(webspider, sitecomb, site):
    site.listing("/pub/", "a.pdf", "gone.pdf", "gone/", "z.pdf").file("/pub/a.pdf").file(
        "/pub/z.pdf"
    )

    run = webspider("-url", site.url("/pub/"))

    assert (run.code, listed(sitecomb, site)) == (0, ["a.pdf", "gone.pdf", "z.pdf"])
    assert f"failed: {site.url('/pub/gone.pdf')}" in run.err


def test_a_list_wins_however_it_was_saved(webspider, sitecomb, tree):
    lines = [f" {tree.url('/pub/b c.PDF')} ", "", "# a note", tree.url("/pub/index.htm")]
    (sitecomb.folder / "mine.txt").write_bytes("\r\n".join(lines).encode("utf-8-sig"))

    run = webspider("-url", tree.url("/pub/"), "-urls", "mine.txt")

    assert (run.code, sorted(saved(sitecomb, tree))) == (0, ["b c.PDF", "index.htm"])
    assert len(tree.requested) == 2
    assert not (sitecomb.folder / "discovered-urls.txt").exists()


@pytest.mark.parametrize(
    ("flags", "agent", "files"),
    [
        ([], "WebSpider", []),
        (["-user-agent", "Mine/2", "-ignore-robots=0"], "Mine/2", []),
        (["-ignore-robots=true"], "WebSpider", ["a.pdf"]),
    ],
)
def test_robots_rules_for_webspider_apply(webspider, sitecomb, site, flags, agent, files):
    site.listing("/pub/", "a.pdf").file("/pub/a.pdf").robots(
        "User-agent: WebSpider\nDisallow: /pub/a"
    )

    run = webspider("-url", site.url("/pub/"), *flags)

    assert (run.code, list(saved(sitecomb, site))) == (0, files)
    assert site.log[-1].headers["User-Agent"].startswith(agent)


def test_its_defaults_and_numbers_reach_the_job(job_of):
    start = ["webspider", "-url", "example.org"]
    numbers = ["-max-requests", 7, "-time-window=1m30s", "-block-duration", "500ms"]
    keys = ["rate", "depth", "max_requests", "time_window", "block_duration", "timeout"]

    def settings(*flags):
        return [*map(job_of(*start, *flags).get, keys)]

    assert settings(*numbers) == [1, 3, None, None, None, None]
    assert settings("-special-rate") == [1, 3, 2, 5, 10, None]
    flags = ["-special-rate", "-timeout", "2s", "-rate", 0.5, "-depth", 9]
    assert settings(*numbers, *flags) == [0.5, 9, 7, 90, 0.5, 2]


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ([], 1, "give -url or -urls"),
        (["-url", "localhost", "-accept", "("], 1, "-accept: '(' is not a regular expression"),
        (["-url", "localhost", "-save-list", "downloads"], 1, "-output: two results"),
        (["-urls", "gone.txt"], 1, "cannot read gone.txt"),
        (["-url", "localhost", "-dept", "2"], 2, "-depth"),
        (["-url", "localhost", "-depth", "deep"], 2, "-depth: expected a whole number"),
        (["-url", "localhost", "-verbose=perhaps"], 2, "-verbose: expected true or false"),
        (["-url", "localhost", "-verbose", "false"], 2, "extra argument (false)"),
        (["-url"], 2, "-url needs a value"),
    ],
)
def test_bad_input_has_its_exit_code(webspider, arguments, code, cause):
    run = webspider("-print-job", *arguments)

    assert (run.code, run.out) == (code, "")
    assert cause in run.err


def test_an_output_that_cannot_be_written_is_no_success(webspider, sitecomb, tree):
    (sitecomb.folder / "taken").write_text("mine")

    run = webspider("-url", tree.url("/pub/"), "-output", "taken")

    assert (run.code, tree.log) == (1, [])
