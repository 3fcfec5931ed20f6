import subprocess
import sys
import textwrap
import threading

import psutil
import pytest


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def script(tmp_path):
    def run(source, *arguments, **details):
        (tmp_path / "script.py").write_text(textwrap.dedent(source), encoding="utf-8")
        command = [sys.executable, "script.py", *arguments]
        return subprocess.run(command, capture_output=True, text=True, timeout=90, **details)

    return run


@pytest.fixture
def leftovers(launcher):
    """The threads and processes started since, but for those of the test's own server."""

    def running():
        threads = [t for t in threading.enumerate() if "process_request" not in t.name]
        return {t for t in threads if "serve_forever" not in t.name} | {
            *psutil.Process().children()
        }

    if launcher:
        launcher.server()
    before = running()
    return lambda: running() - before


@pytest.fixture
def wide(site):
    """Gives the site a home page with that many leaves, and returns every URL."""

    def make(count):
        paths = [f"/{n}" for n in range(count)]
        site.page("/", *paths)
        for path in paths:
            site.html(path, f"<title>Page {path}</title><p>Number {path[1:]}")
        return {site.url(path) for path in ["/", *paths]}

    return make
