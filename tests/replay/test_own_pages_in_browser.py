"""Our own pages in Chromium, and the walls between them and each saved site."""

import base64
from urllib.parse import urlsplit

import pytest

from tests.support.browser import code, scripted, watched_page

MARKUP = "<img src=x onerror=alert(1)>"
ESCAPED = MARKUP.replace("<", "&lt;")
PATH = "/docs/%3Cimg%20src=x%20onerror=alert(1)%3E"
PIXEL = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")


@pytest.mark.parametrize("command", ["get", "archive"])
def test_three_nights_can_be_browsed_with_no_script_on_a_phone(
    browser, site, sitecomb, serve, command
):
    site.page("/", PATH)
    for depth in ("nine", "eight", "seven"):
        site.html(PATH, f"<title>{ESCAPED}</title><p>The berth {ESCAPED} is {depth} metres deep")
        assert sitecomb(command, site.url(), "--rate", 0, "-o", "out").code == 0
    phone = {"viewport": {"width": 360, "height": 700}, "color_scheme": "dark"}
    page = browser.new_page(java_script_enabled=False, **phone)

    def follow(name, number=0):
        page.get_by_role("link", name=name).nth(number).press("Enter")

    def shows(words):
        page.get_by_text(words).first.wait_for()
        assert page.locator("img, script").count() == 0
        assert page.locator("html").evaluate("root => root.scrollWidth") <= 360

    page.goto(serve("out").url)
    follow("Start page")
    shows("What is saved")
    row = page.get_by_role("row", name=site.authority).inner_text().split()
    assert (row[2:4], row[-1]) == (["2", "0"], "3")
    follow("Folders")
    follow("docs/")
    shows(MARKUP)
    follow("Versions")
    shows("3 versions are kept")
    page.locator("[name=old]").last.check()
    page.get_by_role("button", name="Compare").press("Enter")
    shows(f"The berth {MARKUP} is seven")
    assert page.locator("del mark, ins mark").all_inner_texts() == ["nine", "seven"]
    follow("Changes")
    follow("Pass 2")
    shows(f"The berth {MARKUP} is nine")
    page.get_by_text("As of now").press("Enter")
    page.get_by_role("banner").get_by_role("link", name="pass 1").press("Enter")
    shows("was the first")
    follow("Sites")
    follow(site.authority)
    follow("a link")
    page.get_by_text("nine metres").wait_for()
    page.get_by_text("Shown as of").wait_for()
    follow("Start page")
    page.get_by_role("searchbox").fill("berths")
    page.keyboard.press("Enter")
    shows(f"The berth {MARKUP} is seven")
    shows("whatever date is chosen")
    follow(MARKUP)
    page.get_by_text("Saved 20").wait_for()
    assert "seven metres" in page.inner_text("body")


@pytest.mark.parametrize(
    "markup",
    [
        "<style>* { display: none } html, body, p { display: block }</style><p>one<p>two",
        "<html><frameset cols=*><frame></frameset></html>",
    ],
)
def test_the_bar_leaves_the_page_as_it_was(browser, site, sitecomb, serve, markup):
    sitecomb.get(site.html("/", markup).url())
    page, _ = watched_page(browser)
    layout = "[document.body.outerHTML, document.documentElement.getBoundingClientRect().height]"
    page.goto(site.url())
    live = page.evaluate(layout)

    page.goto(serve("downloads").url)

    assert page.evaluate(layout) == live
    page.get_by_role("link", name="Versions").click()
    page.get_by_text("1 version is kept").wait_for()


# Each way returns what the script could read by it.
READING = """async ([addresses, pictures]) => {
    const loaded = (element) => new Promise((done) => {
        element.onload = element.onerror = () => done(element);
        document.body.append(element);
    });
    const make = (tag, details) => loaded(Object.assign(document.createElement(tag), details));
    const attempt = async (way) => { try { return String(await way()) } catch { return '' } };
    const opened = async (address) => {
        const other = window.open(address);
        const isLoading = () =>
            other.location.href === 'about:blank' || other.document.readyState !== 'complete';
        while (!other.closed && isLoading()) {
            await new Promise((done) => setTimeout(done, 10));
        }
        return other.document.documentElement.outerHTML + other.location.href;
    };
    const ways = addresses.flatMap((src) => [
        async () => (await fetch(src)).text(),
        async () => (await make('iframe', {src})).contentDocument.documentElement.outerHTML,
        async () => JSON.stringify(await import(src, {with: {type: 'json'}})),
        () => opened(src),
    ]);
    ways.push(...pictures.map((src) => async () => {
        const canvas = document.createElement('canvas');
        canvas.getContext('2d').drawImage(await make('img', {src}), 0, 0);
        return canvas.toDataURL();
    }));
    ways.push(() => document.cookie, async () => {
        await navigator.serviceWorker.register('/worker.js');
        return (await fetch('/from-the-worker')).text();
    });
    const stuck = (number) => new Promise((done) => setTimeout(done, 30_000, `${number} is stuck`));
    const read = [];
    for (const way of ways) read.push(await Promise.race([attempt(way), stuck(read.length)]));
    return read;
}"""


def test_a_script_reads_neither_another_site_nor_our_pages(
    browser, site, new_site, sitecomb, serve
):
    other, files = new_site(), new_site()
    scripted(other, "/", "document.cookie = 'a=secret'; show(document.cookie)", "<img src=/a.gif>")
    other.file("/a.gif", PIXEL, "image/gif")
    files.file("/a.json", '"secret"', "application/json")
    code(site, "/worker.js", "onfetch = (event) => event.respondWith(new Response('secret'))")
    for seed in (other.url(), files.url("/a.json"), site.page("/", "/worker.js").url()):
        sitecomb.get(seed)
    server, (page, _) = serve("downloads"), watched_page(browser)
    page.goto(server.address_of(other.url()))
    page.get_by_text("a=secret").wait_for()
    page.goto(server.url)

    def prefixed(each, path):
        return f"/_sitecomb/http/{each.authority}{path}"

    addresses = [prefixed(other, "/"), prefixed(files, "/a.json"), server.address_of(other.url())]
    addresses += ["/_sitecomb/", "/_sitecomb/folder?url=" + files.url(), "/absent"]
    read = page.evaluate(READING, [addresses, [prefixed(other, "/a.gif")]])

    assert [text for text in read if text not in ("", "Not saved.\n")] == []
    own = page.evaluate(READING, [["/"], []])
    assert ["Page /" in own[0], "Page /" in own[1], server.url in own[3]] == [True] * 3
    origins = [server.url, server.start_page, *(server.address_of(e.url()) for e in (other, files))]
    assert len({urlsplit(address).port for address in origins}) == 4


def test_a_page_still_gets_what_it_embeds_from_other_hosts(
    browser, site, new_site, sitecomb, serve
):
    cdn, other, shared = new_site(), new_site(), {"Access-Control-Allow-Origin": "*"}
    cdn.file("/data.json", '"data"', "application/json", shared).html("/widget", "a widget")
    for each in (cdn, other):
        code(each, "/m.js", "export default 'module'", headers=shared)
    other.page("/").file("/a.gif", PIXEL, "image/gif").file("/s.css", "p { top: 7px }", "text/css")
    site.html(
        "/",
        f"<link rel=stylesheet href={other.url('/s.css')}><img id=pic src={other.url('/a.gif')}>"
        f"<iframe src={cdn.url('/widget')}></iframe><p id=out></p><script type=module>"
        f"import a from '{cdn.url('/m.js')}'; import b from '{other.url('/m.js')}';"
        f"out.append([a, b, await (await fetch('{cdn.url('/data.json')}')).json()])</script>",
    )
    sitecomb.get(site.url(), other.url(), "--render", "--external", "assets")
    page, failed = watched_page(browser)

    page.goto(serve("downloads").url)

    page.get_by_text("module,module,data").wait_for()
    page.frame_locator("iframe").get_by_text("a widget").wait_for()
    assert (page.evaluate("[pic.naturalWidth, getComputedStyle(out).top]"), failed) == (
        [1, "7px"],
        [],
    )
