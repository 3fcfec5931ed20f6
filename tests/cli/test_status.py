"""`status`, and what all three commands promise about the state that they read."""

import json
import shutil
import sqlite3
import subprocess
import threading
from contextlib import closing

import pytest

from tests.support.command import COMMAND
from tests.support.disks import bound_by_permissions
from tests.support.waiting import wait_until


def status(sitecomb, folder="downloads"):
    run = sitecomb("status", folder, "--format", "json")
    assert run.code == 0, run.err
    return json.loads(run.out)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def release():
    yield (event := threading.Event())
    event.set()


@pytest.fixture
def crawl(site, sitecomb, release):
    """A crawl that has done two URLs, and waits for its third."""
    site.page("/", "/a").page("/a", "/slow")
    site.route("/slow", lambda handler: release.wait(60) and handler.reply("at last"))
    process = sitecomb.start("get", site.url(), "--rate", 0)
    wait_until(lambda: "/slow" in site.requested)
    return process


def test_urls_are_counted_by_outcome_and_by_host(site, other_site, sitecomb):
    site.page("/", "/a", "/gone", "/private", other_site.url("/x")).page("/a")
    site.robots("User-agent: *\nDisallow: /private")
    sitecomb.get(site.url())

    found = status(sitecomb)

    assert (found["condition"], found["seeds"]) == ("finished", [site.url()])
    assert found["urls"] == {"done": 2, "queued": 0, "skipped": 2, "failed": 1}
    assert found["reasons"] == {"result": 2, "scope": 1, "robots": 1, "missing": 1}
    hosts = [(h["host"], h["done"], h["skipped"], h["requests"]) for h in found["hosts"]]
    assert hosts == [("127.0.0.1", 2, 1, len(site.log)), ("127.0.0.2", 0, 1, 0)]
    lines = [" ".join(line.split()) for line in sitecomb("status", "downloads").lines]
    assert lines[0] == "Finished."
    assert {"1 disallowed by robots.txt", "127.0.0.2 0 0 1 0 0 0 0 B"} <= set(lines)


def test_the_scope_is_worded_as_in_the_summary(site, sitecomb):
    site.route("/a.txt", lambda handler: handler.reply("text"))
    scope = f"the tree at {site.url('/a.txt')}, {site.url()}"

    run = sitecomb.get(site.url("/a.txt"))

    assert f"Scope: {scope}" in run.err.splitlines()
    assert status(sitecomb)["scope"] == scope


def test_refusals_and_bytes_are_counted(site, sitecomb):
    answers = iter([("busy", 429), ("x" * 1000, 200)])
    site.route("/", lambda handler: handler.reply(*next(answers)))
    sitecomb.get(site.url(), "--ignore-robots")

    found = status(sitecomb)

    assert (found["requests"], found["refusals"], found["bytes"]) == (2, 1, 1004)


def test_a_running_crawl_is_seen_and_goes_on(site, sitecomb, crawl, release):
    wait_until(lambda: status(sitecomb)["requests"] == 3)

    found = status(sitecomb)
    assert (found["condition"], found["urls"]["done"], found["urls"]["queued"]) == ("running", 2, 1)
    assert "queued: waiting" in sitecomb("why", "downloads", "/slow").out
    assert "Running, with 1 URL queued" in sitecomb("report", "downloads").out
    release.set()
    assert crawl.wait(30) == 0
    assert status(sitecomb)["urls"]["done"] == 3


def test_a_stopped_crawl_adds_up_its_runs_and_a_refresh_starts_anew(site, sitecomb):
    site.page("/", "/a", "/b").page("/a").page("/b")
    sitecomb.get(site.url(), "--max-pages", 1)
    assert sitecomb("status", "downloads").out.startswith("Stopped at --max-pages, with 2 URLs")

    sitecomb.get(site.url())
    assert (status(sitecomb)["runs"], status(sitecomb)["requests"]) == (2, len(site.log))

    sitecomb.get(site.url())
    assert (status(sitecomb)["runs"], status(sitecomb)["requests"]) == (1, 4)


def test_an_interrupted_crawl_says_so(sitecomb, crawl):
    crawl.terminate()
    crawl.wait(30)

    assert status(sitecomb)["stopped_by"] == "interrupt"


@pytest.mark.parametrize("end", ["finished", "killed", "killed, and copied in part"])
@pytest.mark.parametrize("mode", [0o755, 0o555], ids=["writable", "read-only"])
def test_looking_changes_nothing(sitecomb, crawl, release, end, mode):
    release.set() if end == "finished" else crawl.kill()
    crawl.wait(30)
    state = sitecomb.downloads / ".sitecomb"
    if "copied" in end:
        (state / "state.db-shm").unlink()
    for path in (*state.iterdir(), state):
        path.chmod(mode)
    before = contents(sitecomb.folder)

    def look(*arguments):
        command = [*bound_by_permissions(), *COMMAND, *arguments]
        return subprocess.check_output(command, cwd=sitecomb.folder, text=True)

    assert look("status", "downloads").lower().startswith(end.partition(",")[0])
    assert "done: OK" in look("why", "downloads", "/a")
    assert "</html>" in look("report", "downloads")
    assert contents(sitecomb.folder) == before


def test_a_state_folder_may_have_any_name(site, sitecomb):
    site.page("/")
    sitecomb.list(site.url(), "--state", "50% of #1 é")

    assert status(sitecomb, "50% of #1 é")["outputs"] == ["list"]


@pytest.mark.parametrize("command", [["status"], ["why", "/"], ["report", "-o", "r.html"]])
def test_a_folder_with_no_state_is_a_usage_error(sitecomb, command):
    sitecomb.downloads.mkdir()

    run = sitecomb(command[0], "downloads", *command[1:])

    assert (run.code, run.out) == (2, "")
    assert "downloads holds no crawl state" in run.err
    assert list(contents(sitecomb.folder)) == [sitecomb.downloads]


def test_what_cannot_be_read_is_named(site, sitecomb):
    site.page("/")
    sitecomb.get(site.url())
    state = sitecomb.downloads / ".sitecomb"

    def complaint():
        run = sitecomb("status", "downloads")
        assert run.code == 2
        return run.err

    with closing(sqlite3.connect(state / "state.db")) as db:
        db.execute("PRAGMA user_version = 99")
    assert "has format 99" in complaint()
    (state / "state.db").write_bytes(b"not a database" * 100)
    assert "cannot read the crawl state" in complaint()
    (state / "state.db").write_bytes(b"")
    assert "no crawl has begun" in complaint()
    shutil.rmtree(sitecomb.downloads)
    assert "does not exist" in complaint()
