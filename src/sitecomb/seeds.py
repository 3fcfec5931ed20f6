"""Turning what a user typed or saved into seed URLs."""

import re
import sys
from pathlib import Path

from sitecomb import limits, urls
from sitecomb.errors import UsageError
from sitecomb.units import show_size

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*):(?!\d+(?:[/?#]|$))", re.IGNORECASE)
_ADDRESS_OR_PORT = re.compile(r"[\d.]+|\[.*|.*:\d+")
_AUTHORITY = re.compile(r"(?:https?:[/\\]*)?([^/?#]*)", re.IGNORECASE)
_HOST_NAME = re.compile(r"[\w-]+(?:\.[\w-]+)*\.?|[0-9a-f:.]+")


def parse_seed(typed: str) -> str:
    """A whole URL. No scheme means https, or http with a port or an IP address."""
    spelled = typed.strip()
    match = _AUTHORITY.match(spelled)
    authority = match[1] if match else ""
    if "@" in authority or re.match(r"\w+://[^/]*@", spelled):
        # The URL is not echoed: it holds a secret.
        raise ValueError("a URL holds a user name or password; send those with --header instead")
    shown = repr(spelled[:200])
    if re.search(r"[\t\n\r]|\shttps?://", spelled):
        raise ValueError(f"{shown} is not one URL")
    if scheme := _SCHEME.match(spelled):
        if scheme[1].lower() not in ("http", "https"):
            raise ValueError(f"{shown} is not an http or https URL")
    elif spelled.startswith("//"):
        spelled = "https:" + spelled
    elif spelled.startswith(("/", "\\", "~", ".")):
        raise ValueError(f"{shown} is a path, not a URL")
    elif re.match(r"https?/", spelled, re.IGNORECASE):
        raise ValueError(f"{shown} is not a URL: the colon is missing")
    else:
        spelled = ("http://" if _ADDRESS_OR_PORT.fullmatch(authority) else "https://") + spelled
    url = urls.resolve("about:blank", spelled)
    if url is None or not _HOST_NAME.fullmatch(urls.host(url)):
        raise ValueError(f"{shown} is not a URL")
    if len(url) > limits.URL_LENGTH:
        raise ValueError(f"{shown} is longer than {limits.URL_LENGTH:,} characters")
    return url


def read_text_file(path: Path | None) -> str:
    """A list or a job file, in whatever encoding it was saved. None is standard input."""
    from turbohtml.detect import detect

    source = path or "standard input"
    try:
        with path.open("rb") if path else sys.stdin.buffer as file:
            content = file.read(limits.URL_LIST_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read {source}: {error.strerror}") from None
    if len(content) > limits.URL_LIST_BYTES:
        raise UsageError(f"{source} is over the limit of {show_size(limits.URL_LIST_BYTES)}")
    return content.decode(detect(content).codec or "ascii").removeprefix("\ufeff")


def parse_seed_list(text: str, source: str) -> list[str]:
    """One URL a line; blank lines and comments, which start with `#`, are passed over."""
    seeds = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), start=1):
        spelled = re.split(r"\s#", line.strip("\ufeff"), maxsplit=1)[0].strip()
        if spelled and not spelled.startswith("#"):
            try:
                seeds.append(parse_seed(spelled))
            except ValueError as error:
                raise UsageError(f"{source}, line {number}: {error}") from None
    if not seeds:
        raise UsageError(f"{source} holds no URLs")
    return seeds
