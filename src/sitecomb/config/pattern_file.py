"""Reads a file of patterns, such as the links that a check is to ignore."""

import re

from sitecomb.common.errors import UsageError
from sitecomb.common.patterns import lazy_regex
from sitecomb.config import options
from sitecomb.config.text_file import read_text

_PASTED_URL = lazy_regex(r"https?://[^\\]*[?+()\[][^\\]*")


def read_pattern_file(value: object) -> list[str]:
    """Return a pattern for each line that is not blank and does not start with `#`."""
    path, found = options.path(value), []
    try:
        text = read_text(path)
    except UsageError as error:
        raise ValueError(str(error)) from None
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line or line.startswith("#"):
            continue
        # As a regular expression, a URL with a query or brackets would not match itself.
        is_pasted = _PASTED_URL.fullmatch(line)
        found += [re.escape(line)] if is_pasted else []
        try:
            found += options.patterns(line)
        except ValueError as error:
            if not is_pasted:
                raise ValueError(f"{path}, line {number}: {error}") from None
    return found
