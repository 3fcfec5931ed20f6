"""Defines a row of the result of `check`."""

from typing import NamedTuple

from sitecomb.rules.link_verdicts import LinkVerdict


class Finding(NamedTuple):
    """Names a reference that is broken, could not be checked, or has moved for good."""

    page: str  # a URL, or the path of a file in a folder
    line: int | None  # None if the source does not show it, as when a script made the link
    url: str  # as resolved, with its fragment; a malformed one is as it was written
    reason: str
    verdict: LinkVerdict
    suggestion: str | None  # the nearest anchor or file that exists, if one is obvious
