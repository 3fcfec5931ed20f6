"""From keyword arguments to checked settings."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from sitecomb.errors import OptionError
from sitecomb.job import Job
from sitecomb.options import Settings, nearest, options_of, path, switch

T = TypeVar("T")
S = TypeVar("S", bound=Settings)

JOB_KEYS = ("seeds_only", *options_of(Job))


def check_keys(given: Iterable[str], known: Iterable[str]) -> None:
    known = list(known)
    for key in given:
        if key not in known:
            raise OptionError(key, f"unknown option{nearest(key, known)}")


def make(kind: type[S], values: Mapping[str, Any], **extra: Any) -> S:
    check_keys(values, JOB_KEYS if kind is Job else options_of(kind))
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
