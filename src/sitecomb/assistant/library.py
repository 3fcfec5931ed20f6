"""Keeps the sites that an assistant has saved, and runs their crawls in the background.

Each is a folder of `get`. Beside it lies a *request*, which names its URL and says whether its
crawl is still to be finished. That is all that a restart needs, or a second server, as the crawl's
own lock keeps two from running it at once.
"""

import asyncio
import hashlib
import json
import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sitecomb.api.job import Job
from sitecomb.assistant.bounds import AssistantBounds
from sitecomb.assistant.pages import why_nothing, with_advice
from sitecomb.assistant.sites import SavedSite
from sitecomb.common import urls
from sitecomb.common.errors import CrawlError, LockedError, SitecombError, StorageError, UsageError
from sitecomb.common.layout import OWN_FOLDER
from sitecomb.common.model import ChangeCounts
from sitecomb.store.files import manifest

_MOST_CRAWLS = 4
_NO_TEXT = "image,video,audio,archive,program,font,css,js"


class _Request(NamedTuple):
    url: str
    is_due: bool
    # How many URLs and bytes the pass may come to. A restart must not renew the budgets.
    pages: int
    bytes: int


class Library:
    """Holds the library's sites, and the sources that the user has named."""

    def __init__(self, folder: Path, sources: Sequence[Path], bounds: AssistantBounds) -> None:
        self._folder, self._bounds = folder, bounds
        self._sources = [SavedSite(str(path), path) for path in sources]
        self._sites: dict[str, SavedSite] = {}
        self._crawls: dict[str, asyncio.Task[None]] = {}
        self.changes: dict[str, ChangeCounts | None] = {}  # by name, of its last crawl here
        self.errors: dict[str, str] = {}  # by name: why a site's last crawl here had to stop

    def sites(self) -> list[SavedSite]:
        """List them all, with those that another server has added."""
        requests = self._folder.glob("*.json")
        names = sorted(path.stem for path in requests if os.path.isdir(path.with_suffix("")))
        for name in self._sites.keys() - {*names}:
            del self._sites[name]
        for name in names:
            if name not in self._sites and (request := self._request(name)):
                self._sites[name] = SavedSite(name, self._folder / name, request.url)
        return [*self._sources, *self._sites.values()]

    def named(self, typed: str) -> list[SavedSite]:
        """Return the sites that a name, a host or a URL means, the likeliest first."""
        sites, wanted = self.sites(), _bare(typed)
        exact = [
            s for s in sites if typed in (s.name, s.path.name) or wanted == _bare(s.seed or "")
        ]
        if exact and wanted:
            return exact
        seeds = {
            s: [s.seed] if s.seed else (found.seeds if (found := s.status()) else []) for s in sites
        }
        near = [s for s in sites if wanted and any(_overlap(wanted, seed) for seed in seeds[s])]
        if not near:
            known = ", ".join(each.name for each in sites[:20]) or "none"
            raise UsageError(f"No saved site is called {typed[:200]!r}. The sites are: {known}")
        return near

    def crawl_of(self, site: SavedSite) -> "asyncio.Task[None] | None":
        """Return the site's crawl, if this server is running it."""
        return self._crawls.get(site.name)

    def crawl(self, url: str, most_pages: int) -> SavedSite:
        """Start to save or refresh a site, unless that is under way here or in another server."""
        # Another page in a site's top folder stands for the same tree.
        for each in self.sites():
            if each.seed and urls.folder(each.seed) == urls.folder(url) and each.index.outline(url):
                url = each.seed
        name = _name_for(url)
        site = self._sites.get(name) or SavedSite(name, self._folder / name, url)
        state = site.status()
        if name in self._crawls or (state and state.condition == "running"):
            return site
        if len(self._crawls) >= _MOST_CRAWLS:
            raise UsageError(
                f"{_MOST_CRAWLS} crawls are running. Wait until sites shows one as done"
            )
        goes_on = state is not None and state.condition != "finished"
        pages, size = _spent(site) if goes_on else (0, 0)
        most_pages = min(most_pages, self._bounds.max_pages)
        request = _Request(url, True, pages + most_pages, size + self._bounds.max_total)
        self._write(name, request)
        self._sites[name] = site
        self._start(site, request, most_pages, self._bounds.max_total)
        return site

    def resume(self) -> None:
        """Take up the crawls that a server has left unfinished."""
        for site in self.sites()[len(self._sources) :]:
            request, has_room = self._request(site.name), len(self._crawls) < _MOST_CRAWLS
            if not (request and request.is_due and has_room) or site.name in self._crawls:
                continue
            state = site.status()
            if state and state.condition == "running":
                continue
            pages, size = _spent(site) if state and state.condition != "finished" else (0, 0)
            left = request.pages - pages, request.bytes - size
            with suppress(SitecombError):
                self._bounds.checked_url(request.url)
                if min(left) > 0:
                    self._start(site, request, *left)
                else:
                    self._write(site.name, request._replace(is_due=False))

    async def close(self) -> None:
        """Stop the crawls, which the next server resumes, and the updates of the indexes."""
        for crawl in (crawls := list(self._crawls.values())):
            crawl.cancel()
        await asyncio.gather(*crawls, return_exceptions=True)
        for site in (*self._sources, *self._sites.values()):
            await asyncio.to_thread(site.index.close)

    def _start(self, site: SavedSite, request: _Request, pages: int, size: int) -> None:
        job = Job(
            request.url,
            get={"output": site.path, "delete": True},
            state=site.path / OWN_FOLDER,
            reject_type=_NO_TEXT,
            max_pages=min(pages, self._bounds.max_pages),
            max_total=min(size, self._bounds.max_total),
            **self._bounds.job_options(),
        )
        self.errors.pop(site.name, None)
        self._crawls[site.name] = asyncio.create_task(self._run(site, request, job))

    async def _run(self, site: SavedSite, request: _Request, job: Job) -> None:
        try:
            summary = await job.run_async()
            self.changes[site.name] = summary.changes
            if not (summary.stopped_at or _has_files(site)):
                self.errors[site.name] = why_nothing(request.url, summary)
                self._forget(site)
                return
        except LockedError:
            return
        except SitecombError as error:
            self.errors[site.name] = with_advice(error)
            if not isinstance(error, StorageError) and not _has_files(site):
                self._forget(site)
                return
        finally:
            del self._crawls[site.name]
            site.has_changed()
        with suppress(CrawlError):
            self._write(site.name, request._replace(is_due=False))
        site.update_index()

    def _forget(self, site: SavedSite) -> None:
        (self._folder / f"{site.name}.json").unlink(missing_ok=True)
        shutil.rmtree(site.path / OWN_FOLDER, ignore_errors=True)
        with suppress(OSError):
            (site.path / manifest.NAME).unlink(missing_ok=True)
            site.path.rmdir()

    def _request(self, name: str) -> _Request | None:
        with suppress(OSError, ValueError, TypeError, AttributeError):
            request = _Request(**json.loads((self._folder / f"{name}.json").read_bytes()))
            is_sound = isinstance(request.pages, int) and isinstance(request.bytes, int)
            return request if is_sound and _name_for(request.url) == name else None
        return None

    def _write(self, name: str, request: _Request) -> None:
        draft = self._folder / f"{name}.{os.getpid()}.new"
        try:
            self._folder.parent.mkdir(parents=True, exist_ok=True)
            # It shows what the user has been reading.
            self._folder.mkdir(mode=0o700, exist_ok=True)
            (self._folder / name).mkdir(exist_ok=True)
            draft.write_text(json.dumps(request._asdict()))
            os.replace(draft, self._folder / f"{name}.json")
        except OSError as error:
            raise StorageError(f"cannot write to the library: {error.strerror}") from None


def _name_for(url: str) -> str:
    words = re.sub(r"[^a-z0-9.]+", "-", _bare(url))[:60].strip("-.")
    return f"{words}-{hashlib.sha256(url.encode()).hexdigest()[:6]}"


def _bare(url: str) -> str:
    return re.sub(r"^[a-z]+://|/(index\.html?)?$", "", url.strip().lower())


def _overlap(wanted: str, seed: str) -> bool:
    """Whether a host or URL lies in the tree of a seed, or holds it."""
    if not urls.is_web(seed):
        return False
    tree = _bare(urls.folder(seed))
    return (
        wanted == urls.host(seed)
        or f"{wanted}/".startswith(f"{tree}/")
        or tree.startswith(f"{wanted}/")
    )


def _spent(site: SavedSite) -> tuple[int, int]:
    state = site.status()
    return (state.urls["done"] + state.urls["failed"], state.bytes) if state else (0, 0)


def _has_files(site: SavedSite) -> bool:
    with suppress(OSError):
        return bool(set(os.listdir(site.path)) - {OWN_FOLDER, manifest.NAME})
    return False
