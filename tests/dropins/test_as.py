import re

import pytest

HELP = {
    "webspider": "-url -urls -discover-only -depth -output -save-list -verbose -rate -special-rate "
    "-max-requests -time-window -block-duration -accept -reject -timeout -ignore-robots "
    "-user-agent -print-job",
    "webgrep": "-u --url -k --keyword -d --depth -m --mode -p --max-pages -b --max-bytes -t "
    "--timeout-ms -e --allow-external -i --insecure -o --output -f --file -F --folder -r "
    "--delay-ms -n --max-hits --rate --ignore-robots --print-job",
    "gcrawler": "--print-errors --halt-on-error --normalize-urls --timeout-millis --concurrency",
    "txtcrawl": "seeds crawl_tasks link_timeout crawl_recursion accept_languages destination_warc "
    "respect_robots --rate",
    "blackwidow": "seed_urls num_fechers max_depth archive_by_ext cookie_string --ignore-robots",
}


@pytest.mark.parametrize("tool", HELP)
def test_help_names_what_the_tool_takes(sitecomb, tool):
    run = sitecomb("as", tool, "-h")

    assert run.code == 0
    assert set(HELP[tool].split()) <= set(re.findall(r"[\w-]+", run.out))


def test_an_unknown_tool_is_told_the_known_ones(sitecomb):
    run = sitecomb("as", "wget", "example.org")

    assert run.code == 2
    assert "choose from webspider, webgrep, gcrawler, txtcrawl, blackwidow" in run.err


@pytest.mark.parametrize(
    ("tool", "said"),
    [
        ("webspider", "1 beyond -depth"),
        ("webgrep", "1 outside the scope (see --allow-external)"),
        ("txtcrawl", "beyond crawl_recursion"),
        ("blackwidow", "1 excluded by disabled_urls"),
    ],
)
def test_the_summary_names_only_what_the_tool_takes(sitecomb, site, other_site, tool, said):
    site.page("/", "/app", "/a", "/a.pdf", "/draft", other_site.page("/").url()).page("/a", "/b")
    site.html("/app", "<div id=root></div><script>root.append('text')</script>")
    (sitecomb.folder / "seeds.txt").write_text(site.url())
    (sitecomb.folder / "job.toml").write_text("seeds = 'seeds.txt'\ndestination_warc = 'out.gz'")
    (sitecomb.folder / "job.py").write_text(f"seed_urls = {site.url()!r}\ndisabled_urls = 'draft'")
    arguments = {
        "webspider": ["-url", site.url(), "-depth", 1],
        "webgrep": ["-u", site.url(), "-k", "link", "-d", 2, "-p", 5],
        "txtcrawl": ["job.toml"],
        "blackwidow": ["job.py"],
    }

    run = sitecomb("as", tool, "--rate", 0, *arguments[tool])

    assert said in run.err
    assert "1 page is empty until its scripts run.\n" in run.err
    assert set(re.findall(r"--[a-z-]+", run.err)) <= set(HELP[tool].split())


def test_a_misplaced_url_is_quoted_without_its_password(sitecomb):
    run = sitecomb("as", "webspider", "http://me:hunter2@localhost/")

    assert "(http://me:***@localhost/)" in run.err
