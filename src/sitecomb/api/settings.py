"""From keyword arguments to checked settings."""

import os
from collections.abc import Iterable, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

from sitecomb.common.errors import OptionError
from sitecomb.config.job import Job
from sitecomb.config.options import checked, nearest, options_of, path, texts
from sitecomb.config.seeds import read_seed_list
from sitecomb.jobs.registry import OUTPUTS

T = TypeVar("T")
Source = str | os.PathLike[str]
Seeds = str | os.PathLike[str] | Iterable[str]

JOB_KEYS = tuple(options_of(Job))


def as_in_a_file(given: Mapping[str, Any], known: Iterable[str]) -> dict[str, Any]:
    """The keywords as a job file would hold them. It has no None: the key is left out."""
    known = list(known)
    for key in given:
        if key not in known:
            raise OptionError(key, f"unknown option{nearest(key, known)}")
    return {key: _as_text(key, value) for key, value in given.items() if value is not None}


def urls_in(seeds: Seeds) -> list[str]:
    """Only a `Path` is read as a file, as text may come from someone who must not read any."""
    if isinstance(seeds, os.PathLike):
        return read_seed_list(checked("seeds", path, seeds))
    found = list(checked("seeds", texts, seeds))
    for seed in found:
        if "://" not in seed and os.path.isfile(seed):
            raise OptionError("seeds", f"{seed} is a file; to read it, give Path({seed!r})")
    return found


def sources_in(verb: str, seeds: Source | Iterable[Source]) -> tuple[list[str], tuple[Path, ...]]:
    """Part the URLs from the files and folders on this machine, each of which is a `Path`."""
    sources = [seeds] if isinstance(seeds, str) or not isinstance(seeds, Iterable) else list(seeds)
    paths = tuple(path(each) for each in sources if isinstance(each, os.PathLike))
    urls = [each for each in sources if not isinstance(each, os.PathLike)]
    for url in urls:
        if isinstance(url, str) and "://" not in url and os.path.lexists(url):
            raise OptionError(
                "seeds", f"{url} is on this machine; to {verb} it, give Path({url!r})"
            )
    for each in paths:
        if not os.path.lexists(each):
            raise OptionError("seeds", f"{each}: no such file or folder")
    return urls, paths


def path_of(key: str, value: object) -> Path:
    return checked(key, path, value).absolute()


def listed(key: str, values: Iterable[T], kind: type[T]) -> list[T]:
    found = list(values) if isinstance(values, Iterable) else None
    if found is None or not all(isinstance(value, kind) for value in found):
        raise OptionError(key, f"expected a list of sitecomb.{kind.__name__}")
    return found


def _as_text(key: str, value: object) -> object:
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}s"
    if isinstance(value, Mapping) and key == "header":
        return _header_lines(value)
    if isinstance(value, Mapping) and key in OUTPUTS:
        return as_in_a_file(value, value)
    return value


def _header_lines(given: Mapping[Any, object]) -> list[str]:
    """A value that is a mapping itself holds the headers of the host that its key names."""
    lines = []
    for name, value in given.items():
        if isinstance(value, Mapping):
            lines += [f"[{name}] {line}" for line in _header_lines(value)]
        elif value is not None:
            lines.append(f"{name}: {value}")
    return lines
