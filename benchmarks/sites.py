"""Mirror real applications with sitecomb, wget and HTTrack, and print a table of what it took.

    python -m benchmarks.sites [--tool NAME] [SITE...]

Needs root, wget, httrack, chromium and what the scripts in .ci/ unpack. Everything runs in a
network namespace that has only loopback. To add a site, add an entry to SITES.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from benchmarks.timing import environment
from tests.support import (
    cgit,
    datasette,
    doxygen,
    login_apps,
    namespace,
    nginx,
    redmine,
    static_sites,
    trac,
    wikis,
)
from tests.support.command import COMMAND
from tests.support.site import Site

MOST_REQUESTS, MOST_SECONDS = 1_000, 600
MOST_SHOWN = 20  # pages of one site that the browser opens
_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class Tool(NamedTuple):
    command: list  # the seed is added to it, and it saves in the working folder
    ignore_nofollow: str


class RealSite(NamedTuple):
    serve: Callable  # gives a context manager, whose value has `url()` and `log`
    texts: list  # one from each page of content
    files: tuple = ()  # the content of each attachment
    says_nofollow: bool = False
    most_requests: int = MOST_REQUESTS


@contextmanager
def _built(name):
    with closing(Site()) as site:
        yield static_sites.publish(site, name)


@contextmanager
def _manual():
    with doxygen.doxygen() as (server, _):
        yield server


def _static(name):
    return RealSite(partial(_built, name), list(static_sites.TEXTS.values()))


_WIKI = [wikis.sentence(title) for title in wikis.TITLES], tuple(wikis.ATTACHMENTS.values())
SITES = {
    "MediaWiki": RealSite(wikis.mediawiki, *_WIKI),
    "DokuWiki": RealSite(wikis.dokuwiki, *_WIKI),
    "cgit": RealSite(cgit.serve, [text.strip() for text in cgit.FILES.values()], (), True),
    "WordPress": RealSite(
        login_apps.wordpress, [f"The keeper wrote {title.lower()}." for title in login_apps.POSTS]
    ),
    "MkDocs": _static("mkdocs"),
    "Sphinx": _static("sphinx"),
    "VitePress": _static("vitepress"),
    "Vue": _static("vue"),
    "Redmine": RealSite(redmine.redmine, redmine.public_texts(), _WIKI[1]),
    "Trac": RealSite(
        trac.trac, [text for text in trac.CONTENT.values() if isinstance(text, str)], _WIKI[1]
    ),
    "Datasette": RealSite(datasette.datasette, datasette.ROW_TITLES, most_requests=1_500),
    "Doxygen": RealSite(_manual, doxygen.TEXTS),
}
TOOLS = {
    "sitecomb": Tool([*COMMAND, "get", "--convert-links", "--rate", "0"], "--ignore-nofollow"),
    "wget": Tool(["wget", "-q", "-r", "-l", "inf", "-p", "-k", "-E"], "-erobots=off"),
    "HTTrack": Tool(["httrack", "-q", "-I0", "-%!", "-A0", "-%c0", "-c4", "-O", "."], "-s0"),
}


def mirror(site, tool, folder):
    """Run the tool against a site of its own, and return the number of requests as it is shown."""
    options = [tool.ignore_nofollow] if site.says_nofollow else []
    details = {"cwd": folder, "env": environment(), **_QUIET}
    with (
        site.serve() as server,
        subprocess.Popen([*tool.command, *options, server.url()], **details) as process,
    ):
        deadline = time.monotonic() + MOST_SECONDS
        while process.poll() is None:
            if len(server.log) > site.most_requests or time.monotonic() > deadline:
                process.kill()
                return f"stopped at {min(len(server.log), site.most_requests):,}"
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.5)
        return f"{len(server.log):,}"


def failed_loads(browser, root, pages):
    """Count the URLs that the pages ask for in vain, when a plain file server has the mirror."""
    failed, port = set(), nginx.free_port()
    command = [sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", root, str(port)]

    def on_failure(request):
        # The next page may cut a sound load short. A missing worker is reported in the same way.
        address = urlsplit(request.url)
        is_saved = address.port == port and (root / unquote(address.path[1:])).is_file()
        if not (is_saved and request.failure == "net::ERR_ABORTED"):
            failed.add(request.url)

    with nginx.listening(command, port, **_QUIET), browser.new_page() as tab:
        tab.on("requestfailed", on_failure)
        tab.on("response", lambda answer: answer.status >= 400 and failed.add(answer.url))
        for path in pages:
            url = f"http://127.0.0.1:{port}/{quote(path.relative_to(root).as_posix())}"
            tab.goto(url, wait_until="networkidle", timeout=120_000)
    # The browser asks for this by itself, and most of the sites have none.
    return sum(not url.endswith("/favicon.ico") for url in failed)


def measure(browser, site, tool):
    """Return the cells of one row."""
    with tempfile.TemporaryDirectory() as work:
        requests = mirror(site, tool, work)
        root = next(path for path in Path(work).rglob("127.0.0.1*") if path.is_dir())
        paths = sorted(filter(Path.is_file, root.rglob("*")), key=lambda p: (len(str(p)), p))
        saved = {path: path.read_bytes() for path in paths}
        pages = [path for path in saved if path.suffix == ".html"]
        found = sum(any(text.encode() in body for body in saved.values()) for text in site.texts)
        found += sum(content in saved.values() for content in site.files)
        # For each text, the page with the shortest name that has it.
        shown = {
            next((page for page in pages if text.encode() in saved[page]), pages[0])
            for text in site.texts
        }
        shown = sorted(shown)[:MOST_SHOWN]
        # A tool that was stopped has not converted its links.
        failed = "" if requests.startswith("stopped") else failed_loads(browser, root, shown)
        return requests, len(pages), f"{found} of {len(site.texts) + len(site.files)}", failed


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("sites", nargs="*", metavar="SITE", help=", ".join(SITES))
    parser.add_argument("--tool", action="append", choices=TOOLS, help="run only this one")
    arguments = parser.parse_args()
    names = arguments.sites or SITES
    if unknown := set(names) - set(SITES):
        parser.error(f"no such site: {', '.join(sorted(unknown))}")
    print("| Site | Tool | Requests | Pages kept | Content | Failed loads |\n" + "|---" * 6 + "|")
    with namespace.loopback_only(), namespace.chromium() as browser:
        for name in names:
            for tool in arguments.tool or TOOLS:
                cells = name, tool, *measure(browser, SITES[name], TOOLS[tool])
                print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
