"""A large crawl cannot remember every link that it has followed, and must find the same pages."""

import pytest

from sitecomb.config.job import Job
from sitecomb.engine.commit import discovery
from sitecomb.engine.observer import Observer
from sitecomb.jobs.crawls import open_crawl
from sitecomb.outputs.mirror.output import Files


@pytest.mark.parametrize("depth", [None, 3])
def test_a_better_way_to_a_known_url_still_counts(site, tmp_path, monkeypatch, depth):
    monkeypatch.setattr(discovery, "_REMEMBERED_LINES", 0)
    site.page("/", "/slow", "/a").page("/a", "/", "/b", "/shy").page("/b", "/a", "/c")
    site.html("/shy", '<meta name="robots" content="nofollow"><a href="/e">e</a>').page("/e")
    site.page("/slow", "/c", "/e", delay=0.3).page("/c", "/b", "/d").page("/d")
    job = Job(seeds=site.url(), rate=0, depth=depth)

    with open_crawl(job, [Files(output=tmp_path)], Observer()) as crawl:
        list(crawl.run())

    assert sorted(site.requested) == ["/", "/a", "/b", "/c", "/d", "/e", "/shy", "/slow"]
