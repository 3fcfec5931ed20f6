import re
import subprocess
import sys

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


def test_other_commands_do_not_pay_for_the_tools():
    script = "import sys, sitecomb.cli.main; print([m for m in sys.modules if 'dropins' in m])"

    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
