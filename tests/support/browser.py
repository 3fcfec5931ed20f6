"""Pages with scripts, and watching the browser that runs them."""

import json
import time
from contextlib import suppress

import psutil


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
