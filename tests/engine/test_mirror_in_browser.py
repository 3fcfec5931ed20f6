"""Mirrors opened from disk in Chromium, with the server stopped and the network refused."""

import pytest

from tests.support import needs, nginx
from tests.support.browser import scripted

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


@pytest.fixture
def reader():
    program = needs.program("chromium")
    with needs.module("playwright.sync_api").sync_playwright() as playwright:
        yield Reader(playwright.chromium.launch(executable_path=program, args=QUIET))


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
