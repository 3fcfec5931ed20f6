from sitecomb.engine.crawl import open_crawl
from sitecomb.engine.observer import Observer
from sitecomb.job import Job
from sitecomb.outputs.files import Files
from tests.support.command import files_in


class Watcher(Observer):
    def __init__(self):
        self.crawl, self.during_a_commit = None, 0

    def request(self, log):
        self.during_a_commit += self.crawl.state.db.in_transaction


def test_requests_go_on_while_a_page_of_many_links_is_committed(site, tmp_path):
    files = [f"/in/{n}.zip" for n in range(150)]
    for path in files:
        site.file(path, delay=0.01)
    site.page("/in/", "many", *files).page("/in/many", *(f"/out/{n}" for n in range(30_000)))
    watcher, job = Watcher(), Job(seeds=site.url("/in/"), rate=0, connections=2)

    with open_crawl(job, [Files(output=tmp_path)], watcher) as watcher.crawl:
        list(watcher.crawl.run())

    assert watcher.during_a_commit > 2
    assert sorted(site.requested) == sorted(["/in/", "/in/many", *files])
    assert len(files_in(tmp_path)) == 152
