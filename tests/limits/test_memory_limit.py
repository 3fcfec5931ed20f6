import gzip
import sys

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="only there is the limit enforced")
def test_a_page_whose_tree_would_take_gigabytes_costs_that_page(site, capped):
    tags = gzip.compress(b"<p>" * 3_000_000)
    site.page("/", "/tags", "/next").page("/next", delay=0.2)
    site.html("/tags", tags, headers={"Content-Encoding": "gzip"})

    run = capped("list", site.url(), megabytes=2_000, lowered={"limits.PARSER_BYTES": 150_000_000})

    assert (run.code, sorted(run.lines)) == (3, [site.url(), site.url("/next")])
    assert "/tags (out of memory; a parser may take 150.0 MB at most)" in run.err
