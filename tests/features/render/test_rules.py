"""The crawl's rules hold for what the browser asks for, and it has no other way out."""

import asyncio
import select
import socket
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import sitecomb as api
from sitecomb.net import guard
from tests.support import archives, needs
from tests.support.browser import code, fetching, scripted, search

needs.program("chromium")


def test_each_request_and_each_hop_meets_the_rules(site, other_site, sitecomb):
    site.robots("User-agent: *\nDisallow: /closed")
    refused = ["/closed", "/skipped", other_site.url("/away")]
    for number, target in enumerate(refused):
        site.redirect(f"/hop{number}", target)
    requests = [[url] for url in (*refused, "/hop0", "/hop1", "/hop2")]
    scripted(site, "/", fetching(*requests, ["/order", {"method": "PUT", "body": "1"}]))

    run = search(sitecomb, "needle", site.url(), "--skip", "skipped", "--external", "none")

    assert (run.code, run.lines) == (0, [site.url()])
    assert (sorted(site.requested), other_site.log) == (["/", "/hop0", "/hop1", "/hop2"], [])
    for cause in ("disallowed by robots.txt", "excluded by --skip", "--external is none", "a PUT"):
        assert cause in run.err


def test_another_host_gets_no_secret_and_keeps_its_own(site, other_site, sitecomb):
    read = "(await fetch(url, {headers: {'X-Own': '1'}})).text()"
    script = f"""
        const read = async url => {{ try {{ show(await {read}) }} catch {{}} }};
        read('{other_site.url("/open")}'); read('{other_site.url("/shut")}'); read('/hop');
        fetch('/echo').then(r => show([...r.headers] + document.cookie));"""
    scripted(site, "/", script).redirect("/hop", other_site.url("/shut"))
    site.file("/echo", headers={"X-Token": "hunter2", "Set-Cookie": "id=hunter2"})
    other_site.file("/open", "for all", headers={"Access-Control-Allow-Origin": "*"})
    other_site.file("/shut", "for nobody")

    run = archives.archive(sitecomb, site.url(), "--render", "--header", "X-Token: hunter2")

    text = archives.by_path(sitecomb, "conversion")["/"].payload
    assert (run.code, b"for all" in text, b"for nobody" in text) == (0, True, False)
    assert site.requests_for("/echo")[0].headers["X-Token"] == "hunter2"
    assert {request.path for request in other_site.log} == {"/robots.txt", "/open", "/shut"}
    assert "hunter2" not in str([request.headers.items() for request in other_site.log])
    stored = [(str(record.http), record.payload) for record in archives.records(sitecomb)]
    assert "hunter2" not in str(stored)


def test_a_script_can_neither_log_out_nor_borrow_the_login(site, other_site, sitecomb):
    own = ["/account", {"headers": {"Authorization": "Bearer guest"}}]
    scripted(site, "/", fetching(["/logout"], own))
    scripted(other_site, "/", fetching([site.url("/private")]))
    seeds = f"http://me:pw@{site.authority}/", other_site.url()

    run = search(sitecomb, "needle", *seeds, "--auth-no-challenge")

    assert (len(run.lines), site.requested) == (2, ["/", "/account"])
    assert site.log[-1].headers.get_all("Authorization") == ["Basic bWU6cHc="]


def test_the_guard_covers_a_script_under_another_threads_event_loop(site, other_site, monkeypatch):
    # Part of loopback plays public.
    monkeypatch.setattr(guard, "is_private", lambda address: address != "127.0.0.1")
    scripted(site, "/", fetching([other_site.url("/inside")]))

    async def grep():
        return api.grep("needle", site.url(), render=True, rate=0, external="assets")

    with ThreadPoolExecutor() as threads:
        hits = threads.submit(asyncio.run, grep()).result()

    assert ([hit.url for hit in hits], other_site.log) == ([site.url()], [])
    assert "private address" in hits.summary.failures[0].detail


def test_the_browser_has_no_network_of_its_own(site, sitecomb, stack):
    tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    udp = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    udp.bind(("127.0.0.1", 0))
    there, udp_there = (f"127.0.0.1:{each.getsockname()[1]}" for each in (tcp, udp))
    local = sitecomb.folder / "local.js"
    local.write_text("show('leaked')")
    attempts = [
        f"new WebSocket('ws://{there}/')",
        f"new WebSocket('ws://{site.authority}/socket')",
        f"new WebTransport('https://{udp_there}/')",
        "new EventSource('/events')",
        "navigator.sendBeacon('/beacon')",
        "navigator.serviceWorker.register('/service.js')",
        "new SharedWorker('/shared.js')",
        f"new Worker(URL.createObjectURL(new Blob(['new WebSocket(`ws://{there}/`)'])))",
        f"open('http://{there}/popup')",
        "popup.click()",
        "download.click()",
        f"const peer = new RTCPeerConnection({{iceServers: [{{urls: 'stun:{udp_there}'}}]}});"
        "peer.createDataChannel('a'); peer.setLocalDescription()",
    ]
    markup = (
        f"<link rel=preconnect href=http://{there}><link rel=prefetch href=/prefetched>"
        f"<iframe src=http://{there}/frame></iframe><script src={local.as_uri()}></script>"
        f"<a id=popup target=_blank href=http://{there}/></a><a id=download download href=/big></a>"
        '<script type=speculationrules>{"prerender": [{"urls": ["/guessed"]}]}</script>'
    )
    code(site, "/shared.js", f"fetch('http://{there}/')")
    script = "".join(f"try {{ {attempt} }} catch {{}}\n" for attempt in attempts)
    scripted(site, "/", script + "setTimeout(() => show('need' + 'le'), 1000)", markup)

    run = sitecomb("grep", "needle|leaked", site.url(), "--render", "-m", "regex", "-d", 0)

    assert ("needle" in run.out, "leaked" in run.out) == (True, False)
    assert select.select([tcp, udp], [], [], 0)[0] == []
    assert site.requested == ["/", "/shared.js"]


def test_the_pace_holds_and_waiting_for_it_is_no_hang(site, sitecomb):
    scripted(site, "/", fetching(*([f"/{number}"] for number in range(12))))

    run = search(sitecomb, "needle", site.url(), "--timeout", "5s", rate=2)

    assert (run.code, run.lines, len(site.requested)) == (0, [site.url()], 13)
    assert min(later.time - first.time for first, later in pairwise(site.log)) > 0.25


def test_a_refused_script_is_asked_for_again_and_a_broken_one_is_reported(site, sitecomb):
    scripted(site, "/", "", "<script src=/busy.js></script><a href=/two></a>")
    scripted(site, "/two", "", "<script src=/broken.js></script>").status("/broken.js", 500)
    code(site, "/busy.js", "document.write('need' + 'le')")
    site.gate = lambda handler: (
        handler.path == "/busy.js"
        and len(site.requests_for("/busy.js")) == 1
        and handler.reply("", 429, headers={"Retry-After": "0"})
    )

    run = search(sitecomb, "needle", site.url(), "--retries", 1)

    assert (run.code, run.lines) == (3, [site.url()])
    assert f"not fully rendered: {site.url('/two')} ({site.url('/broken.js')}: HTTP 500)" in run.err
