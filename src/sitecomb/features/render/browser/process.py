"""The process that drives the browser. It reads pickled orders from stdin and reports on stdout.

The browser has no network. A request that a tab does not hand to the crawl, of whatever kind,
meets a proxy that does not exist and a resolver that knows no name or address.
"""

import asyncio
import os
import pickle
import shutil
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from playwright.async_api import Browser, Error, Playwright, async_playwright

from sitecomb.features.render.browser.messages import (
    OpenTab,
    Order,
    Report,
    Respond,
    Setup,
    Started,
)
from sitecomb.features.render.browser.tab import Tab, first_line

_TIME_TO_CLOSE = 0.3
_NO_NETWORK = (
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--proxy-server=http://nowhere.invalid",
    "--proxy-bypass-list=<-loopback>",
    # Chrome and its headless shell spell this one differently.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-pings",
)
# Each page has a window of its own, and loading that window's address bar took half of the CPU.
# Only the last such list counts, so this one repeats those of Playwright's that bear on a crawl.
_LESS_WORK = (
    "--disable-gpu",
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,AimEnabled,HttpsUpgrades,"
    "HttpsFirstBalancedModeAutoEnable,AvoidCorsURLLoaderRestartOnRedirect,"
    "DestroyProfileOnBrowserClose,LensOverlay,MediaRouter,OptimizationHints,PaintHolding,Translate",
)


def main() -> None:
    # The reports get a descriptor of their own, out of reach of a stray print.
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def report(message: Report) -> None:
        with suppress(OSError):
            pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
            pipe.flush()

    setup: Setup = pickle.load(sys.stdin.buffer)
    os.environ.update(dict.fromkeys(("TMPDIR", "TEMP", "TMP"), setup.folder))
    try:
        asyncio.run(_serve(setup, report))
    finally:
        shutil.rmtree(setup.folder, ignore_errors=True)
        # An orderly exit would wait for the thread that reads stdin.
        os._exit(0)


async def _serve(setup: Setup, report: Callable[[Report], None]) -> None:
    orders: asyncio.Queue[Order | None] = asyncio.Queue()
    threading.Thread(target=_listen, args=(asyncio.get_running_loop(), orders), daemon=True).start()
    async with async_playwright() as playwright:
        try:
            browser = await _launch(playwright, setup)
        except Error as error:
            report(Started(_why_not_started(error)))
            return
        browser.on("disconnected", lambda _: orders.put_nowait(None))
        report(Started(None))
        tabs: dict[int, Tab] = {}
        while order := await orders.get():
            if isinstance(order, OpenTab):
                tabs = {number: tab for number, tab in tabs.items() if tab.is_open}
                tabs[order.tab] = Tab(browser, setup.user_agent, order, report)
            elif order.tab in tabs and isinstance(order, Respond):
                tabs[order.tab].answer(order.id, order.reply)
            elif order.tab in tabs:
                tabs[order.tab].stop()
        # One that is still there when Playwright is stopped, as it is next, is killed.
        with suppress(Error, TimeoutError):
            await asyncio.wait_for(browser.close(), _TIME_TO_CLOSE)


def _listen(loop: asyncio.AbstractEventLoop, orders: asyncio.Queue[Order | None]) -> None:
    with suppress(OSError, EOFError, pickle.UnpicklingError):
        while True:
            loop.call_soon_threadsafe(orders.put_nowait, pickle.load(sys.stdin.buffer))
    loop.call_soon_threadsafe(orders.put_nowait, None)


async def _launch(playwright: Playwright, setup: Setup) -> Browser:
    # Chromium refuses to start as root with its sandbox on.
    is_root = sys.platform != "win32" and os.geteuid() == 0
    return await playwright.chromium.launch(
        executable_path=setup.program,
        chromium_sandbox=not is_root,
        args=[*_NO_NETWORK, *_LESS_WORK, f"--user-agent={setup.user_agent}"],
        ignore_default_args=["--disable-popup-blocking"],
    )


def _why_not_started(error: Error) -> str:
    if "sandboxing failed" in error.message or "No usable sandbox" in error.message:
        return "its sandbox does not work here; allow user namespaces, or install chromium-sandbox"
    return first_line(error)


if __name__ == "__main__":
    main()
