"""Requests go on in the middle of a commit, under the rules that hold between commits."""

import time

import pytest

from sitecomb.config.job import Job
from sitecomb.engine.crawl import open_crawl
from sitecomb.observer import Observer
from sitecomb.outputs.mirror.output import Files
from tests.support import needs
from tests.support.command import files_in

FILES = [f"/in/{n}.zip" for n in range(100)]


class Watcher(Observer):
    """Finds the most answers that are taken in one transaction, and acts on the first."""

    def __init__(self, act=lambda crawl: None):
        self.act, self.in_this_commit, self.most = act, 0, 0

    def request(self, log):
        if self.crawl.state.db.in_transaction:
            if not self.most:
                self.act(self.crawl)
            self.in_this_commit += 1
            self.most = max(self.most, self.in_this_commit)

    def watch(self, site, folder, until=lambda crawl: False, **options):
        job = Job(seeds=site.url("/in/"), rate=0, connections=2, **options)
        with open_crawl(job, [Files(output=folder)], self) as self.crawl:
            for _ in self.crawl.run():
                self.in_this_commit = 0
                if until(self.crawl):
                    self.crawl.interrupt()
        return self


def with_a_long_commit(site, paths):
    return site.page("/in/", "many", *paths).page("/in/many", *(f"/{n}" for n in range(60_000)))


@pytest.fixture
def busy(site):
    for path in FILES:
        site.file(path, delay=0.03)
    return with_a_long_commit(site, FILES)


def test_requests_go_on_while_a_page_of_many_links_is_committed(busy, tmp_path):
    assert Watcher().watch(busy, tmp_path).most > 2
    assert sorted(busy.requested) == sorted(["/in/", "/in/many", *FILES])
    assert len(files_in(tmp_path)) == 102


@pytest.mark.parametrize(
    ("act", "options"),
    [(lambda crawl: crawl.interrupt(), {}), (lambda crawl: time.sleep(4), {"max_time": 4})],
    ids=["interrupted", "out of time"],
)
def test_they_stop_as_soon_as_the_run_must(busy, tmp_path, act, options):
    assert Watcher(act).watch(busy, tmp_path, **options).most <= 2


def test_they_do_not_pile_pages_up_for_the_browser(site, tmp_path):
    needs.program("chromium")
    pages = [f"/in/{n}" for n in range(500)]
    for path in pages:
        site.html(path, "<p>It waits for the browser too.", delay=0.005)

    def has_many(crawl):
        return crawl.state.frontier.find(site.url("/0"))

    site = with_a_long_commit(site, pages)

    assert Watcher().watch(site, tmp_path, has_many, render=True).most < 15


def test_a_redirect_that_comes_meanwhile_keeps_its_place_in_a_budget(site, sitecomb):
    site.page("/", *(path for n in range(40) for path in (f"/many{n}", f"/old{n}")))
    for n in range(6):
        site.page(f"/many{n}", *(f"/{n}-{m}" for m in range(1_500)), delay=0.02).page(f"/new{n}")
        site.redirect(f"/old{n}", f"/new{n}")
    site.gate = lambda handler: handler.path.startswith("/old") and time.sleep(0.02)

    sitecomb.get(site.url(), "--connections", 2, "--max-pages", 6)

    old, new = ({p[4:] for p in site.requested if p.startswith(s)} for s in ("/old", "/new"))
    assert old == new != set()
