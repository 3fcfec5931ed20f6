import asyncio
import gzip
import signal
import subprocess
import sys
import threading
import time

import pytest

import sitecomb
from tests.support import needs
from tests.support.browser import scripted
from tests.support.command import files_in
from tests.support.prose import FRENCH
from tests.support.waiting import wait_until


def by_path(site, pages):
    return {page.url.removeprefix(site.origin): page for page in pages}


def test_a_page_has_its_parts(site):
    markup = '<title>Café</title><h1>Menu</h1><img src="a.png"><a href="n.txt#top">Notes</a>'
    body = markup.encode("cp1252")
    headers = {"Content-Encoding": "gzip", "X-Note": "hello"}
    site.redirect("/", "/home").file("/n.txt", "tides", "text/plain")
    site.file("/home", gzip.compress(body), "text/html; charset=windows-1252", headers)

    pages = by_path(site, sitecomb.crawl(site.url(), rate=0))

    home, notes = pages.pop("/home"), pages.pop("/n.txt")
    assert pages == {}
    assert (home.status, home.type, home.title) == (200, "text/html", "Café")
    assert (home.text.split(), home.headers["x-note"]) == (["Menu", "Notes"], "hello")
    assert (home.links, home.assets) == ([site.url("/n.txt")], [site.url("/a.png")])
    assert (home.body, home.html, home.tree.select_one("h1").text) == (body, markup, "Menu")
    assert (notes.text, notes.is_html, notes.html, notes.title) == ("tides", False, "", "")
    assert "/a.png" not in site.requested
    assert len({home, notes, home}) == 2


def test_a_rendered_page_gives_its_text_and_html_but_keeps_its_body(site, monkeypatch, leftovers):
    needs.program("chromium")
    # The crawl is held back while the browser still has requests to make.
    monkeypatch.setattr("sitecomb.api.pages.PAGES_AHEAD", 1)
    site.page("/", "/a", "/b", "/c").file("/word", "Été", "text/plain")
    for path in ("/a", "/b", "/c"):
        scripted(site, path, "fetch('/word').then(r => r.text()).then(show)")

    pages = by_path(site, sitecomb.crawl(site.url(), rate=0, render=True, type="html"))

    for page in (pages["/a"], pages["/b"], pages["/c"]):
        assert (page.text.strip(), page.tree.select_one("#app").text) == ("Été", "Été")
        assert "Été" in page.html
        assert b"<div id=app></div>" in page.body
    assert not leftovers()


def test_a_page_has_its_links_though_they_are_not_followed(site):
    site.page("/", "/a")

    (page,) = sitecomb.crawl(site.url(), rate=0, seeds_only=True)

    assert page.links == [site.url("/a")]


def test_a_named_type_is_taken_even_if_it_is_embedded_and_has_no_text(site):
    site.html("/", '<img src="a.png">').file("/a.png", b"\x89PNG\r\n", "image/png")

    (page,) = sitecomb.crawl(site.url(), rate=0, type="image")

    assert (page.url, page.body, page.text) == (site.url("/a.png"), b"\x89PNG\r\n", "")


@pytest.mark.parametrize(("language", "paths"), [(None, {"/", "/a/"}), ("fr", {"/a/"})])
def test_a_listing_is_a_page_unless_a_language_is_asked_for(site, language, paths):
    site.listing("/", "a/").html("/a/", FRENCH)

    assert set(by_path(site, sitecomb.crawl(site.url(), rate=0, language=language))) == paths


def test_a_failure_is_logged_and_in_the_summary(site, caplog):
    site.page("/", "/gone", "/broken").status("/broken", 500)

    pages = sitecomb.crawl(site.url(), rate=0, retries=0)

    assert list(by_path(site, pages)) == ["/"]
    assert pages.summary.failures == [
        (site.url("/broken"), "http_error", "HTTP 500"),
        (site.url("/gone"), "missing", "HTTP 404"),
    ]
    assert not pages.summary.is_complete
    assert f"{site.url('/gone')} (HTTP 404), from {site.url()}" in caplog.text


def test_a_crawl_with_no_seed_raises(site, leftovers):
    site.robots("User-agent: *\nDisallow: /")

    with pytest.raises(sitecomb.CrawlError, match=r"no seed could be crawled: .*robots\.txt"):
        list(sitecomb.crawl(site.url(), rate=0))

    assert not leftovers()


def leave_by_break(pages, seen):
    for page in pages:
        seen.append(page.url)
        if len(seen) == 5:
            break


def leave_by_close(pages, seen):
    with pages:
        iterator = iter(pages)
        seen += [next(iterator).url for _ in range(5)]
    assert list(iterator) == []


def leave_by_interrupt(pages, seen):
    with pytest.raises(KeyboardInterrupt):  # noqa: PT012
        for page in pages:
            seen.append(page.url)
            if len(seen) == 5:
                raise KeyboardInterrupt


def leave_by_async_break(pages, seen):
    async def read():
        async for page in pages:
            seen.append(page.url)
            if len(seen) == 5:
                break
        assert pages.summary

    asyncio.run(read())


def leave_by_async_close(pages, seen):
    async def read():
        async with pages:
            iterator = aiter(pages)
            seen.extend([(await anext(iterator)).url for _ in range(5)])
        assert pages.summary

    asyncio.run(read())


def leave_by_cancel(pages, seen):
    async def read():
        async for page in pages:
            seen.append(page.url)
            if len(seen) == 5:
                asyncio.current_task().cancel()
                await asyncio.sleep(0)

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(read())


@pytest.mark.parametrize(
    "leave",
    [
        leave_by_break,
        leave_by_close,
        leave_by_interrupt,
        leave_by_async_break,
        leave_by_async_close,
        leave_by_cancel,
    ],
)
def test_leaving_early_leaves_nothing_running_and_loses_no_page(site, wide, leftovers, leave):
    everything, first = wide(30), []
    job = sitecomb.Job(site.url(), rate=0, state="state")
    pages = job.pages()

    leave(pages, first)

    assert not leftovers()
    assert not pages.summary.is_complete
    assert sorted(page.url for page in job.pages()) == sorted(everything - set(first[:-1]))


def test_a_task_that_waits_for_a_page_can_be_cancelled(site, leftovers):
    site.page("/", delay=60)

    async def read():
        return [page async for page in sitecomb.crawl(site.url(), rate=0)]

    async def cancel():
        task = asyncio.create_task(read())
        await asyncio.to_thread(wait_until, lambda: site.requested)
        task.cancel()
        await asyncio.wait([task])
        return task.cancelled()

    assert asyncio.run(cancel())
    assert not leftovers()


def test_another_thread_can_close_a_loop_that_waits(site):
    site.page("/", delay=60)
    pages = sitecomb.crawl(site.url(), rate=0)
    closer = threading.Thread(target=lambda: (wait_until(lambda: site.requested), pages.close()))
    closer.start()

    assert list(pages) == []
    closer.join()


@pytest.mark.skipif(sys.platform == "win32", reason="it sends SIGINT")
@pytest.mark.parametrize("call", ["list(job.pages())", "job.run()"])
def test_ctrl_c_raises_once_the_state_is_saved(site, stack, call):
    site.page("/", "/slow").page("/slow", delay=60)
    source = (
        "import psutil, sitecomb, threading\n"
        f"job = sitecomb.Job({site.url()!r}, rate=0, get={{}})\n"
        f"try: {call}\n"
        "except KeyboardInterrupt: print(threading.active_count(), psutil.Process().children())"
    )
    process = subprocess.Popen([sys.executable, "-c", source], stdout=subprocess.PIPE, text=True)
    stack.enter_context(process)
    stack.callback(process.kill)
    wait_until(lambda: "/slow" in site.requested)

    process.send_signal(signal.SIGINT)

    assert process.communicate(timeout=30)[0] == "1 []\n"
    site.page("/slow")
    exec(source)
    assert site.requested == ["/", "/slow", "/slow"]


def test_a_kill_loses_no_page_that_was_not_dealt_with(site, wide, script):
    everything = wide(30)
    source = f"""
        import psutil, sitecomb, sys
        for number, page in enumerate(sitecomb.crawl({site.url()!r}, rate=0, state="state")):
            if number == int(sys.argv[1]):
                psutil.Process().kill()
            print(page.url, flush=True)
    """

    killed, resumed = script(source, "10"), script(source, "-1")

    assert len(killed.stdout.split()) == 10
    assert {*killed.stdout.split(), *resumed.stdout.split()} == everything
    assert len(site.requests_for("/")) == 1


def test_a_script_may_end_in_the_middle_of_a_crawl(site, wide, script):
    wide(10)

    done = script(f"import sitecomb\nheld = iter(sitecomb.crawl('{site.url()}'))\nnext(held)")

    assert (done.returncode, done.stderr) == (0, "")


def test_a_plain_loop_works_while_an_event_loop_runs(site, wide):
    everything = wide(3)

    async def cell():
        return {page.url for page in sitecomb.crawl(site.url(), rate=0)}

    assert asyncio.run(cell()) == everything


def test_a_slow_reader_holds_the_crawl_back_and_times_nothing_out(site, wide, monkeypatch):
    monkeypatch.setattr("sitecomb.api.pages.PAGES_AHEAD", 4)
    everything = wide(600)
    pages = sitecomb.crawl(site.url(), rate=0, timeout=3, retries=0, connections=2)
    iterator = iter(pages)
    seen = [next(iterator).url]

    time.sleep(3.5)
    requested = len(site.requested)
    monkeypatch.undo()
    seen += [page.url for page in iterator]

    assert requested < 450
    assert sorted(seen) == sorted(everything)
    assert pages.summary.is_complete


def test_a_refresh_gives_unchanged_pages_from_a_state_that_holds_no_cookie(site, tmp_path):
    site.page("/", "/a").page("/a", headers={"Set-Cookie": "id=hush"})
    job = sitecomb.Job(site.url(), rate=0, state="state")
    first = by_path(site, job.pages())
    site.html("/a", "<title>New</title>", headers={"Set-Cookie": "id=hush"})

    second = by_path(site, job.pages())

    assert [request.status for request in site.requests_for("/")][:2] == [200, 304]
    assert (second["/"], second["/a"].title) == (first["/"], "New")
    assert not any(b"hush" in content for content in files_in(tmp_path / "state").values())


def test_pages_can_be_read_once(site):
    site.page("/")
    pages = sitecomb.crawl(site.url(), rate=0)
    with pytest.raises(sitecomb.UsageError, match="no summary"):
        _ = pages.summary
    list(pages)

    with pytest.raises(sitecomb.UsageError, match="have been read"):
        list(pages)


def test_html_is_decoded_in_a_process_that_has_read_nothing_else(site, script):
    site.file("/", "<p>Café".encode("cp1252"), "text/html; charset=windows-1252")

    done = script(f"import sitecomb\nfor p in sitecomb.crawl('{site.url()}'): print(ascii(p.html))")

    assert (done.stdout, done.stderr) == ("'<p>Caf\\xe9'\n", "")


def test_a_page_says_how_it_has_changed_since_the_last_finished_pass(site, tmp_path):
    def changes(**options):
        pages = by_path(site, sitecomb.crawl(site.url(), rate=0, **options))
        return {path: page.change for path, page in pages.items() if path != "/"}

    site.page("/", "/same", "/edited", "/token").page("/same")
    site.html("/edited", "<p>High water").html("/token", "<p>Tides<input type=hidden value=1>")
    first = changes(state=tmp_path)
    site.page("/", "/same", "/edited", "/token", "/added").page("/added")
    site.html("/edited", "<p>Low water").html("/token", "<p>Tides<input type=hidden value=2>")

    second = changes(state=tmp_path, max_pages=3) | changes(state=tmp_path)
    third = changes(state=tmp_path)

    assert set(first.values()) == {"new"}
    assert second == {
        "/same": "unchanged",
        "/edited": "changed",
        "/token": "unchanged",
        "/added": "new",
    }
    assert set(third.values()) == {"unchanged"}
    assert set(changes().values()) == {None}
