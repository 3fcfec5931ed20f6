"""Sites from real generators, with the origin stopped: under `serve`, and in ReplayWeb.page."""

import pytest

from tests.support import static_sites
from tests.support.browser import open_wacz, watched_page
from tests.support.static_sites import TEXTS


def save(site, sitecomb, name, command):
    static_sites.publish(site, name)
    run = sitecomb(*command.split(), site.url(), "--rate", 0, "-o", "out")
    assert run.code == 0, run.err
    site.close()


def follow(page, title):
    page.get_by_role("link", name=title, exact=True).locator("visible=true").last.click()
    page.get_by_text(TEXTS[title]).wait_for()


def search_mkdocs(page, word):
    page.locator("input[name=query], .md-search__button").locator("visible=true").first.click()
    page.keyboard.type(word, delay=50)
    return page.locator("a[href*=gauges]", has_text=word)


def search_sphinx(page, word):
    page.fill("input[name=q]", word)
    page.keyboard.press("Enter")
    return page.locator("#search-results a")


def search_vitepress(page, word):
    page.get_by_role("button", name="Search").click()
    page.fill("#localsearch-input", word)
    return page.locator("#localsearch-list a")


@pytest.mark.parametrize(
    ("name", "command", "search"),
    [
        ("mkdocs", "get", search_mkdocs),
        ("mkdocs", "get --render", search_mkdocs),
        ("mkdocs-german", "archive", search_mkdocs),
        ("sphinx", "get --convert-links", search_sphinx),
        ("vitepress", "get --convert-links", search_vitepress),
        ("vitepress", "archive --render", search_vitepress),
    ],
)
def test_navigation_and_search_work_under_serve(
    browser, site, sitecomb, serve, name, command, search
):
    save(site, sitecomb, name, command)
    server, (page, failed) = serve("out"), watched_page(browser)

    page.goto(server.url, wait_until="networkidle")
    follow(page, "Datums")
    page.wait_for_load_state("networkidle")
    search(page, "barnacle").first.click()
    page.wait_for_url("**/gauges**")
    page.wait_for_function("document.querySelector('img[src*=gauge]')?.naturalWidth")

    assert (failed, server.missing) == ([], [])


@pytest.mark.parametrize(
    ("name", "option"),
    [("vitepress", ""), ("vue", ""), ("vue", "--render"), ("vue-hash", "--render")],
)
def test_an_archive_replays_through_a_click_to_another_route(
    browser, site, sitecomb, new_nginx, tmp_path, name, option
):
    save(site, sitecomb, name, f"archive --format wacz {option}")
    page, failed = watched_page(browser)

    frame = open_wacz(page, new_nginx, tmp_path, sitecomb.folder / "out/archive.wacz", site.url())

    frame.get_by_text(TEXTS["Tide station"]).wait_for()
    # Until its scripts have taken over, a click would load the next page whole.
    frame.locator("#app").evaluate(
        "async app => { while (!app.__vue_app__) await new Promise(requestAnimationFrame);"
        "app.dataset.first = 'yes' }"
    )
    follow(frame, "Gauges")
    follow(frame, "Datums")
    assert frame.locator("#app").get_attribute("data-first") == "yes"
    assert [load for load in failed if site.authority in load] == []
