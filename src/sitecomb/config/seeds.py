"""Turning what a user typed or saved into seed URLs."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote_to_bytes

from sitecomb.common import limits, schemes, urls
from sitecomb.common.errors import OptionError, UsageError, without_typed_logins
from sitecomb.common.patterns import lazy_regex
from sitecomb.config import text_file, url_lists

_SCHEME = lazy_regex(r"([a-z][a-z0-9+.-]*):(?!\d+(?:[/?#]|$))", re.IGNORECASE)
_ADDRESS_OR_PORT = lazy_regex(r"[\d.]+|\[.*|.*:\d+")
_AUTHORITY = lazy_regex(r"(?:https?:[/\\]*)?([^/?#]*)", re.IGNORECASE)
_LOGIN = lazy_regex(rf"({'|'.join(schemes.ALL)})([^/?#\t\n\r]*)@", re.IGNORECASE)
_FOR_RCLONE = ("sftp", "scp", "ssh", "rsync", "s3")
_HOST_NAME = lazy_regex(r"[\w-]+(?:\.[\w-]+)*\.?|[0-9a-f:.]+")


@dataclass(frozen=True, slots=True, repr=False)
class Login:
    name: bytes
    password: bytes


def parse_seed(typed: str) -> str:
    """A whole URL, without any login. No scheme means https, or http with a port or an address."""
    return split_seed(typed)[0]


def split_seed(typed: str) -> tuple[str, Login | None]:
    spelled = typed.strip()
    match = _LOGIN.match(spelled) if "@" in spelled else None
    if not match:
        return _whole_url(spelled), None
    name, _, password = map(unquote_to_bytes, os.fsencode(match[2]).partition(b":"))
    url = _whole_url(match[1] + spelled[match.end() :])
    return url, Login(name, password) if name or password else None


def require_http(url: str) -> str:
    """Return the URL of an option for which a file server makes no sense."""
    if url.startswith(schemes.FILE_SERVERS):
        raise ValueError(f"{url[:200]!r} is not an http or https URL")
    return url


def _whole_url(spelled: str) -> str:
    match = _AUTHORITY.match(spelled)
    authority = match[1] if match else ""
    typed = spelled

    def refusal(fault: str) -> ValueError:
        return ValueError(f"{_without_password(typed)[:200]!r} {fault}")

    if "@" in authority:
        raise refusal("is not a URL; one with a login starts with https:// or http://")
    if re.search(r"[\t\n\r]|\s(?:http|ftp|dav)s?://", spelled):
        raise refusal("is not one URL")
    if scheme := _SCHEME.match(spelled):
        if scheme[1].lower() in _FOR_RCLONE:
            raise refusal("cannot be crawled; for SFTP and S3 use rclone, and for rsync use rsync")
        if scheme[1].lower() not in schemes.BY_NAME:
            raise refusal("is not an http or https URL, nor one of ftp, ftps, dav or davs")
    elif spelled.startswith("//"):
        spelled = "https:" + spelled
    elif spelled.startswith(("/", "\\", "~", ".")):
        raise refusal("is a path, not a URL")
    elif re.match(r"https?/", spelled, re.IGNORECASE):
        raise refusal("is not a URL: the colon is missing")
    else:
        spelled = ("http://" if _ADDRESS_OR_PORT.fullmatch(authority) else "https://") + spelled
    url = urls.resolve("about:blank", spelled) or urls.on_file_server(spelled)
    if re.match(r"(?i)(?:ftp|dav)://\w(?:/|\Z)", spelled):
        raise refusal("is not an http or https URL, and a file server needs a longer host name")
    if url is None or not _HOST_NAME.fullmatch(urls.host(url)):
        advice = "; in a password, write / ? # as %2F %3F %23" if "@" in spelled else ""
        raise refusal(f"is not a URL{advice}")
    if len(url) > limits.URL_LENGTH:
        raise refusal(f"is longer than {limits.URL_LENGTH:,} characters")
    if limits.is_too_long(url):
        raise refusal(f"has a host name of over {limits.HOST_LENGTH} characters")
    return url


def _without_password(spelled: str) -> str:
    """Return what an error may quote of a mistyped URL, which may be a login or hold one."""
    scheme = found[0] if (found := re.match(r"\w+://", spelled)) else ""
    rest = spelled.removeprefix(scheme)
    if "@" in rest and scheme:
        return f"{scheme}...@{rest.rpartition('@')[2]}"
    return scheme + re.sub(r"(?s)^[^:]*@(?=[^:]*$)", "...@", without_typed_logins(rest, [rest]))


def read_seed_list(path: Path | None) -> list[str]:
    """Read the URLs in a file, of which there may be none. None is standard input."""
    is_named_csv = path is not None and path.suffix.lower() in (".csv", ".tsv")
    try:
        text = text_file.read_text(path, "save the sheet as CSV, or unpack the list")
        return parse_seed_list(text, text_file.name_of(path), is_named_csv=is_named_csv)
    except (UsageError, ValueError) as error:
        raise OptionError("seeds", str(error)) from None


def parse_seed_list(text: str, source: str, *, is_named_csv: bool = False) -> list[str]:
    """Check each URL of a list. One keeps its login, for the job to take out."""
    try:
        return list(map(_listed_seed, url_lists.entries(text, is_named_csv=is_named_csv)))
    except url_lists.ListError as error:
        raise ValueError(f"{source}, {error}") from None
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


def _listed_seed(entry: url_lists.ListedUrl) -> str:
    try:
        url, login = split_seed(entry.url)
    except ValueError as error:
        raise url_lists.ListError(entry.line, str(error)) from None
    return entry.url if login else url
