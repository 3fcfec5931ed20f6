import json
import os
import ssl
import subprocess

import pytest
import trustme

from tests.support.command import COMMAND
from tests.support.jobs import timeless

REPORT = """\
--- WebGrep Results ---
Total matches found: 5
Pages visited: 5
Pages successfully parsed: 3

Detailed Stats:
  NETWORK_ERROR: 1
  BLOCKED: 1
  PARSE_ERROR: 0
  SKIPPED_SIZE: 0
  SKIPPED_TYPE: 1

Found in:
{origin}/many (4)
{origin}/a/ (1)
"""


@pytest.fixture
def webgrep(sitecomb):
    return lambda *arguments: sitecomb("as", "webgrep", "-r", 0, *arguments)


@pytest.fixture
def zoo(site, other_site):
    links = ["/many", "/none", "/gone", "/shut", "/photo.png", other_site.url()]
    site.html("/a/", "<p>An otter" + "".join(f"<a href={link}>→</a>" for link in links))
    head = "<title>Otter</title><meta name=description content=OTTER>"
    head += "<meta name=keywords content=otter>"
    site.html("/many", head + "<p>otter <a href=/deep>→</a>").html("/deep", "<p>otter")
    other_site.html("/", "<p>otter")
    return site.page("/none").status("/shut", 403)


def counts(text):
    return {result["url"]: result["count"] for result in json.loads(text)["results"]}


def test_the_text_report_covers_one_link_on_the_host(webgrep, zoo, other_site):
    run = webgrep("-u", zoo.authority + "/a/", "-k", "otter")

    assert (run.code, run.out) == (0, REPORT.format(origin=zoo.origin))
    assert other_site.log == []


def test_json_depth_and_other_hosts_and_the_job_agrees(
    webgrep, sitecomb, run_printed, zoo, other_site
):
    arguments = ["--url", zoo.url("/a/"), "--keyword", "otter", "--depth", 2, "--output", "json"]
    expected = {zoo.url("/many"): 4, zoo.url("/a/"): 1, zoo.url("/deep"): 1, other_site.url(): 1}

    run = webgrep(*arguments, "--allow-external")

    report = json.loads(run.out)
    assert (run.code, counts(run.out)) == (0, expected)
    query = {"url": zoo.url("/a/"), "keyword": "otter", "depth": 2, "mode": "default"}
    assert report["query"] == query
    assert report["blocked"] == [{"url": zoo.url("/shut"), "reason": "HTTP 403"}]
    assert run_printed("webgrep", *arguments, "-e", "--rate", 0).code == 0
    assert timeless((sitecomb.folder / "crawl/grep.json").read_text("utf-8")) == timeless(run.out)


@pytest.mark.parametrize(
    ("mode", "keyword", "count"),
    [
        ("exact", "Mole", 1),
        ("fuzzy", "cot", 1),
        ("fuzzy", "mxlx", 0),
        ("fuzzy", "bxdgxr", 1),
        ("fuzzy", "é", 3),
    ],
)
def test_modes_on_a_file(webgrep, sitecomb, mode, keyword, count):
    (sitecomb.folder / "notes.txt").write_text("Mole mole cat badger")

    run = webgrep("-f", "notes.txt", "-k", keyword, "-m", mode)

    assert run.code == 0
    assert f"Total matches found: {count}" in run.lines
    assert ("Found in:" in run.lines) == bool(count)


def test_a_folder_is_searched_to_its_depths(webgrep, sitecomb):
    (sitecomb.folder / "notes/old").mkdir(parents=True)
    (sitecomb.folder / "notes/old/b.txt").write_text("otter otter")
    (sitecomb.folder / "notes/a.txt").write_text("otter")

    run = webgrep("--folder", "notes", "-k", "otter")

    found = [line.replace(os.sep, "/") for line in run.lines[-2:]]
    assert (run.code, found) == (0, ["notes/old/b.txt (2)", "notes/a.txt (1)"])


def test_limits_on_pages_and_bytes(webgrep, site):
    site.page("/", "/large", "/next").html("/large", "otter " * 200).page("/next", "/last")

    run = webgrep("-u", site.url(), "-k", "otter", "-d", 9, "-p", 3, "-b", 500, "-o", "json")

    assert (run.code, counts(run.out)) == (0, {})
    assert json.loads(run.out)["stats"]["errors"]["skipped_size"] == 1
    assert sorted(site.requested) == ["/", "/large", "/next"]


def test_it_stops_once_it_has_enough_hits(webgrep, site):
    site.html("/", "otter <a href=/1>→</a>").html("/1", "otter otter <a href=/2>→</a>")
    site.html("/2", "otter", delay=20)

    run = webgrep("-u", site.url(), "-k", "otter", "-d", 9, "-n", 3)

    assert (run.code, run.lines[1]) == (0, "Total matches found: 3")


def test_hits_past_the_last_wanted_file_are_left_out(webgrep, sitecomb):
    for number in range(50):
        (sitecomb.folder / f"{number}.txt").write_text("otter otter")

    run = webgrep("-F", ".", "-k", "otter", "--max-hits", 5, "-o", "json")

    assert (run.code, list(counts(run.out).values())) == (0, [2, 2, 2])
    assert json.loads(run.out)["stats"]["total_matches"] == 6


def test_insecure_and_ignore_robots_open_a_site(webgrep, new_site):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(tls)
    site = new_site(tls=tls).html("/", "otter").robots("User-agent: *\nDisallow: /")
    search = ["-u", site.url(), "-k", "otter"]

    untrusted, refused = webgrep(*search), webgrep(*search, "-i")
    opened = webgrep(*search, "--insecure", "--ignore-robots")

    assert (untrusted.code, refused.code, opened.code) == (0, 0, 0)
    assert "  NETWORK_ERROR: 1" in untrusted.lines
    assert (refused.lines[1], opened.lines[1]) == tuple(f"Total matches found: {n}" for n in (0, 1))


def test_its_defaults_and_numbers_reach_the_job(job_of):
    usual = job_of("webgrep", "-u", "example.org", "-k", "otter")
    job = job_of("webgrep", "-u", "example.org", "-k", "otter", "-t", 1500, "--delay-ms", 4000)

    keys = ["seeds", "scope", "depth", "max_pages", "max_bytes", "timeout", "rate"]
    values = [["http://example.org/"], "host", 1, 5000, 10485760, 20, 10]
    assert [usual[key] for key in keys] == values
    assert (job["timeout"], job["rate"]) == (1.5, 0.25)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-k", "otter"], "give one of -u URL"),
        (["-u", "localhost", "-F", ".", "-k", "otter"], "give one of -u URL"),
        (["-u", "localhost"], "give the keyword"),
        (["-u", "localhost", "-k", ""], "--keyword: the keyword is empty"),
        (["-u", "localhost", "-k", "otter", "-m", "fuzy"], "did you mean 'fuzzy'"),
        (["-u", "localhost", "-k", "otter", "-d", "-1"], "--depth: expected at least 0"),
        (["-f", "gone.txt", "-k", "otter"], "gone.txt is not a file"),
        (["-k"], "requires an argument"),
    ],
)
def test_bad_arguments_exit_with_1(webgrep, arguments, cause):
    run = webgrep("--print-job", *arguments)

    assert (run.code, run.out) == (1, "")
    assert cause in run.err


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_report_that_cannot_be_written_is_fatal(site):
    arguments = ["as", "webgrep", "-u", site.html("/", "otter").url(), "-k", "otter"]
    with open("/dev/full", "w") as full:
        done = subprocess.run([*COMMAND, *arguments], stdout=full, stderr=subprocess.PIPE)

    assert done.returncode == 2
    assert b"cannot write the results" in done.stderr
