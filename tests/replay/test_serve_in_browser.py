"""Served pages in Chromium: they have what was saved, and reach nothing else."""

import gzip
import json

import pytest

from sitecomb.replay import server as server_module
from tests.support.archives import archive
from tests.support.browser import code, scripted, watched_page
from tests.support.site import Handler


@pytest.mark.parametrize("command", ["get", "archive"])
def test_several_origins_load_as_they_did(browser, site, new_site, sitecomb, serve, command):
    cdn, second = new_site(), new_site()
    cdn.file("/css/s.css", "@import '/more.css';", "text/css")
    cdn.file("/more.css", "h1 { color: rgb(1, 2, 3) }", "text/css")
    code(
        cdn, "/app.js", f"fetch('{site.url('/data')}').then(r => r.text()).then(t => out.append(t))"
    )
    site.file("/data", "from the site", "text/plain").file("/more.css", "h1 {}", "text/css")
    policy = f"default-src {cdn.origin} {site.origin}"
    site.html(
        "/",
        f'<meta http-equiv=Content-Security-Policy content="{policy}">'
        f"<link rel=stylesheet href={cdn.url('/css/s.css')}><link rel=stylesheet href=/more.css>"
        f"<h1 id=out></h1><script src=//{cdn.authority}/app.js></script>"
        f"<a href={second.url('/a/b')}>second</a>",
    )
    scripted(second, "/a/b", "show('at ' + location.pathname)", f"<a href={site.url()}>back</a>")
    seeds = site.url(), second.url("/a/b")
    run = sitecomb(command, *seeds, "--render", "--external", "assets", "--rate", 0, "-o", "out")
    assert (run.code, len(site.requests_for("/data"))) == (0, 1), run.err
    for each in (site, cdn, second):
        each.close()
    page, failed = watched_page(browser)

    page.goto(serve("out").address_of(site.url()))

    page.get_by_text("from the site").wait_for()
    assert page.evaluate("getComputedStyle(out).color") == "rgb(1, 2, 3)"
    page.get_by_text("second").click()
    page.get_by_text("at /a/b").wait_for()
    page.get_by_text("back").click()
    page.get_by_text("from the site").wait_for()
    assert failed == []


def test_an_archived_query_by_post_gets_its_own_answer(browser, site, sitecomb, serve, monkeypatch):
    def answer(handler):
        sent = json.loads(handler.rfile.read(int(handler.headers["Content-Length"])))
        handler.reply(f"answer to {sent['query']}", type="text/plain")

    monkeypatch.setattr(Handler, "do_POST", Handler.do_GET, raising=False)
    script = """(async () => { for (const query of ['{a}', '{b}']) {
        show(await (await fetch('/api', {method: 'POST', body: JSON.stringify({query})})).text())
    }})()"""
    assert (
        archive(sitecomb, scripted(site, "/", script).route("/api", answer).url(), "--render").code
        == 0
    )
    page, _ = watched_page(browser)

    page.goto(serve("archive").url)

    page.wait_for_function("app.childNodes.length == 4")
    assert page.inner_text("#app").split("\n")[:2] == ["answer to {a}", "answer to {b}"]


@pytest.mark.parametrize("knows_allowlists", [True, False])
def test_a_page_cannot_reach_a_live_site(
    browser, site, new_site, sitecomb, serve, monkeypatch, knows_allowlists
):
    if not knows_allowlists:
        monkeypatch.delitem(server_module._ON_EVERY_ANSWER, "connection-allowlist")
    live = new_site()
    # Put together by the script, so that no relinking can see it.
    start = f"const live = 'http:/' + '/{live.authority}/';"
    loads = f"""{start}
        const failure = (thing) => new Promise(done => thing.onerror = done);
        const make = (tag) => Object.assign(document.createElement(tag), {{src: live}});
        const load = (tag) => failure(app.appendChild(make(tag)));
        navigator.sendBeacon(live);
        app.append(make('iframe'));
        Promise.allSettled([
            fetch(live), import(live), load('img'), load('script'), load('video'),
            failure(new EventSource(live)), failure(new WebSocket(live.replace('http', 'ws'))),
        ]).then(() => show('all refused'));"""
    scripted(site, "/", loads, f"<img src={live.url('/a.png')}>")
    scripted(site, "/script", f"{start} location = live")
    site.html("/meta", f"<meta http-equiv=refresh content='0; url={live.url()}'>")
    scripted(site, "/link", "", f"<a href={live.url()}>go</a>")
    scripted(site, "/tab", f"{start} to.href = live", "<a id=to target=_blank>go</a>")
    scripted(site, "/popup", start, "<button onclick='window.open(live)'>go</button>")
    sitecomb.get("--urls", "-", input="\n".join(map(site.url, site.routes)).encode())
    server, (page, _) = serve("downloads"), watched_page(browser)
    site.log.clear()

    page.goto(server.url)
    page.get_by_text("all refused").wait_for()
    for path in ("script", "meta", "link"):
        page.goto(server.url + path, wait_until="commit")
        if path == "link":
            page.get_by_text("go").click()
        page.get_by_role("heading", name="Not saved").wait_for()
    for path in ("tab", "popup"):
        page.goto(server.url + path)
        with page.context.expect_page() as opened:
            page.get_by_text("go").click()
        opened.value.get_by_role("heading", name="Not saved").wait_for()

    assert (live.log, site.log, live.url() in server.missing) == ([], [], True)


def test_the_browser_holds_back_a_script_that_has_no_guard(
    browser, site, new_site, sitecomb, serve
):
    live = new_site()
    script = f"<script>onclick = () => location = 'http:/' + '/{live.authority}/'</script>"
    site.file("/a.svg", f'<svg xmlns="http://www.w3.org/2000/svg">{script}</svg>', "image/svg+xml")
    sitecomb.get(site.url("/a.svg"))
    page, _ = watched_page(browser)
    page.goto(serve("downloads").url + "a.svg")

    with page.expect_event("framenavigated"):
        page.mouse.click(5, 5)

    assert (page.url, live.log) == ("chrome-error://chromewebdata/", [])


def test_packed_files_charsets_and_download_names_work(browser, site, sitecomb, serve):
    packed = {"Content-Encoding": "gzip"}
    drawing = b'<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>'
    site.file("/a.svgz", gzip.compress(drawing), "image/svg+xml", packed)
    site.file("/a.js.gz", gzip.compress(b"out.append(' ran')"), "text/javascript", packed)
    site.file("/get?id=1", "a,b", "text/csv", {"Content-Disposition": "attachment; filename=t.csv"})
    markup = "<a id=out href=/get?id=1>Ёж</a><img id=pic src=a.svgz><script src=a.js.gz></script>"
    site.file("/", markup.encode("koi8-r"), "text/html; charset=koi8-r")
    sitecomb.get(site.url())
    page, failed = watched_page(browser)

    page.goto(serve("downloads").url)

    assert page.evaluate("[out.textContent, pic.naturalWidth]") == ["Ёж ran", 7]
    assert failed == []
    with page.expect_download() as download:
        page.click("#out")
    assert download.value.suggested_filename == "t.csv"
