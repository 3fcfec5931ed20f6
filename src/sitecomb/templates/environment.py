"""Sets Jinja up so that whatever a template prints is text, and none of it is invisible."""

import base64
import hashlib
import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from typing import NamedTuple
from urllib.parse import unquote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sitecomb import __version__
from sitecomb.common.units import readable, show_count, show_size

_SPACE = re.compile(r"[^\S ]")
_LATEST = 2**37  # seconds, in a year that has four digits


class StyleSheet(NamedTuple):
    """Holds a page's CSS, and the content policy that allows it and nothing else."""

    css: Markup
    policy: str


@cache
def style(name: str) -> StyleSheet:
    """Return the shared style, followed by that of `report` or `serve`."""
    sheets = (files(__package__).joinpath(f"{each}.css") for each in ("base", name))
    css = "".join(sheet.read_text(encoding="utf-8") for sheet in sheets)
    digest = base64.b64encode(hashlib.sha256(css.encode()).digest()).decode()
    return StyleSheet(
        Markup(css), f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'"
    )


def environment(name: str, edit: Callable[[str], str] = str) -> Environment:
    """Return the environment for pages in that style. `edit` changes each text that they print."""

    def finalize(value: object) -> object:
        if isinstance(value, str) and not isinstance(value, Markup):
            return readable(_SPACE.sub(" ", edit(value)))
        return "" if value is None else value

    jinja = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=finalize,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    jinja.globals |= {"style": style(name), "version": __version__}
    jinja.filters |= {
        "counted": show_count,
        "decoded": decoded,
        "number": "{:,}".format,
        "sentence": lambda text: text[:1].upper() + text[1:],
        "size": show_size,
        "time": show_moment,
    }
    return jinja


def decoded(url: str) -> str:
    """Return a URL, or a part of one, as people read it."""
    try:
        plain = unquote(url, errors="strict")
    except UnicodeDecodeError:
        return url
    return plain if _SPACE.sub(" ", plain).isprintable() else url


def show_moment(moment: float | datetime | None, form: str = "%Y-%m-%d %H:%M:%S UTC") -> str:
    """Write a time in UTC."""
    if isinstance(moment, int | float):
        moment = datetime.fromtimestamp(int(min(max(moment, 0), _LATEST)), UTC)
    return moment.strftime(form) if moment else "unknown"
