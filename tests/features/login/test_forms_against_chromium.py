"""`--login` posts what Chromium posts when a person fills in the same form and presses Enter.

For a longer run, set FORM_SEEDS to a range such as 0-1000.
"""

import os
from contextlib import closing, suppress

import pytest

import sitecomb
from tests.support import namespace
from tests.support.forms import login_page
from tests.support.members import posted
from tests.support.site import Site

SEEDS = range(*map(int, os.environ.get("FORM_SEEDS", "0-20").split("-")))
AT_ONCE = 20


class Recorder:
    """Serves a login page at every path, and refuses each post."""

    def __init__(self, site):
        self.url, self.page, self.posts = site.url("/members/door?a=1"), None, []
        site.gate = self._answer

    def _answer(self, handler):
        if handler.command != "POST":
            return handler.reply(self.page.body, type=self.page.content_type)
        body = posted(handler)
        kind, _, boundary = handler.headers["Content-Type"].partition("; boundary=")
        body = body.replace(boundary.encode(), b"BOUNDARY") if boundary else body
        sender = handler.headers["Origin"], handler.headers["Referer"]
        self.posts.append((handler.path, *sender, kind, body))
        return handler.reply("no", 403)


def post_with_chromium(tab, url, page):
    tab.goto(url)
    for field, text in (("first", page.name), ("second", page.password)):
        tab.evaluate("id => document.getElementById(id).select()", field)
        tab.keyboard.insert_text(text)
    with tab.expect_navigation():
        tab.keyboard.press("Enter")


def post_with_sitecomb(url, page):
    login = {"login": url, "user": f"{page.name}:{page.password}"}
    with suppress(sitecomb.CrawlError):
        list(sitecomb.crawl(url, rate=0, ignore_robots=True, **login))


@pytest.mark.parametrize("start", range(0, len(SEEDS), AT_ONCE))
def test_the_same_body_goes_to_the_same_address(stack, start):
    stack.enter_context(namespace.loopback_only())
    tab = stack.enter_context(namespace.chromium()).new_page()
    recorder, differences = Recorder(stack.enter_context(closing(Site()))), []

    for seed in SEEDS[start : start + AT_ONCE]:
        recorder.page, recorder.posts = login_page(seed), []
        post_with_chromium(tab, recorder.url, recorder.page)
        post_with_sitecomb(recorder.url, recorder.page)
        theirs, *ours = recorder.posts
        if ours != [theirs]:
            differences.append(f"seed {seed}\nChromium {[theirs]}\nsitecomb {ours}")

    assert not differences, "\n".join(differences)
