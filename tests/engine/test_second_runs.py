"""Later runs after outages, budgets, cookies, validators and shared folders."""

import gzip

import pytest
import tomli_w

from tests.support.command import COMMAND
from tests.support.kills import kill_at_request
from tests.support.pauses import IMPATIENT
from tests.support.transfers import assert_manifest_is_true, noise

NAMES = [f"{n:02}.txt" for n in range(30)]
DATE, OLDER = "Sun, 06 Nov 2022 08:49:37 GMT", "Sat, 01 Jan 2022 00:00:00 GMT"


def build(site):
    site.page("/", *NAMES)
    for name in NAMES:
        site.html(f"/{name[:2]}.html", f"<p>needle {name}").file(f"/{name}", type="text/plain")
    return site


def go_down(site, after=0):
    start = len(site.log)
    site.gate = lambda handler: len(site.log) > start + after and handler.hang_up()


def downloads(site):
    return sorted(request.path for request in site.log if request.status == 200)


@pytest.mark.parametrize("cause", ["outage", "budget", "one error"])
def test_a_fragment_goes_beside_a_whole_result_file(site, sitecomb, cause):
    build(site).page("/", *(f"{name[:2]}.html" for name in NAMES))
    outputs = {"list": {}, "map": {}, "grep": {"keyword": "needle"}}
    outputs["archive"] = {"format": "wet", "wet_file": "../corpus.wet.gz"}
    job = {"seeds": site.url(), "rate": 0, "retries": 0, "connections": 1} | outputs
    (sitecomb.folder / "job.toml").write_text(tomli_w.dumps(job))
    assert sitecomb("run", "job.toml").code == 0
    crawl = sitecomb.folder / "crawl"
    files = [crawl / name for name in ("urls.txt", "map.json", "grep.json", "corpus.wet.gz")]
    before = [file.read_bytes() for file in files]

    if cause == "outage":
        go_down(site, after=4)
    elif cause == "one error":
        site.gate = lambda handler: handler.path == "/07.html" and handler.reply("", 500)
    run = sitecomb("run", "job.toml", *(("--max-pages", 3) if cause == "budget" else ()))

    assert run.code == (0 if cause == "budget" else 3)
    assert [file.read_bytes() for file in files] == before
    assert {path.stem for path in crawl.glob("*.partial")} == {file.name for file in files}

    site.gate = None
    assert sitecomb("run", "job.toml").code == 0
    assert list(crawl.glob("*.partial")) == []
    assert files[0].read_bytes() == before[0]
    assert gzip.decompress(files[3].read_bytes()).count(b"needle") == len(NAMES)


def test_a_link_that_is_always_broken_does_not_hold_a_result_back(site, sitecomb):
    site.page("/", "a", "b", "broken").page("/a").page("/b").status("/broken", 500)
    command = (site.url(), "-o", "urls.txt", "--state", "state", "--retries", 0)
    sitecomb.list(*command)
    site.page("/", "a", "broken")

    assert sitecomb.list(*command).code == 3
    assert (sitecomb.folder / "urls.txt").read_text().split() == [site.url(), site.url("/a")]


@pytest.mark.parametrize("outage", ["closed", "503", "503 but robots.txt"])
def test_an_outage_leaves_the_queue_for_the_next_run(site, sitecomb, outage):
    sitecomb.get(build(site).url(), "--max-pages", 21)
    if outage == "closed":
        go_down(site)
    else:
        spared = "/robots.txt" if "robots" in outage else None
        wait = {"Retry-After": 0}
        site.gate = lambda handler: handler.path != spared and handler.reply("", 503, headers=wait)
    program = IMPATIENT if "robots" in outage else COMMAND
    for _ in range(2):
        run = sitecomb.get(site.url(), "--retries", 0, program=program)
        assert (run.code, "stays queued" in run.err) == (3, True), run.err
    site.gate = None
    site.log.clear()

    assert sitecomb.get(site.url()).code == 0

    assert sorted(site.requested) == downloads(site)
    assert (len(site.requested), len(sitecomb.saved())) == (10, 31)


def test_a_site_that_stays_down_does_not_keep_another_from_refreshing(site, other_site, sitecomb):
    seeds = (build(site).url(), build(other_site).url(), "--retries", 0)
    go_down(other_site, after=5)
    sitecomb.get(*seeds)
    site.file("/00.txt", "edited", "text/plain")

    assert [sitecomb.get(*seeds).code for _ in range(2)] == [3, 3]
    assert sitecomb.content(site.url("/00.txt")) == b"edited"


@pytest.fixture
def with_cookie(site):
    """The front page sets a cookie that the files need, but not when it answers 304."""
    links = "".join(f"<a href={name}>a file</a>" for name in NAMES).encode()

    def front(handler):
        cookie = {} if handler.headers["If-None-Match"] else {"Set-Cookie": "pass=s3cr3tvalue"}
        handler.reply_like_a_file_server(links, "text/html", cookie)

    build(site).route("/", front)
    site.gate = lambda handler: (
        handler.path[1:] in NAMES
        and handler.headers["Cookie"] != "pass=s3cr3tvalue"
        and handler.reply("", 403)
    )


@pytest.mark.usefixtures("with_cookie")
def test_a_later_run_gets_the_sites_cookie_again(site, sitecomb):
    command = ["get", site.url(), "--rate", 0, "--connections", 1]
    assert kill_at_request(sitecomb, command, [site], 9, linger=0.3)

    assert [sitecomb(*command).code for _ in range(2)] == [0, 0]

    assert len(sitecomb.saved()) == 31
    assert [request for request in site.log if request.status == 403] == []
    stored = b"".join(p.read_bytes() for p in sitecomb.downloads.rglob("*") if p.is_file())
    assert b"s3cr3tvalue" not in stored


@pytest.mark.parametrize("damage", [b"", b"the first", b"THE FIRST HALF"], ids=repr)
def test_a_file_that_was_damaged_on_disk_is_fetched_again(site, sitecomb, damage):
    url = site.file("/a.txt", "the first half", headers={"Last-Modified": DATE}).url("/a.txt")
    sitecomb.get(url)
    (sitecomb.downloads / site.folder / "a.txt").write_bytes(damage)

    run = sitecomb.get(url)

    assert (run.code, "kept your" in run.err, "0 changed" in run.err) == (0, True, True)
    assert sitecomb.content(url) == b"the first half"
    assert sitecomb.saved(site.folder)["a.txt"] == damage
    assert sitecomb.manifest()[url]["size"] == len("the first half")
    assert "1 unchanged" in sitecomb.get(url).err


@pytest.mark.parametrize("where", ["another site", "the same site"])
def test_another_crawl_leaves_a_mirror_and_its_position_alone(site, other_site, sitecomb, where):
    build(site).page("/", *(f"/{name}" for name in NAMES))
    other = other_site if where == "another site" else site
    sitecomb.get(site.url(), "--convert-links", "--max-pages", 11)
    before = sitecomb.saved()
    assert b'href="00.txt"' in sitecomb.content(site.url())

    assert sitecomb.get(other.file("/x.zip", noise(99)).url("/x.zip")).code == 0
    assert sitecomb.saved().items() > before.items()
    site.log.clear()
    run = sitecomb.get(site.url(), "--convert-links")

    assert (run.code, "resuming: 11 done" in run.err, len(site.requested)) == (0, True, 20)
    assert_manifest_is_true(sitecomb)
    assert "31 unchanged" in sitecomb.get(site.url(), "--convert-links").err


def dated(body, date):
    def answer(handler):
        if handler.headers["If-Modified-Since"] in (DATE, date):
            return handler.begin(304, {})
        content = body(handler) if callable(body) else body
        return handler.reply(content, type="text/plain", headers={"Last-Modified": date})

    return answer


@pytest.mark.parametrize(
    "logins",
    [
        [(), ("--cookies", "cookies.txt")],
        [("--header", "Cookie: id=ann"), ("--header", "Cookie: id=bob")],
        [(), ("--header", "Accept-Language: fr")],
        [("--auth-no-challenge", "--user", login) for login in ("ann:first", "bob:second")],
        [("--user", "ann:first"), ("--user", "ann:first", "--auth-no-challenge")],
    ],
    ids=["cookies", "another member", "language", "password", "password sent unasked"],
)
def test_validators_belong_to_whoever_was_given_them(site, sitecomb, logins):
    (sitecomb.folder / "cookies.txt").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tid\tann\n")
    names = ("Cookie", "Accept-Language", "Authorization")
    site.route("/a.txt", dated(lambda h: f"for {[h.headers[name] for name in names]}", DATE))
    saved = []
    for login in (*logins, logins[1]):
        sitecomb.get(site.url("/a.txt"), *login)
        saved.append(sitecomb.content(site.url("/a.txt")))

    assert saved[0] != saved[1]
    assert [request.status for request in site.requests_for("/a.txt")] == [200, 200, 304]


@pytest.mark.parametrize("target", ["/{}/app.zip", "/get/app.zip?version={}"])
def test_validators_belong_to_the_url_that_gave_them(site, sitecomb, target):
    site.route(target.format("2.0"), dated("withdrawn", DATE))
    site.route(target.format("1.9"), dated("stable", OLDER))
    for version in ("2.0", "1.9", "1.9"):
        site.redirect("/latest/app.zip", target.format(version))
        assert sitecomb.get(site.url("/latest/app.zip")).code == 0

    assert sitecomb.content(site.url("/latest/app.zip")) == b"stable"
    assert [request.status for request in site.requests_for(target.format("1.9"))] == [200, 304]
