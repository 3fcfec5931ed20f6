"""Reads a shared state without joining its crawl."""

import dataclasses
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from sitecomb.common.errors import StorageError, UsageError
from sitecomb.config.cluster import DatabaseUrl
from sitecomb.store import notes
from sitecomb.store.postgres import schema
from sitecomb.store.postgres.connection import Connection
from sitecomb.store.postgres.workers import WorkerRegistry
from sitecomb.store.reader import Snapshot, WorkerInfo
from sitecomb.store.state import State

T = TypeVar("T")


def read(url: DatabaseUrl, query: Callable[[Snapshot], T]) -> T:
    try:
        url = _with_its_crawl(url)
        with closing(Connection(url, writes=False)) as db, db.snapshot():
            schema.open_for_reading(db, url)
            state, registry = State(db), WorkerRegistry(db)
            if not state.get(notes.PASS):
                raise UsageError(f"the crawl state in {url} is empty: no crawl has begun in it")
            workers = [
                WorkerInfo(
                    w.id, w.machine, "lost" if registry.has_lapsed(w.id) else w.stage, w.busy_hosts
                )
                for w in registry.everyone()
            ]
            is_running = any(worker.stage != "lost" for worker in workers)
            return query(Snapshot(state, Path(), is_running, workers))
    except StorageError as error:
        raise UsageError(str(error)) from None


def _with_its_crawl(url: DatabaseUrl) -> DatabaseUrl:
    """Add the crawl's name to the URL. A database that holds only one needs none given."""
    with closing(Connection(url, writes=False)) as db:
        names = schema.crawls(db)
    if not names:
        raise UsageError(f"{url.server} holds no crawl")
    if url.crawl in names or (url.crawl is None and len(names) == 1):
        return dataclasses.replace(url, crawl=url.crawl or names[0])
    problem = f"has no crawl named {url.crawl}" if url.crawl else "holds several crawls"
    example = dataclasses.replace(url, crawl="NAME")
    raise UsageError(f"{url.server} {problem}; give {example} with one of: {', '.join(names)}")
