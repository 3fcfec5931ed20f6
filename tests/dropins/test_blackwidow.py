import hashlib
import re

import pytest

from tests.support.command import files_in

MINUTE = r"\d{4}-\d\d-\d\d_\d\d_\d\d"


@pytest.fixture
def script(sitecomb):
    def write(seed, settings=""):
        text = (
            "#coding:utf8\nfrom blackwidow import *\n"
            f"seed_urls='''\n  # http://skipped.invalid/\n\n  {seed} \n'''\n{settings}\n"
            "sleep_delay=5\nmax_seconds_gen_urls=10\nmin_records_gen_urls=2*1000\n"
            "page_files_max_num=20000\nprint 'ready'\nopen('ran', 'w')\nstart(locals())\n"
        )
        (sitecomb.folder / "job.py").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
        return "blackwidow", "job.py"

    return write


def md5(url):
    return hashlib.md5(url.encode()).hexdigest()


def archived(sitecomb):
    files = files_in(sitecomb.folder / "archive")
    return {re.sub(MINUTE, "MINUTE", path): content for path, content in files.items()}


def test_each_file_has_a_hashed_name_and_its_facts_beside_it(sitecomb, script, site, other_site):
    site.page("/a/", "/old", other_site.url()).redirect("/old", "/b.pdf")
    site.file("/b.pdf", "%PDF", "application/pdf")
    page, pdf = f"MINUTE/{md5(site.url('/a/'))}.html", f"MINUTE/{md5(site.url('/b.pdf'))}.pdf"

    run = sitecomb("as", *script(site.url("/a/"), "crawl_delay=0"))

    files = archived(sitecomb)
    assert (run.code, run.out, other_site.log) == (0, "", [])
    assert set(files) == {page, pdf, page + ".info.txt", pdf + ".info.txt"}
    assert files[pdf] == b"%PDF"
    facts = dict(line.split("=", 1) for line in files[pdf + ".info.txt"].decode().splitlines())
    assert int(facts.pop("id")) > 0
    assert float(facts.pop("download-duration")) >= 0
    assert re.fullmatch(r"[\d-]{10} [\d:]{8}", facts.pop("download-time"))
    assert facts == {
        "url": site.url("/old"),
        "real-url": site.url("/b.pdf"),
        "content-type": "application/pdf",
        "extension": "pdf",
        "md5": md5(site.url("/b.pdf")),
        "depth": "1",
    }
    assert not (sitecomb.folder / "ran").exists()


@pytest.mark.parametrize("is_printed", [False, True])
def test_filters_choose_files_and_extensions_get_folders(
    sitecomb, script, run_printed, site, is_printed
):
    site.page("/", "/papers/", "/other/c.pdf").file("/papers/a.pdf", "%PDF", "application/pdf")
    site.page("/papers/", "a.pdf", "a.zip", "draft1.pdf", "more/").page("/papers/more/", "deep.pdf")
    settings = (
        "enabled_urls='''\n/papers/\n# .\n'''\ndisabled_urls='draft\\d\\.'\nmax_depth=2\n"
        "enabled_exts='''\npdf ps\n# zip\n'''\ndisabled_exts='pdf'\n"
        "archive_by_ext=1\ngather_infotxt=True"
    )
    arguments = [*script(site.url(), settings), "--rate", 0]

    run = run_printed(*arguments) if is_printed else sitecomb("as", *arguments)

    name = f"pdf/MINUTE/{md5(site.url('/papers/a.pdf'))}.pdf"
    assert run.code == 0
    assert set(archived(sitecomb)) == {name, f"infotxt/{name}.info.txt"}
    assert sorted(site.requested) == [
        "/",
        "/papers/",
        "/papers/a.pdf",
        "/papers/a.zip",
        "/papers/more/",
    ]


@pytest.mark.parametrize(
    ("settings", "reached"),
    [
        ("max_depth=1", ["/", "/1"]),
        ("max_depth=1\nreset_depth_on_outsite_link=0", ["/"]),
        ("max_depth=-1", ["/", "/1", "/2", "/3"]),
    ],
)
def test_other_hosts_get_depth_but_no_secrets(
    sitecomb, script, site, other_site, settings, reached
):
    site.page("/", other_site.url()).robots("User-agent: *\nDisallow: /")
    other_site.page("/", "/1").page("/1", "/2").page("/2", "/3").page("/3")
    settings += (
        "\nin_site_crawl=0\ncookie_string='a=1; b=2'\nrequest_headers={\n"
        "\t'Accept-Encoding'\t:\t'gzip,sdch',\n\t'User-Agent': 'Mine/1', 'X-Key': 'k'}"
    )

    run = sitecomb("as", *script(site.url(), settings), "--rate", 0, "--ignore-robots")

    assert (run.code, other_site.requested) == (0, reached)
    names = ["Cookie", "X-Key", "User-Agent"]
    assert [site.log[-1].headers[name] for name in names] == ["a=1; b=2", "k", "Mine/1"]
    assert [other_site.log[-1].headers[name] for name in names] == [None, None, "Mine/1"]


def test_its_defaults_and_numbers_reach_the_job(script, job_of):
    usual = job_of(*script("http://example.org"))
    job = job_of(
        *script(
            "http://example.org",
            "num_fechers=3\ncrawl_delay=2.5\nmax_depth=-1\ndisabled_exts='rm  AVI'\n"
            "priority_order='''pdf ps.gz\n7z'''\ncookie_string='secret=1'",
        )
    )

    keys = ["scope", "concurrency", "rate", "depth", "reject_type", "priority"]
    assert [*map(usual.get, keys)] == ["host", 10, 1, 5, None, None]
    assert [*map(job.get, keys)] == ["host", 3, 0.4, None, ["rm", "avi"], ["pdf", "ps.gz", "7z"]]
    assert "secret" not in str(job)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("max_depth=int(argv[1])", "job.py, line 8: max_depth is not set to a plain literal"),
        ("max_depth='deep'", "job.py, line 8: max_depth: expected a whole number"),
        ("\nenabled_urls='('", "job.py, line 9: enabled_urls: '(' is not a regular expression"),
        ("seed_urls='ftp://a/'", "job.py, line 8: seed_urls: the string, line 1"),
        ("request_headers={'A B': 1}", "job.py, line 8: request_headers"),
    ],
)
def test_a_setting_that_cannot_be_read_names_its_line(sitecomb, script, site, settings, cause):
    run = sitecomb("as", *script(site.url(), settings))

    assert (run.code, site.log) == (1, [])
    assert cause in run.err


def test_a_script_needs_seeds(sitecomb):
    (sitecomb.folder / "job.py").write_text("max_depth = 1")

    run = sitecomb("as", "blackwidow", "job.py")

    assert (run.code, run.err) == (1, "sitecomb: error: job.py does not set seed_urls\n")
