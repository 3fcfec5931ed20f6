"""Every error that sitecomb raises on purpose. Each message is written for the user.

SitecombError
├── UsageError          bad input; no request was sent
│   └── OptionError     ... in one named option
└── CrawlError          the crawl cannot start or go on
    └── StorageError    ... because the disk or the saved state refuses
"""

import re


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


class Abandoned(Exception):
    """An interruption has ended a long write, none of which is kept."""


def without_passwords(message: str) -> str:
    """Mask the login of a URL that a message quotes, as it may a misplaced argument."""
    message = re.sub(r"(?i)([?&]password=)[^\s&]+", r"\1***", message)
    return re.sub(r"(\w\w:/+[^\s/:@]*:)(?!\d+/)\S+@", r"\1***@", message)
