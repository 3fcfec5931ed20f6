"""Defines the date as of which a source is shown."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from math import inf
from typing import NamedTuple

from sitecomb.common.errors import UsageError
from sitecomb.common.units import parse_moment
from sitecomb.saved import dates
from sitecomb.saved.base import KeptVersion


class Date(NamedTuple):
    """Holds a moment, and how a link writes it."""

    moment: float
    text: str

    @classmethod
    def read(cls, given: object, pass_ends: Sequence[float] = ()) -> "Date":
        """Read a date, an age, `previous` or `now`. Raise `ValueError` if it is none of them."""
        if str(given).strip().lower() == PRESENT.text:
            return PRESENT
        text = dates.checked(given)
        try:
            moment = dates.moment_of(text, pass_ends)
        except UsageError as error:
            raise ValueError(str(error)) from None
        # What an age or `previous` names would move while a page is open.
        moves = text == dates.PREVIOUS or parse_moment(text, 0) != parse_moment(text, time.time())
        return cls.at(moment) if moves else cls(moment, text)

    @classmethod
    def at(cls, moment: float) -> "Date":
        """Return the date of exactly that moment."""
        exact = datetime.fromtimestamp(max(moment, 0), UTC)
        return cls.read(f"{exact:%Y-%m-%dT%H:%M:%S.%f}Z")

    @classmethod
    def of_version(cls, version: KeptVersion) -> "Date":
        """Return a date at which the URL had that version."""
        return cls.read(dates.naming(max(version.fetched_at, 0), version.until))

    @property
    def is_present(self) -> bool:
        return self.moment == inf


PRESENT = Date(inf, "now")
