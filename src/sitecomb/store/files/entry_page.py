"""Writes and reads the page that a converted mirror has in the place of a seed that redirects."""

import re

_START = '<!doctype html><meta charset="utf-8"><meta name="generator" content="sitecomb">\n'
_REST = (
    '<meta http-equiv="refresh" content="0; url={0}"><title>Moved</title><a href="{0}">{0}</a>\n'
)
_TARGET = re.compile(re.escape(_START + _REST.partition("{0}")[0]).encode() + rb'([^"]*)"')


def leading_to(reference: str) -> bytes:
    """Return the page that leads to the file at a relative reference."""
    return (_START + _REST.format(reference)).encode()


def target_of(body: bytes) -> str | None:
    """Return the reference to the file that an entry page leads to, if the body starts as one."""
    return found[1].decode(errors="replace") if (found := _TARGET.match(body)) else None
