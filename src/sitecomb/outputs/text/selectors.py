"""What the user asks of a page with selectors: its content, and fields of their own."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sitecomb.config import options

_DEFINITION = re.compile(r"\s*([\w-]+)\s*=\s*(.*?)(?:(?<!\\)@([\w:.-]+))?\s*", re.DOTALL)


class Field(NamedTuple):
    """One `NAME=CSS` or `NAME=CSS@attribute`."""

    name: str
    selector: str  # empty for the element of `each` itself
    attribute: str | None

    @classmethod
    def of(cls, definition: str) -> "Field":
        if not (found := _DEFINITION.fullmatch(definition)):
            raise ValueError(f"{definition!r} is not NAME=CSS or NAME=CSS@attribute")
        return cls(found[1], found[2], found[3] and found[3].lower())


class TextChoices(NamedTuple):
    """The options that say what is taken from a page."""

    select: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    whole_page: bool = False
    fields: Sequence[Field] = ()
    each: str = ""
    no_links: bool = False
    chunk_size: int = 0  # 0 for a record of the whole


@options.shown_as("CSS")
def read_selector(value: object) -> str:
    """Check one selector."""
    return options.selectors(options.text(value))[0]


def read_fields(value: object) -> tuple[str, ...]:
    """Check the definitions, which a job file or Python may give as a table."""
    if isinstance(value, Mapping):
        value = [f"{name}={options.text(selector)}" for name, selector in value.items()]
    definitions, taken = options.texts(value), set[str]()
    for name, selector, attribute in map(Field.of, definitions):
        if selector or not attribute:
            options.selectors(selector)
        # SQL ignores the case of a column's name.
        if name.lower() in taken:
            raise ValueError(f"there is a field named {name.lower()!r} already")
        taken.add(name.lower())
    return definitions
