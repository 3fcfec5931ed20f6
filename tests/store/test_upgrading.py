"""Crawls that the released version began or finished, and that this one resumes and refreshes."""

from collections import Counter
from contextlib import closing
from itertools import product

import pytest

from sitecomb.inspect import source
from sitecomb.model import Verdict
from tests.support import archives, cluster, jobs, released
from tests.support.command import Command
from tests.support.kills import kill_at_request

PAGES = [f"/p{n}.html" for n in range(4)]
FILES = [f"/f{n}.txt" for n in range(4)]


def files(sitecomb):
    return sitecomb.saved(), sitecomb.manifest()


def archived(sitecomb):
    archives.assert_readers_accept(sitecomb)
    archives.assert_index_is_true(sitecomb)
    responses = archives.records(sitecomb, "response")
    # Each pass records robots.txt anew.
    return Counter((r.path, r.payload) for r in responses if r.path != "/robots.txt")


def all_five(sitecomb):
    """A refresh adds to an archive, so of that only the responses are compared."""
    return jobs.results(sitecomb) | {"archive": archived(sitecomb)}


def matches(sitecomb):
    return jobs.timeless((sitecomb.folder / "found.json").read_text())


GREP = ["grep", "needle", "SEED", "--rate", 0, "--format", "json", "--output", "found.json"]
CRAWLS = {
    "get": (["get", "SEED", "--rate", 0], files),
    "mirror": (["get", "SEED", "--rate", 0, "--convert-links"], files),
    "archive": (["archive", "SEED", "--rate", 0], archived),
    "job": (["run", "job.toml"], all_five),
    "grep": (GREP, matches),
}


class Released(Command):
    def _line(self, arguments, program):
        return super()._line(arguments, released.program())


def downloads(site):
    """The paths whose bodies were sent since this was last asked."""
    sent = [r.path for r in site.log if r.method == "GET" and r.status in (200, 206)]
    site.log.clear()
    return sent


def finished_paths(site, sitecomb):
    """What the state holds as done, read without migrating it."""
    query = f"SELECT url FROM urls WHERE verdict = {Verdict.DONE:d}"
    [folder] = [path.parent for path in sitecomb.folder.rglob("state.db")] or [None]
    rows = source.read(
        sitecomb.state or str(folder), lambda s: s.state.db.execute(query).fetchall()
    )
    return {url.removeprefix(site.origin) for (url,) in rows}


@pytest.mark.parametrize(
    ("state_kind", "crawl", "ending"),
    [
        *product(["sqlite"], CRAWLS, ["kill", "finished"]),
        # The job has every kind of result but converted links.
        *product(["postgresql"], ["job", "mirror"], ["kill", "finished"]),
        *product(["sqlite", "postgresql"], ["job"], ["budget"]),
        ("sqlite", "mirror", "budget"),
    ],
)
def test_nothing_saved_is_downloaded_again(site, sitecomb, stack, tmp_path, crawl, ending):
    # A chain, so that a page is not asked for until the one before it has been committed.
    for page, file, following in zip(["/", *PAGES], ["/", *FILES], [*PAGES, "/"], strict=True):
        links = f'<a href="{site.url(following)}">on</a> <a href="{file}">file</a>'
        site.html(page, f"<title>{page}</title><p>A needle in {page}</p>{links}")
    for file in FILES:
        site.file(file, f"a needle in {file}", "text/plain")
    line, results = CRAWLS[crawl]
    line = [site.url() if word == "SEED" else word for word in line]
    if crawl == "grep" and not sitecomb.state:
        line += ["--state", "state"]
    fresh = Command(tmp_path / "fresh")
    fresh.folder.mkdir()
    for command in sitecomb, fresh:
        jobs.write_job(command, [site.url()])
    assert fresh(*line).code == 0
    everything = set(downloads(site))

    old = stack.enter_context(closing(Released(sitecomb.folder, sitecomb.state)))
    if ending == "kill":
        assert kill_at_request(old, line, [site], 8)
        if old.state:
            with cluster.connect(old.state) as db:
                # This spares the test the ten seconds in which the lease would run out.
                db.execute("DELETE FROM leases")
    else:
        old(*line, *(["--max-pages", 3] if ending == "budget" else []))
    saved = finished_paths(site, old) & everything
    assert saved
    assert (saved == everything) == (ending == "finished")
    site.log.clear()

    assert sitecomb(*line).code == 0
    assert sorted(downloads(site)) == sorted(everything - saved)
    assert results(sitecomb) == results(fresh)

    # The next refresh brings an edit, and nothing else.
    site.file(FILES[0], "another needle", "text/plain")
    assert sitecomb(*line).code == 0
    assert downloads(site) == [FILES[0]]
    assert fresh(*line).code == 0
    assert results(sitecomb) == results(fresh)
