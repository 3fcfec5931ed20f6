"""Hung pages, lost browsers, interruptions, and a machine that lacks what --render needs."""

import os
import signal
import sys
from contextlib import suppress

import psutil
import pytest

from sitecomb.common.model import Capture, Head
from sitecomb.features.render.browser.messages import Reply
from sitecomb.features.render.tabs import Cache, CachedResponse, Key
from tests.support import needs
from tests.support.browser import browser_among, descendants, scripted, survivors
from tests.support.waiting import wait_until

GOOD = "show('need' + 'le')"
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it sends signals")


@pytest.fixture
def chromium():
    return needs.program("chromium")


def command_line(process):
    with suppress(psutil.Error):
        return " ".join(process.cmdline())
    return ""


def test_a_hung_page_costs_that_page_and_is_saved_as_sent(site, sitecomb, chromium):
    site.page("/", "/hung", "/good").page("/found")
    site.html("/hung", "<script>while (true);</script>")
    scripted(site, "/good", "location = '/found'")

    run = sitecomb.get(site.url(), "--render", "--timeout", "3s")

    assert run.code == 3
    assert f"not fully rendered: {site.url('/hung')} (its scripts hung)" in run.err
    assert sitecomb.manifest().keys() == set(map(site.url, site.routes))
    assert sitecomb.content(site.url("/hung")) == b"<script>while (true);</script>"


@pytest.mark.parametrize(("kind", "cause"), [(None, "browser crashed"), ("renderer", "its tab")])
def test_a_crash_costs_one_page(site, sitecomb, chromium, kind, cause):
    def crash(handler):
        for process in browser_among(descendants(crawl), kind):
            process.kill()
        handler.hang_up()

    scripted(site, "/", "fetch('/crash')", "<a href=/good></a>").route("/crash", crash)
    scripted(site, "/good", GOOD)

    options = ["--render", "--rate", 0, "--retries", 0, "-l"]
    crawl = sitecomb.start("grep", "needle", site.url(), *options)
    out, err = crawl.communicate(timeout=90)

    assert (crawl.returncode, out.split()) == (3, [site.url("/good")])
    assert cause in err


@pytest.mark.parametrize("mark", ["run-driver", "--type="])
def test_a_process_that_is_killed_while_idle_costs_nothing(site, sitecomb, chromium, mark):
    def kill(handler):
        killed.extend(each for each in descendants(crawl) if mark in command_line(each))
        for process in killed:
            with suppress(psutil.Error):
                process.kill()
        handler.reply("<body><script>document.write('need' + 'le')</script>")

    killed = []
    scripted(site, "/", "", "<a href=/next>on</a>").route("/next", kill)

    crawl = sitecomb.start("grep", "needle", site.url(), "--render", "--rate", 0, "-l")
    out, err = crawl.communicate(timeout=90)

    assert killed
    assert (crawl.returncode, out.split()) == (0, [site.url("/next")]), err


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_no_browser_outlives_the_crawl_and_its_page_is_not_lost(
    site, sitecomb, chromium, name, tmp_path_factory
):
    site.html("/", "<script src=/app.js></script>").page("/found")
    site.file("/app.js", "fetch('/running').then(() => { for (;;); })", "text/javascript")
    scratch = tmp_path_factory.mktemp("t")
    environment = os.environ | {"TMPDIR": str(scratch)}
    crawl = sitecomb.start("get", site.url(), "--render", "--rate", 0, env=environment)
    wait_until(lambda: site.requests_for("/running"))
    processes = descendants(crawl)
    (browser,) = browser_among(processes)
    # Not even a browser that has stopped answering.
    browser.suspend()

    crawl.send_signal(signal.Signals[name])
    crawl.wait(20)

    assert (survivors(processes), list(scratch.iterdir())) == ([], [])
    if name == "SIGINT":
        site.file("/app.js", "location = '/found'", "text/javascript")
        assert sitecomb.get(site.url(), "--render").code == 0
        assert site.url("/found") in sitecomb.manifest()


@pytest.mark.parametrize(
    ("environment", "advice"),
    [
        ({"PATH": ""}, "Chrome or Chromium: install one"),
        ({"SITECOMB_BROWSER": "no-such-browser"}, "names no-such-browser"),
    ],
)
def test_without_a_browser_nothing_is_requested(site, sitecomb, environment, advice):
    if "PATH" in environment and sys.platform != "linux":
        pytest.skip("a browser may be in one of the usual places")

    run = sitecomb.get(site.url(), "--render", env=os.environ | environment)

    assert (run.code, site.log) == (2, [])
    assert advice in run.err


def test_without_the_extra_the_error_names_it(site, sitecomb, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['playwright'] = None")

    run = sitecomb.get(site.url(), "--render", env=os.environ | {"PYTHONPATH": str(tmp_path)})

    assert (run.code, site.log) == (2, [])
    assert 'pip install "sitecomb[browser]"' in run.err


@posix_only
@pytest.mark.parametrize(("user", "is_sandboxed"), [(0, False), (1000, True)])
def test_the_sandbox_is_off_only_for_root(site, sitecomb, tmp_path, user, is_sandboxed):
    (tmp_path / "sitecustomize.py").write_text(f"import os; os.geteuid = lambda: {user}")
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$@" > "{tmp_path}/arguments"')
    browser.chmod(0o755)
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "SITECOMB_BROWSER": str(browser)}

    run = sitecomb.get(site.url(), "--render", env=environment)

    assert (run.code, site.log, f"cannot start {browser}" in run.err) == (2, [], True)
    assert ("--no-sandbox" not in (tmp_path / "arguments").read_text()) == is_sandboxed


def test_the_cache_drops_what_was_used_least_recently():
    body = bytes(20_000)
    response = CachedResponse(Capture("", Head(200, {}), body, len(body)), Reply(200, [], body))
    cache = Cache(2 * response.weight)

    cache.put(Key("a"), response)
    cache.put(Key("b"), response)
    cache.get(Key("a"))
    cache.put(Key("c"), response)

    assert [name for name in "abc" if cache.get(Key(name))] == ["a", "c"]
