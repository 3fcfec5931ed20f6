"""One page in the browser, from its first byte to its HTML after scripts.

Requests are caught with the DevTools protocol itself. Playwright's `route` passes over the hops
of a redirect, and adds CORS headers that would let a page read what other sites answer.
"""

import asyncio
import json
from base64 import b64decode, b64encode
from collections import Counter
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files
from time import monotonic
from typing import Any

from playwright.async_api import Browser, BrowserContext, CDPSession, Error

from sitecomb.common import limits, media, urls
from sitecomb.features.render.browser.messages import (
    Ask,
    Closed,
    Opened,
    OpenTab,
    Progressed,
    Reply,
    Report,
)

_WATCHER, _EXPLORER, _SNAPSHOT = (
    files(__package__).joinpath(name).read_text(encoding="utf-8")
    for name in ("watch.js", "explore.js", "snapshot.js")
)
_LOOK_EVERY = 0.05
_QUIET_LOOKS = 6
_LONGEST_UNREST = 5.0
# A look that took longer was held up by a script at work, or by a busy machine.
_LONGEST_LOOK = 0.25
_REPEATS_AWAITED = 3
_LAST_CHANCE = 3.0
_CODE = ("Script", "Stylesheet")
_DATA = ("XHR", "Fetch", "Other")
_SHOWN = ("Image", "Font", "Media", "TextTrack")
_STAY = Reply(204, [], b"")
# A failure would set off the handlers with which pages replace a broken image.
_BLANK_IMAGE = Reply(
    200,
    [("Content-Type", "image/gif"), ("Access-Control-Allow-Origin", "*")],
    b64decode("R0lGODlhAQABAIAAAAAAAAAAACH5BAEAAAAALAAAAAABAAEAAAICRAEAOw=="),
)


class Tab:
    """Loads a page, scrolls it to its end, opens its hash routes, and reports what it showed."""

    _session: CDPSession
    _frame: str
    _world: int

    def __init__(
        self, browser: Browser, user_agent: str, order: OpenTab, report: Callable[[Report], None]
    ) -> None:
        self._browser, self._user_agent = browser, user_agent
        self._number, self._url, self._most = order.tab, order.url, order.most
        self._unsent: Reply | None = order.page
        self._report = report
        self._asked: set[str] = set()
        self._repeats: Counter[int] = Counter()
        self._links: list[str] = []
        self._stream: str | None = None
        self._embeds: set[str] = set()
        self._quiet_looks = self._growth = self._screens = 0
        self._cut: str | None = None
        self._must_stop = self._has_crashed = self._never_rests = False
        self._tasks: set[asyncio.Task[None]] = set()
        self._limit = asyncio.timeout(None)
        self.is_open = True
        self._spawn(self._run())

    def answer(self, request: str, reply: Reply | None) -> None:
        self._spawn(self._answer(request, reply))

    def stop(self, within: float = _LAST_CHANCE) -> None:
        self._must_stop = True
        # The time limit is over once the page has been taken.
        with suppress(RuntimeError):
            self._limit.reschedule(asyncio.get_running_loop().time() + within)

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    async def _run(self) -> None:
        context, html, cause, is_broken = None, None, None, False
        try:
            async with self._limit:
                # With a context to itself, no page depends on which came before it.
                context = await self._browser.new_context(
                    user_agent=self._user_agent, service_workers="block", accept_downloads=False
                )
                await self._load(context)
                html, cause = await self._explore(), self._cut
        except TimeoutError:
            cause = "it crashed its tab" if self._has_crashed else "its scripts hung"
        except ValueError as error:
            cause = first_line(error)
        except Exception as error:
            # When its driver is gone, Playwright raises a bare Exception.
            cause, is_broken = first_line(error), True
        if context:
            with suppress(Exception):
                await context.close()
        self.is_open = False
        # If the whole browser is gone, this page may not be to blame.
        if self._browser.is_connected():
            is_broken = html is None and (is_broken or self._has_crashed)
            self._report(Closed(self._number, html, cause, self._stream, is_broken))

    async def _load(self, context: BrowserContext) -> None:
        await context.add_init_script(_WATCHER + _EXPLORER)
        page = await context.new_page()
        page.on("crash", self._on_crash)
        page.on("websocket", lambda socket: self._on_stream(socket.url))
        self._session = await context.new_cdp_session(page)
        self._frame = (await self._session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        self._session.on("Fetch.requestPaused", self._on_request)
        await self._session.send("Fetch.enable")
        self._report(Opened(self._number))
        if error := (await self._session.send("Page.navigate", {"url": self._url})).get(
            "errorText"
        ):
            raise ValueError(f"the browser refused it ({error})")

    async def _explore(self) -> bytes:
        """Return the HTML of all that the page shows, as far as the limits allow."""
        await self._settle()
        # In a world of its own, it is safe from what the page has done to the built-in objects.
        world = await self._session.send("Page.createIsolatedWorld", {"frameId": self._frame})
        self._world = world["executionContextId"]
        await self._evaluate(_SNAPSHOT, contextId=self._world)
        with self._unless_scripts_fail():
            await self._scroll()
        await self._snapshot("take")
        went = await self._evaluate("__sitecomb.went")
        with self._unless_scripts_fail():
            await self._open_routes()
        # Where a route goes is a link, and makes no redirect of the page.
        later = await self._evaluate("__sitecomb.went")
        went["beside"] = [*later["instead"], *later["beside"]]
        given = self._url, went, self._links, sorted(self._embeds), limits.PAGE_BYTES
        html = await self._snapshot("html", *given)
        if not isinstance(html, str):
            raise ValueError("its scripts made it too large")
        return html.encode(errors="replace")

    @contextmanager
    def _unless_scripts_fail(self) -> Iterator[None]:
        """Keep what the page has shown, even if it has broken what the explorer builds on."""
        try:
            yield
        except ValueError:
            self._cut = "its scripts keep it from being scrolled or taken to its routes"

    async def _open_routes(self) -> None:
        routes, most = 0, self._most.routes
        while not self._must_stop and (route := await self._explorer("nextRoute")):
            if (routes := routes + 1) > most:
                self._cut = self._cut or f"it has over {most} routes, such as {route[:80]}"
                return
            self._report(Progressed(self._number))
            await self._explorer("open", route)
            await self._settle()
            await self._snapshot("keep", route)
            await self._scroll()

    async def _scroll(self) -> None:
        """Scroll down a screen at a time until the page stops growing, and then back up."""
        if self._must_stop or not await self._explorer("findPanes"):
            return
        await self._keep()
        most, has_changed = self._most, False
        while not self._must_stop:
            if self._growth > most.growth:
                self._cut = f"it still grew after {most.growth} scrolls to its end"
                break
            if self._screens > most.screens:
                self._cut = f"it had no end after {most.screens:,} screens"
                break
            self._screens += 1
            step = await self._explorer("scroll")
            if step["hasNews"]:
                has_changed = True
                await self._keep()
            if self._asked and step["hasMoved"]:
                # What it has asked for may be shown only while this part is in view.
                await self._settle(until="true")
            elif not step["hasMoved"]:
                await self._settle(until="__sitecombExplorer.hasGrown()")
                await self._keep()
                if not await self._explorer("hasGrown"):
                    break
                self._growth += 1
                await self._explorer("findPanes")
            self._report(Progressed(self._number))
        await self._explorer("scrollBack")
        if has_changed:
            await self._settle()

    async def _keep(self) -> None:
        await self._snapshot("keep")
        await self._explorer("findRoutes")

    async def _settle(self, until: str = "false") -> None:
        """Wait until the page is at rest, or has its answers and that expression is true.

        One that never rests, with a clock say, is taken so, and is not waited for again.
        """
        unrest, self._quiet_looks = 0.0, 0
        while self._quiet_looks < _QUIET_LOOKS and not self._must_stop:
            began = monotonic()
            await asyncio.sleep(_LOOK_EVERY)
            if not self._asked:
                is_busy, is_done = await self._evaluate(f"[__sitecomb.isBusy(), {until}]")
                if is_done:
                    return
                unrest += min(monotonic() - began, _LONGEST_LOOK)
                self._never_rests |= unrest >= _LONGEST_UNREST
                is_restless = is_busy and not self._never_rests
                self._quiet_looks = 0 if is_restless or self._asked else self._quiet_looks + 1

    async def _explorer(self, method: str, *arguments: object) -> Any:
        return await self._evaluate(f"__sitecombExplorer.{method}(...{json.dumps(arguments)})")

    async def _snapshot(self, method: str, *arguments: object) -> object:
        call = f"snapshot.{method}(...{json.dumps(arguments)})"
        return await self._evaluate(call, contextId=self._world)

    async def _evaluate(self, expression: str, **where: int) -> Any:
        asked = {"expression": expression, "returnByValue": True, "awaitPromise": True}
        answer = await self._session.send("Runtime.evaluate", asked | where)
        if "exceptionDetails" in answer:
            raise ValueError("its scripts left nothing that can be read")
        return answer["result"].get("value")

    def _on_crash(self, _page: object) -> None:
        self._has_crashed = True
        self.stop(within=0)

    def _on_stream(self, url: str) -> None:
        self._stream = self._stream or url

    def _on_request(self, event: dict[str, Any]) -> None:
        request, kind, name = event["request"], event["resourceType"], event["requestId"]
        url, method = request["url"], request["method"]
        fields = {key.lower(): value for key, value in request["headers"].items()}
        # A prefetched file is needed after the next click. A page is the crawl's to find.
        is_for_later = _is_prefetch(fields) and method == "GET" and media.names_file(urls.name(url))
        if (kind in (*_CODE, *_SHOWN) or is_for_later) and "redirectedRequestId" not in event:
            self._embeds.add(url)
        if kind == "Document":
            self.answer(name, self._navigate(event["frameId"], method, url))
        elif method == "OPTIONS" and "access-control-request-method" in fields:
            self.answer(name, _go_ahead(fields))
        elif fields.get("accept") == "text/event-stream":
            self._on_stream(url)
            self.answer(name, None)
        elif kind in _CODE or (kind in _DATA and not _is_needless(kind, fields)):
            body = request.get("postData", "").encode(errors="replace")
            self._ask(Ask(self._number, name, method, url, [*fields.items()], kind in _CODE, body))
        else:
            self.answer(name, _BLANK_IMAGE if kind == "Image" else None)

    def _ask(self, ask: Ask) -> None:
        # A page that polls would never be at rest, and a repeat brings it nothing new.
        same = hash((ask.url, ask.body, *ask.fields))
        self._repeats[same] += 1
        if self._repeats[same] <= _REPEATS_AWAITED:
            self._asked.add(ask.id)
            self._quiet_looks = 0
        self._report(ask)

    def _navigate(self, frame: str, method: str, url: str) -> Reply:
        """Only the page itself is loaded. The crawl visits frames and other pages in their turn."""
        if frame == self._frame and self._unsent:
            page, self._unsent = self._unsent, None
            return page
        if frame == self._frame and method == "GET":
            self._links.append(url)
        return _STAY

    async def _answer(self, request: str, reply: Reply | None) -> None:
        with suppress(Error):
            if not (reply and await self._fulfil(request, reply)):
                failure = {"requestId": request, "errorReason": "BlockedByClient"}
                await self._session.send("Fetch.failRequest", failure)
        self._asked.discard(request)

    async def _fulfil(self, request: str, reply: Reply) -> bool:
        head = "\0".join(f"{name}: {value}" for name, value in reply.fields).encode("latin-1")
        response = {
            "requestId": request,
            "responseCode": reply.status,
            # Chromium has no phrase of its own for a rare status, and insists on one.
            "responsePhrase": "OK" if reply.status < 300 else "Other",
            "binaryResponseHeaders": b64encode(head).decode(),
            "body": b64encode(reply.body).decode(),
        }
        try:
            await self._session.send("Fetch.fulfillRequest", response)
        except Error:
            return False
        return True


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].rpartition(": ")[2][:200]


def _is_needless(kind: str, fields: dict[str, str]) -> bool:
    """A prefetch, by the browser or by a framework, or the icon for the browser's own tab."""
    is_icon = kind == "Other" and fields.get("accept", "").startswith("image/")
    return is_icon or _is_prefetch(fields)


def _is_prefetch(fields: dict[str, str]) -> bool:
    purpose = fields.get("sec-purpose", fields.get("purpose", ""))
    return "prefetch" in purpose or any(name.endswith("-prefetch") for name in fields)


def _go_ahead(fields: dict[str, str]) -> Reply:
    """For a CORS preflight. Only a read can follow, and its answer must still allow the page."""
    allowed = {
        "Origin": fields.get("origin", "*"),
        "Methods": fields["access-control-request-method"],
        "Headers": fields.get("access-control-request-headers", "*"),
        "Credentials": "true",
    }
    return Reply(204, [(f"Access-Control-Allow-{k}", value) for k, value in allowed.items()], b"")
