import gzip

import pytest

from tests.support import needs
from tests.support.browser import scripted

MB = 1_000_000


@pytest.fixture
def render(site, capped, tmp_path, monkeypatch):
    # The browser reserves far more than it uses, so it alone is let off the cap on memory.
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\nulimit -d unlimited\nexec {needs.program("chromium")} "$@"')
    browser.chmod(0o755)
    monkeypatch.setenv("SITECOMB_BROWSER", str(browser))

    def run(script, *options):
        url = scripted(site, "/", script).url()
        return capped("get", url, "--render", *options, megabytes=900)

    return run


def test_a_page_may_make_500_requests(site, render):
    site.fallback = lambda handler: handler.reply("data", type="text/plain")

    run = render("for (let n = 0; n < 600; n++) fetch('/data?' + n)")

    assert (run.code, "500 requests" in run.err) == (3, True)
    assert len(site.requested) <= 1 + 500


def test_a_response_for_it_may_unpack_to_30_mb(site, render):
    bomb = gzip.compress(b" " * 10 * MB) * 100
    site.file("/huge", bomb, "text/plain", {"Content-Encoding": "gzip"})

    run = render("fetch('/huge')")

    assert (run.code, "30.0 MB" in run.err) == (3, True)


def test_its_scripts_have_the_timeout(render):
    run = render("while (true);", "--timeout", "2s")

    assert (run.code, "its scripts hung" in run.err) == (3, True)
