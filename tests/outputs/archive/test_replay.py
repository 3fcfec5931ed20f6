"""The tools that archivists use, on what `archive` wrote."""

import http.client
import json
import re
import shutil
import subprocess
import time
import zipfile
from contextlib import closing, contextmanager
from functools import partial
from html import unescape
from urllib.parse import urljoin

import pytest

from sitecomb.outputs.archive.index import search_key
from tests.support import namespace, needs
from tests.support.archives import archive, assert_readers_accept, files, records
from tests.support.browser import open_wacz
from tests.support.command import COMMAND, patched
from tests.support.nginx import free_port, listening


@contextmanager
def pywb(sitecomb):
    """Gives a function from a URL to its latest capture's status and body."""
    home, port = sitecomb.folder / "pywb", free_port()
    for pattern, folder in (("*.warc.gz", "archive"), ("*.cdxj", "indexes")):
        (target := home / "collections/test" / folder).mkdir(parents=True)
        for path in files(sitecomb, pattern):
            shutil.copy(path, target)

    def fetch(url, mode="id_"):
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
            connection.request("GET", f"/test/2999{mode}/{url}")
            response = connection.getresponse()
            return response.status, response.read()

    command = [needs.program("wayback"), "-b", "127.0.0.1", "-p", str(port)]
    with listening(command, port, cwd=home, stderr=subprocess.DEVNULL):
        yield fetch


def test_pywb_replays_the_python_manual_with_its_styles(new_nginx, sitecomb):
    root = needs.folder("/usr/share/doc/python3.11/html")
    needs.program("wayback")
    server = new_nginx(root, server="gzip on; gzip_types text/css;")
    url = server.url("/tutorial/classes.html")

    assert archive(sitecomb, server.url(), "--format", "warc", "--external", "none").code == 0

    assert_readers_accept(sitecomb)
    requests = len(server.log)
    with pywb(sitecomb) as replay:
        status, page = replay(url, "mp_")
        assert status == 200
        assert b"Python Scopes and Namespaces" in page
        source = (root / "tutorial/classes.html").read_text(encoding="utf-8")
        styles = re.findall(r'rel="stylesheet"[^>]* href="([^"]+)"', source)
        assert len(styles) >= 2
        # The theme imports the last of these through two others.
        for style in [*styles, "../_static/basic.css"]:
            status, sheet = replay(urljoin(url, unescape(style)), "cs_")
            assert (status, b"{" in sheet) == (200, True), style
        assert replay(server.url("/library/never-archived.html"))[0] == 404
    assert len(server.log) == requests


def test_pywb_replays_revisits_and_odd_urls(site, sitecomb):
    needs.program("wayback")
    odd = ["/Caf%C3%A9%20X.txt?b=2&A=1", "/a//b/", "/x%2525y?q=a%26b", "/s?sid=1&a"]
    site.page("/", "/untagged", "/old", *odd).redirect("/old", "/untagged")
    site.route("/untagged", lambda handler: handler.reply("same"))
    for path in odd:
        site.file(path)
    archive(sitecomb, site.url())
    [first] = files(sitecomb, "*.warc.gz")
    # Captures of one second would be told apart by luck, so the first are moved back a century.
    archive(sitecomb, site.url())
    index = sitecomb.folder / "archive/index.cdxj"
    lines = index.read_text().splitlines(keepends=True)
    lines = [line.replace(" 20", " 19", 1) if first.name in line else line for line in lines]
    index.write_text("".join(sorted(lines)))

    with pywb(sitecomb) as replay:
        assert replay(site.url("/untagged")) == (200, b"same")
        assert replay(site.url("/old"))[0] == 302
        for path in odd:
            assert replay(site.url(path)) == (200, f"content of {path}".encode())


def test_wacz_validate_accepts_the_package(site, sitecomb):
    program = needs.program("wacz")
    site.page("/", "/a", "/b.bin").page("/a").file("/b.bin")
    for _ in range(2):
        archive(sitecomb, site.url(), "--format", "wacz")
    [package] = files(sitecomb, "*.wacz")

    done = subprocess.run([program, "validate", "-f", package], capture_output=True, text=True)

    assert (done.returncode, "the passed WACZ is valid" in done.stdout) == (0, True), done.stdout
    with zipfile.ZipFile(package) as contents:
        pages = [json.loads(line) for line in contents.read("pages/pages.jsonl").splitlines()]
        assert [page["title"] for page in pages] == ["All Pages", "Page /", "Page /a"]
        assert contents.read("indexes/index.cdx") == files(sitecomb, "*.cdxj")[0].read_bytes()
        for path in files(sitecomb, "*.warc.gz"):
            assert contents.getinfo(f"archive/{path.name}").compress_type == zipfile.ZIP_STORED
            assert contents.read(f"archive/{path.name}") == path.read_bytes()


@pytest.fixture
def replaywebpage(new_nginx, tmp_path):
    with namespace.chromium() as browser:
        yield partial(open_wacz, browser.new_page(), new_nginx, tmp_path)


# The limit is lowered, so that small members are written as those of gigabytes are.
WITH_ZIP64 = patched("import zipfile; zipfile.ZIP64_LIMIT = 1_000")


@pytest.mark.parametrize(
    ("runs", "program"),
    [(1, COMMAND), (2, COMMAND), (1, WITH_ZIP64)],
    ids=["first", "refreshed", "zip64"],
)
def test_replaywebpage_opens_the_package_and_follows_links(
    site, sitecomb, replaywebpage, runs, program
):
    site.html("/", '<link rel=stylesheet href=/s.css><h1>Front</h1><a href="/untagged">on</a>')
    site.file("/s.css", "h1 { color: rgb(1, 2, 3) }", "text/css")
    site.route("/untagged", lambda handler: handler.reply('<a href="/edited">further</a>'))
    for run in range(runs):
        # Captures are told apart by the second.
        time.sleep(run)
        site.html("/edited", f"<p>Edition {run + 1}")
        assert archive(sitecomb, site.url(), "--format", "wacz", program=program).code == 0
    profiles = {r.fields["WARC-Profile"].rpartition("/")[2] for r in records(sitecomb, "revisit")}
    assert profiles == ({"server-not-modified", "identical-payload-digest"} if runs > 1 else set())
    [package] = files(sitecomb, "*.wacz")
    site.log.clear()

    frame = replaywebpage(package, site.url())

    frame.get_by_text("Front").wait_for()
    colour = """async heading => {
        if (document.readyState != 'complete') await new Promise(r => addEventListener('load', r));
        return getComputedStyle(heading).color;
    }"""
    assert frame.locator("h1").evaluate(colour) == "rgb(1, 2, 3)"
    frame.get_by_role("link", name="on").click()
    frame.get_by_role("link", name="further").click()
    assert frame.get_by_text("Edition").inner_text() == f"Edition {runs}"
    assert site.log == []


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://www.example.org/", "org,example)/"),
        ("http://www2.example.org:8080/A/b/", "org,example:8080)/a/b"),
        ("http://example.org/a?b=2&a=1&a", "org,example)/a?a&a=1&b=2"),
        ("http://example.org/%7Ea%20b%23", "org,example)/~a%20b%23"),
        (f"http://example.org/a?PHPSESSID={'0' * 32}&x=1", "org,example)/a?x=1"),
        ("http://[::1]:81/", "::1:81)/"),
    ],
)
def test_index_keys_are_those_that_pywb_looks_up(url, key):
    assert search_key(url) == key
