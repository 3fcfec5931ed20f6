"""Reads the parameters of our pages, and cuts a long list into parts."""

import re
from collections.abc import Sequence
from math import ceil
from typing import Generic, NamedTuple, TypeVar

from sitecomb.common import urls

T = TypeVar("T")
_ROWS_AT_ONCE = 2_000


class BadRequest(Exception):
    """A page cannot be made of these parameters. The message says why."""


class ListPart(NamedTuple, Generic[T]):
    """Holds one page's share of a list."""

    rows: Sequence[T]
    number: int
    last: int


class Parameters(dict[str, str]):
    """Holds those of one request."""

    def url(self) -> str:
        typed = self.get("url", "")
        if (url := urls.resolve(typed, typed)) is None:
            raise BadRequest("This page needs the http or https URL of something that is saved.")
        return url

    def number(self, name: str, default: int) -> int:
        """Return a parameter that counts from 1."""
        text = self.get(name, "")
        return int(text) if re.fullmatch(r"[1-9][0-9]{0,8}", text) else default

    def part_of(self, rows: Sequence[T]) -> ListPart[T]:
        last = max(ceil(len(rows) / _ROWS_AT_ONCE), 1)
        number = min(self.number("part", 1), last)
        return ListPart(rows[(number - 1) * _ROWS_AT_ONCE : number * _ROWS_AT_ONCE], number, last)
