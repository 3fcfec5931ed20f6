"""A members' site built by script, behind a proxy, known only through its sitemap."""

import gzip
import json

import pytest

from tests.support import archives, cluster, needs
from tests.support.browser import code
from tests.support.command import files_in
from tests.support.proxies import microsocks, tinyproxy
from tests.support.traffic import unanswered
from tests.support.waiting import wait_until

APP = """
fetch("/api" + location.pathname).then(r => r.text()).then(text => {
  app.innerHTML = `<p>${text} <a href="/">home</a> <a href="/logout">out</a>`;
});
"""
JOB = """
seeds = {seeds}
output = "."
rate = 0
render = true
sitemaps = true
cookies = "cookies.txt"
ca_cert = "../ca.pem"
proxy = "{proxy}"
[list]
[get]
convert_links = true
[grep]
keyword = "needle"
[map]
[archive]
"""


class Club:
    def __init__(self, new_tls_site, folder):
        self.folder = folder
        self.cdn, *self.sites = (new_tls_site(f"127.0.0.{n}") for n in (2, 3, 4))
        code(self.cdn, "/app.js", APP)
        self.pages = [site.url(path) for site in self.sites for path in ("/", "/hidden")]
        shell = f"<body><div id=app></div><script src={self.cdn.url('/app.js')}></script>"
        for site in self.sites:
            site.gate = self._members_only
            site.file("/sitemap.xml", site.url("/hidden"))
            for path in ("/", "/hidden"):
                site.html(path, shell).file(f"/api{path}", "nee<b>dle</b>", "text/plain")
        lines = (f"127.0.0.{n}\tFALSE\t/\tTRUE\t0\tid\thunter1\n" for n in (2, 3, 4))
        (folder / "cookies.txt").write_text("".join(lines))

    def job(self, proxy):
        seeds = json.dumps([f"https://me:hunter2@{site.authority}/" for site in self.sites])
        (self.folder / "job.toml").write_text(JOB.format(seeds=seeds, proxy=proxy))
        return "job.toml"

    def assert_results(self, sitecomb):
        found = json.loads((self.folder / "grep.json").read_bytes())["results"]
        assert sorted(result["url"] for result in found) == self.pages
        assert sorted(sitecomb("grep", "needle", "archive", "-l").lines) == self.pages
        assert sitecomb("grep", "needle", "archive").out.count("\n") == len(self.pages)
        for site in self.sites:
            page = files_in(self.folder / "files")[f"{site.folder}/hidden.html"]
            assert b'nee<b>dle</b> <a href="index.html">' in page
            assert "/logout" not in site.requested
        archives.assert_readers_accept(sitecomb)
        archives.assert_index_is_true(sitecomb)

    def assert_no_leak(self, *said):
        assert not any({"Cookie", "Authorization"} & set(r.headers) for r in self.cdn.log)
        given = ("job.toml", "cookies.txt")
        files = [p for p in self.folder.rglob("*") if p.is_file() and p.name not in given]
        written = [(gzip.decompress if p.suffix == ".gz" else bytes)(p.read_bytes()) for p in files]
        for content in (*written, *map(str.encode, said)):
            assert not any(secret in content for secret in (b"hunter", b"bWU6aHVudGVy"))

    @staticmethod
    def _members_only(handler):
        sent = handler.headers["Cookie"], handler.headers["Authorization"]
        return sent != ("id=hunter1", "Basic bWU6aHVudGVyMg==") and handler.reply("", 403)


@pytest.fixture
def club(new_tls_site, sitecomb, ca_file):
    needs.program("chromium")
    return Club(new_tls_site, sitecomb.folder)


def test_a_killed_crawl_is_resumed_and_then_refreshed(club, sitecomb, stack, tmp_path):
    proxy = stack.enter_context(tinyproxy(tmp_path, "you:hunter3"))
    job = club.job(proxy.url("you:hunter3"))
    site = club.sites[0]
    answer = site.routes["/api/hidden"]
    site.route("/api/hidden", lambda handler: handler.stall())
    crawl = sitecomb.start("run", job)
    wait_until(lambda: site.requests_for("/api/hidden"))
    crawl.kill()
    crawl.wait()
    site.route("/api/hidden", answer)

    for _ in ("resume", "refresh"):
        run = sitecomb("run", job, "-v")

        assert run.code == 0, run.err
        club.assert_results(sitecomb)
    assert f"CONNECT {club.cdn.authority}" in proxy.log.read_text()
    club.assert_no_leak(run.err, sitecomb("report", ".", "--output", "report.html").err)


def test_two_workers_share_it(club, sitecomb, stack, tmp_path, database):
    job = club.job(stack.enter_context(microsocks(tmp_path, "you:hunter3")).url("you:hunter3"))
    with unanswered(*club.sites):
        workers = [sitecomb.start("run", job, "--state", database, "--rate", 10) for _ in range(2)]
        cluster.wait_for_rows(database, "SELECT 1 FROM workers WHERE busy > 0", 2)

    errors = [cluster.ended(worker)[1] for worker in workers]

    club.assert_results(sitecomb)
    assert "joining 1 worker" in "".join(errors)
    tables = cluster.ask(
        database, "SELECT tablename FROM pg_tables WHERE schemaname = current_schema"
    )
    club.assert_no_leak(*errors, str([cluster.ask(database, f"TABLE {t}") for (t,) in tables]))
