"""From keyword arguments to checked settings."""

import os
from collections.abc import Iterable, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

from sitecomb.errors import OptionError, UsageError
from sitecomb.job import Job
from sitecomb.options import Settings, nearest, options_of, path, switch, texts
from sitecomb.seeds import parse_seed_list, read_text_file

T = TypeVar("T")
S = TypeVar("S", bound=Settings)
Seeds = str | os.PathLike[str] | Iterable[str]

TABLES = ("list", "get", "grep", "map", "archive")
JOB_KEYS = ("seeds_only", *options_of(Job))


def as_in_a_file(given: Mapping[str, Any], known: Iterable[str]) -> dict[str, Any]:
    """The keywords as a job file would hold them. It has no None: the key is left out."""
    known = list(known)
    for key in given:
        if key not in known:
            raise OptionError(key, f"unknown option{nearest(key, known)}")
    return {key: _as_text(key, value) for key, value in given.items() if value is not None}


def urls_in(seeds: Seeds) -> list[str]:
    """Only a `Path` is read as a file, as text may come from someone who must not read any."""
    try:
        if isinstance(seeds, os.PathLike):
            return parse_seed_list(read_text_file(path(seeds)), os.fspath(seeds))
        found = list(texts(seeds))
    except (UsageError, ValueError) as error:
        raise OptionError("seeds", str(error)) from None
    for seed in found:
        if "://" not in seed and os.path.isfile(seed):
            raise OptionError("seeds", f"{seed} is a file; to read it, give Path({seed!r})")
    return found


def make(kind: type[S], values: Mapping[str, Any], **extra: Any) -> S:
    values = as_in_a_file(values, JOB_KEYS if kind is Job else options_of(kind))
    try:
        switch(values.get("seeds_only", False))
    except ValueError as error:
        raise OptionError("seeds_only", str(error)) from None
    return kind(**values, **extra)


def path_of(key: str, value: object) -> Path:
    try:
        return path(value).absolute()
    except ValueError as error:
        raise OptionError(key, str(error)) from None


def listed(key: str, values: Iterable[T], kind: type[T]) -> list[T]:
    found = list(values) if isinstance(values, Iterable) else None
    if found is None or not all(isinstance(value, kind) for value in found):
        raise OptionError(key, f"expected a list of sitecomb.{kind.__name__}")
    return found


def _as_text(key: str, value: object) -> object:
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}s"
    if isinstance(value, Mapping) and key == "header":
        return [f"{name}: {text}" for name, text in value.items() if text is not None]
    if isinstance(value, Mapping) and key in TABLES:
        return as_in_a_file(value, value)
    return value
