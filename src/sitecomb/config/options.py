"""How an option is defined, once, for flags, job files and Python.

An option is a dataclass field made by `option()`. Its reader takes whatever any front end may
hand over (a flag's text, a TOML value, a Python object) and returns the one form that the engine
uses, so validation cannot differ between them.
"""

import dataclasses
import math
import os
import re
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

from sitecomb.common.errors import OptionError, without_typed_logins
from sitecomb.common.patterns import lazy_regex
from sitecomb.common.units import parse_duration, parse_moment, parse_size

T = TypeVar("T")

# A `Path` keeps only one of a URL's two slashes. A single letter before the colon is a drive.
_URL = lazy_regex(r"\s*([a-z][a-z0-9+.-]+):[/\\]", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Option:
    read: Callable[[object], object]
    help: str
    metavar: str | None  # None for a switch
    group: str = "Output"
    short: str | None = None
    repeatable: bool = False
    # Whether changing it changes what is crawled, and so starts a new pass.
    shapes_crawl: bool = False
    # Stored passes began without this option. It counts only when given, so that they still match.
    is_recent: bool = False
    # Then its value is never printed or stored.
    is_secret: bool = False
    # What may be printed of a secret value, if anything.
    public_part: Callable[[Any], object] | None = None
    # Without one, it is set in a job file or from Python.
    has_flag: bool = True


def option(default: T, read: Callable[[object], T], help: str, **details: Any) -> T:
    details.setdefault("metavar", getattr(read, "metavar", None))
    return dataclasses.field(default=default, metadata={"option": Option(read, help, **details)})


def shown_as(metavar: str) -> Callable[[T], T]:
    """Give a reader the name that help shows for its value, unless an option gives another."""

    def mark(read: T) -> T:
        vars(read)["metavar"] = metavar
        return read

    return mark


def checked(key: str, read: Callable[[object], T], value: object) -> T:
    """What a reader makes of the value, or its complaint under that key."""
    try:
        return read(value)
    except ValueError as error:
        given = value if isinstance(value, list | tuple) else [value]
        raise OptionError(key, without_typed_logins(str(error), map(str, given))) from None


def options_of(settings: Any) -> dict[str, Option]:
    return {f.name: f.metadata["option"] for f in dataclasses.fields(settings) if f.metadata}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Base of every group of options: construction reads and checks each value."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if field.metadata and value is not field.default:
                value = checked(field.name, field.metadata["option"].read, value)
                object.__setattr__(self, field.name, value)

    def crawl_config(self) -> dict[str, object]:
        """The values that decide what is crawled."""
        return {
            key: getattr(self, key)
            for key, each in options_of(self).items()
            if each.shapes_crawl
            and not (each.is_recent and getattr(self, key) == getattr(type(self), key))
        }


def nearest(word: str, known: Iterable[str]) -> str:
    import difflib

    close = difflib.get_close_matches(word, list(known), n=1)
    return f"; did you mean {close[0]!r}?" if close else ""


def switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"expected true or false, not {value!r}")
    return value


def text(value: object) -> str:
    if not isinstance(value, str):
        # A list or table is not echoed: it may hold a header's secret.
        shown = "a list or table" if isinstance(value, Iterable) else repr(value)
        raise ValueError(f"expected text, not {shown}")
    return value


def texts(value: object) -> tuple[str, ...]:
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping):
        return tuple(text(item) for item in value)
    return (text(value),)


def listed(value: object) -> list[str]:
    """Read texts that may each be a list with commas."""
    return [word for item in texts(value) for word in item.split(",") if word.strip()]


def path(value: object) -> Path:
    spelled = os.fspath(value) if isinstance(value, os.PathLike) else text(value)
    if not spelled:
        raise ValueError("the path is empty")
    if url := _URL.match(spelled):
        # The rest is not echoed: it may hold a password.
        raise ValueError(f"expected a path on this machine, not a URL ({url[1]}://...)")
    found = Path(os.path.expanduser(spelled))
    # A `Path` drops the ./ that makes an ordinary name of ./- or ./s3:/x.
    is_escaped = spelled.startswith(".") and (str(found) == "-" or _URL.match(str(found)))
    return found.absolute() if is_escaped else found


def folder(value: object) -> Path:
    found = path(value)
    if str(found) == "-":
        raise ValueError("expected a folder, which cannot go to standard output (-)")
    return found


def file(value: object) -> Path:
    """A `Path` would drop the slash that says a folder was meant."""
    if isinstance(value, str) and value.endswith(("/", os.sep)):
        raise ValueError(f"{value} names a folder, not a file")
    return path(value)


def files(value: object) -> tuple[Path, ...]:
    return tuple(map(file, value if isinstance(value, list | tuple) else [value]))


@shown_as("N")
def number(value: object) -> float:
    try:
        amount = float(str(value))
    except ValueError:
        raise ValueError(f"expected a number, not {value!r}") from None
    if not (math.isfinite(amount) and amount >= 0):
        raise ValueError(f"expected 0 or more, not {value}")
    return amount


def whole(least: int, most: int = 10**9) -> Callable[[object], int]:
    @shown_as("N")
    def read(value: object) -> int:
        try:
            count = int(str(value))
        except ValueError:
            raise ValueError(f"expected a whole number, not {value!r}") from None
        if not least <= count <= most:
            bound = f"at least {least}" if count < least else f"at most {most:,}"
            raise ValueError(f"expected {bound}, not {count}")
        return count

    return read


@shown_as("TIME")
def duration(value: object) -> float:
    seconds = parse_duration(str(value))
    if not 0.001 <= seconds <= 365 * 86_400:
        raise ValueError(f"expected between 1ms and 365d, not {value}")
    return seconds


@shown_as("DATE")
def moment(value: object) -> str:
    """Keep a date or an age as it was written, so that `7d` is the same option every night."""
    spelled = f"{value.total_seconds():.0f}s" if isinstance(value, timedelta) else str(value)
    parse_moment(spelled, time.time())
    return spelled.strip()


def past_moment(value: object) -> str:
    """Keep a date or an age that has come, if only in the time zone that is furthest ahead."""
    spelled, now = moment(value), time.time()
    if parse_moment(spelled, now) > now + timedelta(hours=14).total_seconds():
        raise ValueError(f"{spelled!r} is in the future")
    return spelled


@shown_as("SIZE")
def size(value: object) -> int:
    count = parse_size(str(value))
    if count < 1:
        raise ValueError("expected at least 1 byte; leave it out for no limit")
    return count


def choice(*allowed: str) -> Callable[[object], str]:
    @shown_as("|".join(allowed))
    def read(value: object) -> str:
        word = text(value).strip().lower()
        if word not in allowed:
            raise ValueError(
                f"{value!r} is not one of {', '.join(allowed)}{nearest(word, allowed)}"
            )
        return word

    return read


def selectors(value: object) -> tuple[str, ...]:
    found = texts(value)
    for selector in found:
        import turbohtml

        turbohtml.parse("").select(selector)  # Its ValueError names the place.
    return found


def patterns(value: object) -> tuple[str, ...]:
    found = texts(value)
    for pattern in found:
        try:
            re.compile(pattern)
        except (re.error, RecursionError, OverflowError) as error:
            glob = re.fullmatch(r"\*\.([\w.]+)", pattern)
            advice = f"; to choose by file type, use --type {glob[1]}" if glob else ""
            raise ValueError(f"'{pattern}' is not a regular expression ({error}){advice}") from None
    return found
