"""Every error that sitecomb raises on purpose. Each message is written for the user.

SitecombError
├── UsageError          bad input; no request was sent
│   └── OptionError     ... in one named option
└── CrawlError          the crawl cannot start or go on
    └── StorageError    ... because the disk or the saved state refuses
        └── LockedError     ... as another process has it
"""

import re
import sys
from collections.abc import Iterable

from sitecomb.common.patterns import lazy_regex

# NAME:PASSWORD, a header, or a cookie with a telling name. It may follow an option's own name.
_MAY_BE_A_LOGIN = lazy_regex(
    r"(?s)(?:[^:]*?[\s=\\])??-*(?P<name>[\w.@+-]*:|[\w.-]*(?i:pass|token|sess|sid|key)[\w.-]*=)"
    r"(?P<secret>.+)"
)
_LACKS_ITS_HOST = lazy_regex(
    r"(?s)\w+:(?P<name>//[\w.+-]+:)(?!\d{1,5}(?:[/?#]|\Z))(?P<secret>[^@]+)"
)
_NO_LOGIN = lazy_regex(
    r"""(?si) [a-z][a-z0-9+.-]*://.* | https?:.* | [a-z]:[/\\].*  # a URL, or a path with a drive
    | (?:localhost|[\w-]+\.[\w.-]+):\d{1,5}(?:[/?#].*)?  # a host with a port
    | (?:[\dT-]+)?:[\d:.+Z-]+  # a time""",
    re.VERBOSE,
)


class SitecombError(Exception):
    pass


class UsageError(SitecombError):
    pass


class OptionError(UsageError):
    """Keeps the key apart from the problem, so that a front end can spell it as a flag."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key}: {problem}")
        self.key = key
        self.problem = problem

    def __reduce__(self) -> tuple[type["OptionError"], tuple[str, str]]:
        return type(self), (self.key, self.problem)


class CrawlError(SitecombError):
    pass


class StorageError(CrawlError):
    pass


class LockedError(StorageError):
    """Another process holds the folder."""


class Abandoned(Exception):
    """An interruption has ended a long write, none of which is kept."""


def without_passwords(message: str) -> str:
    """Mask each password that a message quotes, in a URL or from a misplaced argument."""
    message = re.sub(r"(?i)([?&]password=)[^\s&]+", r"\1***", message)
    message = re.sub(r"(\w\w:/+[^\s/:@]*:)(?!\d+/)\S+@", r"\1***@", message)
    return without_typed_logins(message, sys.argv[1:])


def without_typed_logins(message: str, typed: Iterable[str]) -> str:
    """Mask what a message quotes of any typed value that could be NAME:PASSWORD."""
    for value in typed:
        value = re.sub(r"\A--?[\w-]+=", "", value).strip()
        login = _MAY_BE_A_LOGIN.fullmatch(value)
        if login and _NO_LOGIN.fullmatch(value, login.start("name")):
            login = _LACKS_ITS_HOST.fullmatch(value)
        if login:
            message = _masked(message, login["name"], login["secret"])
    return message


def _masked(message: str, name: str, secret: str) -> str:
    """Mask the secret after each mention of the name, even if it is escaped or cut short."""
    spellings = secret, repr(secret)[1:-1], repr(secret + '"')[1:-2], secret.replace("\\", "/")
    # In a URL, it is a host and a port.
    mentions = re.finditer(rf"(?<!//){re.escape(name)}", message, re.IGNORECASE)
    for start in reversed([mention.end() for mention in mentions]):
        size = max(_shared_length(message[start:], each) for each in spellings)
        if message[start : start + size].strip() and (len(name) > 1 or size >= len(secret)):
            message = f"{message[:start]}***{message[start + size :]}"
    return message


def _shared_length(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((n for n, (a, b) in pairs if a.lower() != b.lower()), min(len(one), len(other)))
