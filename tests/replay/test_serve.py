"""What `serve` answers, and what it keeps to itself."""

import gzip
import http.client
import json
import random
import re
import shutil
import signal
import socket
import subprocess
from urllib.parse import urljoin, urlsplit

import pytest

from tests.support import needs, released
from tests.support.archives import archive
from tests.support.serving import ask, visit

FRONT = (
    '<title>Café</title><link rel=stylesheet href="/theme?v=2"><a href=docs>a</a>'
    '<a href="view?id=1&amp;b=x+y">b</a><a href=/old>c</a><video src=media/film.mp4></video>'
)
FILM = random.Random(1).randbytes(3_000_000)


@pytest.fixture
def varied(site):
    site.html("/", FRONT).redirect("/docs", "/docs/", 301).redirect("/old", "/view?id=2")
    site.html("/docs/", "<a href=../>up</a><a href=/search.html>s</a><a href=/view>v</a>")
    site.html("/search.html", "search").html("/view", "no id")
    site.html("/view?id=1&b=x+y", "one").html("/view?id=2", "two")
    site.file("/theme?v=2", gzip.compress(b"p{}"), "text/css", {"Content-Encoding": "gzip"})
    return site.file("/media/film.mp4", FILM, "video/mp4")


def remove(folder, *patterns):
    for path in [path for pattern in patterns for path in folder.glob(pattern)]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()


@pytest.mark.parametrize(
    ("command", "removed", "served"),
    [
        ("get", "", "out"),
        ("get", "manifest.jsonl", "out"),
        ("get --convert-links", "", "out"),
        ("get --convert-links --layout type", "", "out"),
        ("get --convert-links --state kept", "", "kept"),
        ("archive", "", "out"),
        ("archive", ".sitecomb index.cdxj", "out"),
        ("archive --format wacz", "*.warc.gz", "out/archive.wacz"),
        ("released get --convert-links", "", "out"),
        ("released archive", "", "out"),
    ],
)
def test_the_site_is_served_as_it_was_sent(varied, sitecomb, serve, command, removed, served):
    program = {"program": released.program()} if command.startswith("released") else {}
    words = command.removeprefix("released ").split()
    # The second run leaves an archive with revisits.
    for _ in range(1 + (words[0] == "archive")):
        assert sitecomb(*words, varied.url(), "-o", "out", "--rate", 0, **program).code == 0
    remove(sitecomb.folder / "out", *removed.split())
    varied.log.clear()

    server = serve(served)

    front, style = ask(server, "/"), ask(server, "/theme?v=2")
    assert (front.body, front.headers["Content-Type"]) == (
        FRONT.encode(),
        "text/html; charset=utf-8",
    )
    assert (style.body, style.headers.get_content_type()) == (b"p{}", "text/css")
    assert ask(server, "/old").headers["Location"] == f"{server.url}view?id=2"
    for target, body in {
        "/old": b"two",
        "/view?b=x%20y&id=1": b"one",
        "/view?id=2&_=1700000000000": b"two",
        "/view?id=2&utm_source=news&gclid=1": b"two",
        "/search.html?q=tide": b"search",
        "/index.html": FRONT.encode(),
        "/media/film.mp4": FILM,
    }.items():
        assert visit(server, target).body == body, target
    assert b"up" in visit(server, "/docs").body
    assert ask(server, "/view?id=3").status == 404
    for wanted, first, last in [
        ("2000000-", 2000000, 2999999),
        ("5-9", 5, 9),
        ("-1", *[2999999] * 2),
    ]:
        part = ask(server, "/media/film.mp4", Range=f"bytes={wanted}")
        assert (part.status, part.body) == (206, FILM[first : last + 1])
        assert part.headers["Content-Range"] == f"bytes {first}-{last}/3000000"
    assert ask(server, "/media/film.mp4", Range="bytes=3000000-").status == 416
    assert ask(server, "/media/film.mp4", "HEAD").headers["Content-Length"] == "3000000"
    assert (server.missing, varied.log) == ([varied.url("/view?id=3")], [])


@pytest.mark.parametrize("layout", ["tree", "type"])
def test_converted_links_work_without_the_state(varied, sitecomb, serve, layout):
    sitecomb.get(varied.url(), "--convert-links", "--layout", layout)
    remove(sitecomb.downloads, ".sitecomb")

    server = serve("downloads")

    links = re.findall(r'href="?([^">]+)', ask(server, "/").body.decode().replace("&amp;", "&"))
    bodies = [
        visit(server, urljoin(server.url, link).removeprefix(server.url[:-1])) for link in links
    ]
    assert [answer.status for answer in bodies] == [200] * 4
    assert [answer.body[-3:] for answer in bodies] == [b"p{}", b"/a>", b"one", b"two"]


@pytest.mark.parametrize("removed", ["", ".sitecomb"])
def test_an_entry_page_is_served_as_the_redirect_that_it_stands_for(site, sitecomb, serve, removed):
    site.redirect("/", "/w/index.php?title=Caf%C3%A9").html("/w/index.php?title=Caf%C3%A9", "main")
    sitecomb.get(site.url(), "--convert-links")
    remove(sitecomb.downloads, *removed.split())

    server = serve("downloads")

    for target in ("/", "/index.html"):
        assert ask(server, target).headers["Location"] == f"{server.url}w/index.php?title=Caf%C3%A9"
    assert visit(server, "/").body.endswith(b"main")


@pytest.mark.parametrize("removed", ["", ".sitecomb"])
def test_converted_scripts_and_playlists_are_served_with_their_urls(site, sitecomb, serve, removed):
    imports = '<script type=importmap>{"imports": {"lib/": "/v2/"}}</script>'
    site.html("/", "<a href=/a/b/>on</a>")
    site.html("/a/b/", f"{imports}<script type=module src=/m?v=1></script><video src=/play>")
    site.file("/m?v=1", "import '/n?v=2'; import 'lib/x/y.js'", "text/javascript")
    site.file("/n?v=2", "", "text/javascript").file("/v2/x/y.js", "", "text/javascript")
    site.file("/play", "#EXTM3U\n#EXTINF:4,\n/0.ts?t=1\n#EXT-X-ENDLIST", "application/x-mpegurl")
    site.file("/0.ts?t=1", type="video/mp2t")
    sitecomb.get(site.url(), "--convert-links")
    remove(sitecomb.downloads, *removed.split())

    server = serve("downloads")

    for target, references in {
        "/a/b/": ['"/v2/"', "=/m?v=1>", "=/play>"],
        "/m?v=1": ["'/n?v=2'", "'lib/x/y.js'"],
        "/play": ["\n/0.ts?t=1\n"],
    }.items():
        body = ask(server, target, Sec_Fetch_Dest="empty").body.decode().replace("&#61;", "=")
        assert all(each in body.replace(server.url, "/") for each in references), body


def test_a_job_gives_its_files_and_its_archive_but_not_its_other_results(site, sitecomb, serve):
    site.page("/", "/a.pdf").file("/a.pdf", "%PDF-1.4", "application/pdf")
    (sitecomb.folder / "job.toml").write_text(
        f'seeds = ["{site.url()}"]\nrate = 0\n[list]\n[text]\ntype = ["html"]\n'
        '[get]\ntype = ["pdf"]\npath_template = "{name}"\nsidecar_path = "{file}.txt"\n'
        'output = "papers"\n[archive]\ntype = ["html"]\n'
    )
    assert sitecomb("run", "job.toml").code == 0

    server = serve("crawl")

    assert (ask(server, "/").body[:7], ask(server, "/a.pdf").body) == (b"<title>", b"%PDF-1.4")
    assert [ask(server, path).status for path in ("/urls.txt", "/a.pdf.txt")] == [404, 404]
    assert ask(serve("crawl/text"), "/a.pdf").status == 404


def test_an_archive_gives_the_newest_good_capture(site, sitecomb, serve):
    site.page("/", "/edited", "/broken").html("/edited", "first").html("/broken", "whole")
    archive(sitecomb, site.url())
    site.html("/edited", "second").status("/broken", 500)
    archive(sitecomb, site.url(), "--retries", 0)

    server = serve("archive")

    assert (ask(server, "/edited").body, ask(server, "/broken").body) == (b"second", b"whole")


def test_a_warc_from_wget_is_served(varied, sitecomb, serve):
    wget = [needs.program("wget"), "-qr", "--warc-file=site", "--no-warc-compression", varied.url()]
    subprocess.run([*wget, "-e", "robots=off"], cwd=sitecomb.folder, check=True)

    server = serve("site.warc")

    assert (ask(server, "/").body, visit(server, "/old").body) == (FRONT.encode(), b"two")
    assert ask(server, "/media/film.mp4", Range="bytes=-9").body == FILM[-9:]


def test_a_redirect_to_what_was_not_saved_does_not_go_round(site, sitecomb, serve):
    site.page("/", "/a/index.html", "/b/").redirect("/a/index.html", "/a/").redirect("/b/", "/b")
    sitecomb.get(site.url())

    server = serve("downloads")

    assert [visit(server, path).status for path in ("/a/index.html", "/b/")] == [404, 404]


def test_a_visit_begins_at_the_seed_or_at_a_list_of_what_is_there(site, sitecomb, serve):
    site.redirect("/wiki", "/wiki/Main").page("/wiki/Main")
    site.listing("/pub/", "a&b.txt").file("/pub/a%26b.txt")
    sitecomb.get(site.url("/wiki"), "-o", "wiki")
    sitecomb.get(site.url("/pub/"), "-o", "pub")

    assert b"Page /wiki/Main" in visit(serve("wiki"), "/").body
    files = serve("pub")
    assert b"What is saved" in visit(files, "/").body
    listing = ask(files, "/pub/")
    assert (listing.status, f'"{files.url}pub/a%26b.txt"' in listing.body.decode()) == (200, True)


def test_absolute_urls_lead_to_the_server_and_the_text_is_untouched(
    site, other_site, sitecomb, serve
):
    own, cdn = site.origin, other_site.origin
    page = (
        '<a href="{own}/">{text}/</a><img srcset="{cdn}/a.png 2x"><a href="{away}/x">x</a>'
        '<img src="/small?of={cdn}/a.png">'
        '<script src={own}/app.js></script><script>u = "{escaped}"; v = "http://127.0.0.9/"</script>'
    )
    values = {"own": own, "cdn": cdn, "away": "http://127.0.0.9", "text": own}
    site.html("/", page.format(**values, escaped=cdn.replace("/", r"\/")))
    site.file("/app.js", f'get("//{site.authority}/")', "text/javascript")
    other_site.file("/a.png", "picture", "image/png")
    site.file(f"/small?of={cdn}/a.png", "small", "image/png")
    sitecomb.get(site.url(), "--external", "assets")

    server = serve("downloads")

    local = {name: server.address_of(url)[:-1] for name, url in values.items()} | {"text": own}
    escaped = local["cdn"].replace("/", r"\/")
    assert ask(server, "/").body.decode() == page.format(**local, escaped=escaped)
    assert ask(server, urlsplit(server.address_of(f"{cdn}/a.png")).path).body == b"picture"
    assert (
        ask(server, "/app.js", Sec_Fetch_Dest="script").body.decode() == f'get("{server.url[5:]}")'
    )
    assert ask(server, f"/small?of={local['cdn']}/a.png").body == b"small"
    assert ask(server, "/app.js").body == sitecomb.content(site.url("/app.js"))


def test_nothing_but_the_results_is_served(site, sitecomb, serve):
    site.page("/", "/a.txt", "/in/b.txt").file("/a.txt").file("/in/b.txt")
    sitecomb.get(site.url())
    remove(sitecomb.downloads, "*/a.txt", "*/in")
    mirror, outside = sitecomb.downloads / site.folder, sitecomb.folder / "b.txt"
    for path in (outside, mirror / "notes.txt"):
        path.write_text("private")
    (mirror / "a.txt").symlink_to(outside)
    (mirror / "in").symlink_to(sitecomb.folder)
    row = sitecomb.manifest()[site.url()] | {"type": "text/plain"}
    with (sitecomb.downloads / "manifest.jsonl").open("a") as manifest:
        for name, path in {"/state": ".sitecomb/state.db", "/up": "../b.txt"}.items():
            print(json.dumps(row | {"url": site.url(name), "path": path}), file=manifest)

    server = serve("downloads")

    for target in (
        *("/a.txt", "/in/b.txt", "/notes.txt", "/state", "/up", "/manifest.jsonl"),
        *("/.sitecomb/state.db", "/../../b.txt", "/%2e%2e/%2e%2e/b.txt", "/..%2fb.txt", "/%00"),
    ):
        assert ask(server, target).status == 404, target
    port = urlsplit(server.url).port
    hosts = {f"localhost:{port}": 200, f"example.org:{port}": 403, "127.0.0.1.example.org": 403}
    assert {host: ask(server, "/", Host=host).status for host in hosts} == hosts
    assert b"<b>" not in ask(server, "/?<b>=1", "POST", b"").body
    # It would not be free if the server listened on every address.
    socket.create_server(("127.0.0.2", port)).close()


def test_the_command_prints_its_address_first_and_names_what_is_missing(site, sitecomb):
    sitecomb.get(site.page("/").url())
    process = sitecomb.start("serve", "downloads")

    address = process.stdout.readline().strip()

    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/", address)
    assert [ask(address, path).status for path in ("/", "/gone", "/gone")] == [200, 404, 404]
    second = sitecomb("serve", "downloads", "--port", port := urlsplit(address).port)
    assert (second.code, f"--port: cannot listen on {port}" in second.err) == (2, True)
    process.send_signal(signal.SIGINT)
    out, err = process.communicate(timeout=60)
    assert (process.returncode, out) == (130, "")
    assert err.strip().splitlines()[1:] == [f"not saved: {site.url('/gone')}"]


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ("absent", "cannot read absent: No such file"),
        (".", "holds nothing to serve"),
        ("notes.txt", "no WARC or WACZ file"),
        ("https://example.org/", "not a URL"),
    ],
)
def test_what_cannot_be_served_is_refused(sitecomb, given, said):
    (sitecomb.folder / "notes.txt").write_text("notes")

    run = sitecomb("serve", given)

    assert (run.code, run.out, said in run.err) == (2, "", True), run.err


def test_a_damaged_archive_gives_what_is_left_of_it(varied, sitecomb, serve):
    archive(sitecomb, varied.url())
    [warc] = (sitecomb.folder / "archive").glob("*.warc.gz")
    warc.write_bytes(warc.read_bytes()[:1_000_000])

    server = serve("archive")

    assert ask(server, "/").body == FRONT.encode()
    assert ask(server, "/media/film.mp4", Range="bytes=2000000-").status == 500
    with pytest.raises(http.client.IncompleteRead):
        ask(server, "/media/film.mp4")
