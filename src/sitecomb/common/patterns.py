"""Puts off compiling a regular expression until it is used.

Every crawl imports over 200 of them in each process, and a small one uses few. Compiling them all
would take a tenth of a command on one page. Other modules can do with `re.compile`.
"""

import re
from typing import Any, AnyStr, cast


class LazyPattern:
    """Stands for a compiled pattern, as far as its methods and attributes go."""

    def __init__(self, source: Any, flags: int) -> None:
        self._arguments = source, flags

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, found := getattr(re.compile(*self._arguments), name))
        return found


def lazy_regex(source: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Return a pattern that is compiled on first use. The functions of `re` do not take it."""
    return cast(re.Pattern[AnyStr], LazyPattern(source, flags))
