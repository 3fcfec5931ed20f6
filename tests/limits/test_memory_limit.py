import gzip
import sys

import psutil
import pytest

from tests.support.browser import descendants
from tests.support.waiting import wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only there is it enforced")


def test_a_parser_may_take_4_gb(site, sitecomb):
    site.page("/", "/next").route("/next", lambda handler: handler.stall())
    crawl = sitecomb.start("list", site.url(), "--rate", 0)
    wait_until(lambda: "/next" in site.requested)

    allowed = [child.rlimit(psutil.RLIMIT_DATA)[0] for child in descendants(crawl)]

    assert 4_000_000_000 in allowed


def test_a_page_whose_tree_would_take_gigabytes_costs_that_page(site, capped):
    tags = gzip.compress(b"<p>" * 3_000_000)
    site.page("/", "/tags", "/next").page("/next", delay=0.2)
    site.html("/tags", tags, headers={"Content-Encoding": "gzip"})

    run = capped("list", site.url(), megabytes=2_000, lowered={"PARSER_BYTES": 150_000_000})

    assert (run.code, sorted(run.lines)) == (3, [site.url(), site.url("/next")])
    assert "/tags (out of memory; a parser may take 150.0 MB at most)" in run.err


def test_a_parser_holds_one_tree_at_a_time(site, capped):
    # Each paragraph opens all the unclosed tags again, so 96 kB make a tree of about 30 MB.
    markup = "<p>" + "".join(f"<b id={n}>" for n in range(450)) + "</p>" + "<p>x</p>" * 11_500
    paths = [f"/{n}" for n in range(40)]
    for path in paths:
        # Equal pages would be compared as error pages, which takes long with such a tree.
        body = f"<h1>Page {path}</h1>{markup}".encode()
        site.html(path, gzip.compress(body), headers={"Content-Encoding": "gzip"})

    run = capped("get", site.page("/", *paths).url(), "-q")

    assert (run.code, len(set(site.requested))) == (0, 41)
