"""Checks the options of `mcp`, and starts the server."""

import os
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from sitecomb.assistant.bounds import MOST_BYTES, MOST_PAGES, AssistantBounds
from sitecomb.common.errors import OptionError, UsageError
from sitecomb.config import options
from sitecomb.config.job import Job

_Place = str | os.PathLike[str]


def mcp(
    sources: _Place | Iterable[_Place] = (),
    *,
    library: _Place | None = None,
    offline: bool = False,
    allow_host: str | Iterable[str] = (),
    allow_private: bool = False,
    max_pages: int = MOST_PAGES,
    max_total: int | str = MOST_BYTES,
    rate: float = Job.rate,
) -> None:
    """Serve an assistant on standard input and output, until it goes away.

    It can search and read the sources, and the sites that it saves into `library`.
    """
    limits = {"max_pages": max_pages, "max_total": max_total, "rate": rate}
    bounds = AssistantBounds.of(allow_host=allow_host, allow_private=allow_private, **limits)
    offline = options.checked("offline", options.switch, offline)
    if not find_spec("mcp"):
        raise UsageError("the MCP server needs the package mcp: install sitecomb[mcp]")
    import asyncio

    from sitecomb.assistant import server, signals
    from sitecomb.assistant.library import Library
    from sitecomb.assistant.tools import Tools
    from sitecomb.ranking.call import existing_paths

    named = sources if isinstance(sources, str) or not isinstance(sources, Iterable) else [*sources]
    paths = [Path(os.path.realpath(each)) for each in existing_paths(named)] if named else []
    shelf = Library(_library_folder(library), paths, bounds)
    with signals.ending_input():
        asyncio.run(server.run(Tools(shelf, bounds, is_offline=offline), shelf, is_offline=offline))


def _library_folder(given: _Place | None) -> Path:
    import platformdirs

    if given is None:
        return platformdirs.user_data_path("sitecomb", appauthor=False) / "library"
    folder = options.checked("library", options.path, given).absolute()
    if os.path.exists(folder) and not os.path.isdir(folder):
        raise OptionError("library", f"{given} is a file, not a folder")
    return folder
