"""The server's options, its processes, and crawls that outlast it."""

import json
import shutil
import signal
import subprocess
import threading

import psutil
import pytest

from tests.support import needs
from tests.support.articles import article
from tests.support.command import COMMAND
from tests.support.waiting import wait_until

needs.module("mcp")
from tests.support.assistant import connected  # noqa: E402


@pytest.fixture
def slow(site):
    """A site whose last page is answered only once `site.opening` is set."""
    site.opening = threading.Event()

    def late(handler):
        site.opening.wait(120)
        handler.reply(article("Lighthouse").encode())

    site.html("/", article("Tides", "/early", "/late")).html("/early", article("Breakwater"))
    yield site.route("/late", late)
    site.opening.set()


def test_by_default_no_spelling_of_a_private_address_is_reached(site, tmp_path):
    port = site.authority.partition(":")[2]
    hosts = ("127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]")

    with connected("--library", tmp_path) as ask:
        errors = [ask.error("fetch", url=f"http://{host}:{port}/") for host in hosts]
        errors.append(ask.error("crawl", url=site.url()))

    assert [each for each in errors if "--allow-private" not in each] == []
    assert (site.log, list(tmp_path.iterdir())) == ([], [])


def test_a_crawl_is_searched_while_it_runs_and_another_server_takes_it_up(slow, tmp_path):
    options, progress = ("--library", tmp_path, "--allow-private", "--rate", 0), []

    async def note(done, _total, _message):
        progress.append(done)

    with connected(*options, "--offline") as second:
        with connected(*options) as first:
            call = first.start("crawl", url=slow.url(), progress=note)
            wait_until(lambda: 2 in progress)
            call.cancel()
            wait_until(lambda: second("search", query="breakwater")["results"])
            assert first("read", url=slow.url("/early"))["title"] == "Breakwater"
            assert "still being saved" in first("search", query="breakwater")["note"]
            assert second("sites")["sites"][0]["state"] == "running"
        assert second("sites")["sites"][0]["state"] == "stopped"
        slow.opening.set()

        with connected(*options):
            wait_until(lambda: second("sites")["sites"][0]["state"] == "finished")

        assert second("read", url=slow.url("/late"))["title"] == "Lighthouse"
        assert set(second.tools()) == {"sites", "search", "read", "changes"}
    assert slow.requested.count("/early") == 1


def test_every_kind_of_source_is_read_by_any_url_that_led_to_a_page(sitecomb, new_site):
    crawls = {
        "state": ("get", "-o", "mirror", "--convert-links", "--state", "state"),
        "archive": ("archive", "-o", "archive"),
        "markdown": ("text", "-o", "markdown"),
    }
    sites = {name: new_site() for name in crawls}
    for name, site in sites.items():
        site.redirect("/old", "/new").html("/new", article("Gauges"))
        for title in ("Tides", "Neaps", "Tides") if name == "archive" else ("Tides",):
            site.html("/", article(title, "/old", "/new"))
            sitecomb(*crawls[name], site.url(), "--rate", 0)
    offline = "--offline", "--library", sitecomb.folder / "library"

    with connected(*(sitecomb.folder / name for name in crawls), *offline) as ask:
        for site in sites.values():
            page = ask("read", url=site.url())["markdown"]
            assert (page[:7], f"({site.url('/new')})" in page) == ("# Tides", True)
        for site in (sites["state"], sites["archive"]):
            assert ask("read", url=site.url("/old"))["url"] == site.url("/new")
        shutil.rmtree(sitecomb.folder / "markdown")
        assert sites["markdown"].origin not in ask("search", query="tides")["text"]


def test_a_site_that_asks_for_a_long_pause_is_left_at_once(site, tmp_path):
    site.status("/", 429, {"Retry-After": "3000"}).page("/other")

    with connected("--library", tmp_path, "--allow-private", "--rate", 0) as ask:
        errors = [ask.error("fetch", url=site.url(path)) for path in ("/", "/other")]

    assert (["asked for a pause" in each for each in errors], site.requested) == ([True] * 2, ["/"])


@pytest.mark.parametrize(
    ("sent", "code"), [(None, 0), (signal.SIGKILL, -9), (signal.SIGINT, 130), (signal.SIGTERM, 143)]
)
def test_no_process_stays_and_only_the_protocol_is_printed(slow, tmp_path, sent, code):
    line = [*COMMAND, "mcp", "--library", tmp_path, "--allow-private", "--rate", "0"]
    client = {"protocolVersion": "2025-06-18", "capabilities": {}}
    calls = [("fetch", "/early"), ("fetch", "/gone"), ("crawl", "/"), ("fetch", "/late")]
    messages = [
        {"id": "hello", "method": "initialize"}
        | {"params": client | {"clientInfo": {"name": "test", "version": "1"}}},
        {"method": "notifications/initialized"},
        *(
            {
                "id": n,
                "method": "tools/call",
                "params": {"name": t, "arguments": {"url": slow.url(p)}},
            }
            for n, (t, p) in enumerate(calls)
        ),
    ]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        server.stdin.writelines(json.dumps({"jsonrpc": "2.0"} | m) + "\n" for m in messages)
        server.stdin.flush()
        answered = [json.loads(server.stdout.readline())["id"] for _ in range(3)]
        wait_until(lambda: slow.requested.count("/late") == 2)
        children = psutil.Process(server.pid).children(recursive=True)

        server.send_signal(sent) if sent else server.stdin.close()

        assert all(json.loads(each)["jsonrpc"] == "2.0" for each in server.stdout)
    assert (set(answered), bool(children)) == ({"hello", 0, 1}, True)
    assert server.returncode == code
    wait_until(lambda: not any(map(_is_alive, children)))


def _is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--allow-host", "example.org/docs"], "--allow-host: expected a host"),
        (["--allow-host", ""], "--allow-host: no host is named"),
        (["--max-pages", "0"], "--max-pages"),
        (["--max-total", "lots"], "--max-total"),
    ],
)
def test_a_wrong_option_is_refused_at_the_start(sitecomb, arguments, cause):
    run = sitecomb("mcp", *arguments)

    assert (run.code, run.out, cause in run.err) == (2, "", True)
