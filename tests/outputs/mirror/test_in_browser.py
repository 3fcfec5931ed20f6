"""Mirrors opened from disk in Chromium, with the server stopped and the network refused."""

import pytest

from tests.support import needs, nginx
from tests.support.browser import scripted
from tests.support.namespace import launch

MANUAL = "/usr/share/doc/python3.11/html"
QUIET = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-quic", "--no-first-run", "--host-resolver-rules=MAP * ~NOTFOUND"),
]
SQUARE = '<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>'


class Reader:
    def __init__(self, browser):
        self.failed = []
        self.page = browser.new_page()
        self.page.route(lambda url: not url.startswith("file:"), lambda route: route.abort())
        self.page.on("requestfailed", lambda request: self.failed.append(request.url))

    def style(self, selector, name):
        script = "(element, name) => getComputedStyle(element).getPropertyValue(name)"
        return self.page.eval_on_selector(selector, script, name)

    def follow(self, selector):
        with self.page.expect_navigation():
            self.page.locator(selector).first.click()


@pytest.fixture(scope="module")
def browser():
    program = needs.program("chromium")
    with needs.module("playwright.sync_api").sync_playwright() as playwright:
        yield launch(playwright, program, QUIET)


@pytest.fixture
def reader(browser):
    reader = Reader(browser)
    yield reader
    reader.page.close()


def test_the_python_manual_is_styled_and_its_links_work(sitecomb, reader):
    with nginx.serve(needs.program("nginx"), needs.folder(MANUAL)) as server:
        sitecomb.get(server.url("/tutorial/"), "--convert-links", "--external", "none")

    reader.page.goto((sitecomb.downloads / server.folder / "tutorial" / "index.html").as_uri())
    assert reader.style("div.sphinxsidebar", "background-color") == "rgb(238, 238, 238)"
    reader.follow("div.body a:text('4.2. ')")

    assert reader.page.url.endswith("/tutorial/controlflow.html#for-statements")
    assert reader.page.evaluate("[...document.images].every(image => image.naturalWidth)")
    assert reader.page.get_attribute("a:text('modules')", "href") == server.url("/py-modindex.html")
    assert reader.failed == []


def test_what_only_a_server_could_say_is_not_missed(site, sitecomb, reader):
    front = """<!doctype html><base href="/deep/"><title>Привет</title>
        <link rel=stylesheet href="style?v=1" crossorigin integrity="sha256-{}">
        <img srcset="/logo 1x"><p><a href="/go">on</a>""".format("A" * 43 + "=")
    site.file("/", front.encode("koi8-r"), "text/html; charset=koi8-r")
    site.file("/deep/style?v=1", "@import '/50%25%20%23.css';", "text/css")
    site.file("/50%25%20%23.css", "p{font-family:Шрифт}", "text/css; charset=utf-8")
    site.file("/logo", SQUARE, "image/svg+xml").redirect("/go", "/wait.php")
    site.html("/wait.php", "<meta http-equiv=refresh content='0;url=/end?a=b#c'>")
    site.html("/end?a=b", "<title>Конец</title>")
    sitecomb.get(site.url(), "--convert-links")
    site.close()

    reader.page.goto((sitecomb.downloads / site.folder / "index.html").as_uri())
    assert (reader.page.title(), reader.style("p", "font-family")) == ("Привет", "Шрифт")
    assert reader.page.evaluate("[document.compatMode, document.images[0].width]") == [
        "CSS1Compat",
        7,
    ]
    reader.page.click("a")
    reader.page.wait_for_url("**/end@a=b.html#c")

    assert (reader.page.title(), reader.failed) == ("Конец", [])


def test_a_page_built_by_script_is_saved_as_it_was_shown(site, sitecomb, reader):
    script = """
        fetch('/data').then(r => r.text()).then(text => {
            app.innerHTML += `<p>${text}<img src=/logo.svg><a href=/old>on</a>`;
            document.querySelector('style').sheet.insertRule('p { color: rgb(1, 2, 3) }');
        });
        app.append('once')"""
    scripted(site, "/", script, "<style></style><meta charset=latin1>").file("/data", "Köln €")
    site.file("/logo.svg", SQUARE, "image/svg+xml").html("/new", "<title>New</title>")
    site.html("/old", "<script>location.replace('/new')</script>")
    assert sitecomb.get(site.url(), "--render", "--convert-links").code == 0
    site.status("/data", 500)
    assert sitecomb.get(site.url(), "--render", "--convert-links", "--retries", 0).code == 3
    site.close()

    reader.page.goto((sitecomb.downloads / site.folder / "index.html").as_uri())
    assert reader.page.inner_text("#app").split() == ["once", "Köln", "€on"]
    assert reader.style("p", "color") == "rgb(1, 2, 3)"
    assert reader.page.evaluate("document.images[0].width") == 7
    reader.page.click("p a")
    reader.page.wait_for_url("**/new.html")


def test_lazy_pictures_and_icons_show_from_disk(site, sitecomb, reader):
    sprite = """<?xml version="1.0"?><svg xmlns="http://www.w3.org/2000/svg">
        <style>.ink { fill: url(#red) } p { display: none }</style>
        <linearGradient id="red"><stop stop-color="{}"/></linearGradient>
        <symbol id="up" viewBox="0 0 1 1"><rect class="ink" width="1" height="1"/></symbol></svg>"""
    box = "<svg width=9 height=9 style=display:block id"
    front = f"""{box}=up><use href="/icons.svg#up"/></svg>
        {box}=red><rect width=9 height=9 fill=red /></svg>
        <img src="data:," data-lazy-src=/a.svg>
        <picture><source nitro-lazy-srcset="/b.svg 1x"><img></picture>
        <p data-bg=/c.svg>one<p style='background: image-set("/d.svg" 1x)'>two
        <iframe srcdoc="<img src='/e.svg'>"></iframe>"""
    site.redirect("/", "/wiki/Main").html("/wiki/Main", front)
    for name in "abcde":
        site.file(f"/{name}.svg", SQUARE, "image/svg+xml")
    for colour in ("blue", "red"):
        site.file("/icons.svg", sprite.replace("{}", colour), "image/svg+xml")
        run = sitecomb.get(site.url(), "--convert-links")
    site.close()
    page, loaded = reader.page, set()
    page.on("requestfinished", lambda request: loaded.add(request.url.rpartition("/")[2]))

    page.goto((sitecomb.folder / run.err.rpartition("open ")[2].strip()).as_uri())
    page.wait_for_url("**/wiki/Main.html", wait_until="networkidle")

    assert page.locator("#up").screenshot() == page.locator("#red").screenshot()
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [7, 7]
    assert loaded >= {f"{name}.svg" for name in "abcde"}
    assert reader.failed == []


def test_the_modules_of_a_mirror_run_under_any_server(site, sitecomb, reader):
    site.html(
        "/",
        """<script type=importmap>{"imports": {"one": "/one?v=1", "lib/": "/lib/"}}</script>
        <script type=module>import {text} from '/main.js'; document.title = text</script>""",
    )
    main = """import a from 'one'; import b from 'lib/deep/b.js';
        export const text = a + b + (await import('/c.js?v=2')).default"""
    site.file("/main.js", main, "text/javascript")
    for path, letter in (("/one?v=1", "a"), ("/lib/deep/b.js", "b"), ("/c.js?v=2", "c")):
        site.file(path, f"export default '{letter}'", "text/javascript")
    sitecomb.get(site.url(), "--convert-links")
    site.close()

    def answer(route):
        route.fulfill(path=sitecomb.downloads / route.request.url.split("/", 3)[3])

    reader.page.route("http://mirror.test/**", answer)
    reader.page.goto(f"http://mirror.test/{site.folder}/index.html")

    reader.page.wait_for_function("document.title === 'abc'")
    assert reader.failed == []


def test_the_search_of_the_python_manual_works_from_disk(sitecomb, reader):
    only = "--follow", r"/(_static/.*|search.*|tutorial/index.html)$"
    with nginx.serve(needs.program("nginx"), needs.folder(MANUAL)) as server:
        sitecomb.get(server.url(), "--convert-links", "--external", "none", *only)

    reader.page.goto((sitecomb.downloads / server.folder / "index.html").as_uri())
    field = reader.page.locator("input[name=q]:visible").first
    field.fill("tutorial")
    field.press("Enter")
    reader.follow("ul.search a:text-is('The Python Tutorial')")

    assert reader.page.url.startswith("file:")
    assert "The Python Tutorial" in reader.page.title()
