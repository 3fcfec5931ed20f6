"""Pages with scripts, and watching the browser that runs them."""

import json
import shutil
import time
from contextlib import suppress
from urllib.parse import urlencode

import psutil

from tests.support import needs


def scripted(site, path, script, markup=""):
    return site.html(
        path,
        f"<title>Shell</title><body><div id=app></div>{markup}<script>"
        f"const show = text => app.append(text, document.createElement('br')); {script}</script>",
    )


def code(site, path, script, **details):
    return site.file(path, script, "text/javascript", **details)


def fetching(*requests):
    """A script that says `needle` once all have been answered or refused."""
    calls = ", ".join(f"fetch(...{json.dumps(request)})" for request in requests)
    return f"Promise.allSettled([{calls}]).then(() => show('need' + 'le'))"


def search(sitecomb, keyword, *arguments, rate=0):
    return sitecomb("grep", keyword, "--render", "-l", "--rate", rate, *arguments)


def open_wacz(page, new_nginx, folder, package, url):
    """Open a WACZ at a URL in ReplayWeb.page, and return the frame that shows the page."""
    (root := folder / "viewer").mkdir()
    for name in ("index.html", "ui.js", "sw.js"):
        shutil.copy(needs.replaywebpage() / name, root)
    shutil.copy(package, root / "site.wacz")
    server = new_nginx(root)
    query = urlencode({"source": server.url("/site.wacz")})
    page.set_default_timeout(60_000)
    page.goto(server.url(f"/index.html?{query}#{urlencode({'url': url})}"))
    return page.frame_locator("wr-coll-replay iframe")


def watched_page(browser):
    """Return a new page, and a list that gains each of its failed loads and script errors."""
    context, failed = browser.new_context(), []
    context.set_default_timeout(60_000)

    def on_failure(request):
        # A load that the next click cuts short has not failed.
        if request.failure != "net::ERR_ABORTED":
            failed.append(f"{request.failure} {request.url}")

    context.on("requestfailed", on_failure)
    context.on("response", lambda r: r.status >= 400 and failed.append(f"{r.status} {r.url}"))
    context.on("weberror", lambda error: failed.append(str(error.error)))
    return context.new_page(), failed


def descendants(process):
    return psutil.Process(process.pid).children(recursive=True)


def browser_among(processes, kind=None):
    """Chromium's processes of one kind, such as `renderer`; with none, its main one."""
    found = []
    for process in processes:
        with suppress(psutil.Error):
            line = " ".join(process.cmdline())
            is_of_kind = f"--type={kind}" in line if kind else "--type=" not in line
            if "--remote-debugging-pipe" in line and is_of_kind:
                found.append(process)
    return found


def survivors(processes, seconds=15):
    def is_alive(process):
        with suppress(psutil.Error):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    deadline = time.monotonic() + seconds
    while (alive := list(filter(is_alive, processes))) and time.monotonic() < deadline:
        time.sleep(0.05)
    return alive
