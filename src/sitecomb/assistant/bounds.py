"""Holds what the user lets an assistant reach and spend."""

from dataclasses import dataclass
from typing import Any

from sitecomb.common import urls
from sitecomb.common.errors import UsageError
from sitecomb.config import options
from sitecomb.config.hosts import is_among
from sitecomb.config.job import Job
from sitecomb.config.seeds import split_seed

MOST_PAGES = 2_000
MOST_BYTES = 500_000_000
_LARGEST_FILE = 50_000_000


@dataclass(frozen=True, kw_only=True)
class AssistantBounds:
    """Holds the options of `mcp` that every request is subject to."""

    allow_host: tuple[str, ...]
    allow_private: bool
    max_pages: int
    max_total: int
    rate: float

    @classmethod
    def of(cls, **given: Any) -> "AssistantBounds":
        """Read them as the options of a job that have the same names."""
        defined = options.options_of(Job)
        for key, value in given.items():
            given[key] = options.checked(key, defined[key].read, value)
        return cls(**given)

    def job_options(self) -> dict[str, Any]:
        """Return the options of any job that a tool starts."""
        return {
            "allow_host": self.allow_host,
            "allow_private": self.allow_private,
            "public_only": not self.allow_private,
            "no_netrc": True,
            "rate": self.rate,
            "max_bytes": min(_LARGEST_FILE, self.max_total),
        }

    def checked_url(self, typed: str) -> str:
        """Return the URL that a model has typed, less its fragment, if it may be asked for."""
        advice = "Give a web address that starts with https:// or http://"
        try:
            url, login = split_seed(typed)
        except (ValueError, UsageError):
            raise UsageError(f"That is no web address. {advice}") from None
        if not url.startswith(("http://", "https://")):
            raise UsageError(f"Only web pages can be fetched. {advice}")
        if login:
            raise UsageError("This server never logs in. Give the URL without a name and password")
        if self.allow_host and not is_among(url, self.allow_host):
            raise UsageError(
                f"{urls.host(url)} is not allowed. The user has limited this server to "
                f"{', '.join(self.allow_host)}, with --allow-host"
            )
        return url.partition("#")[0]
