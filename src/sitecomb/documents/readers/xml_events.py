"""Gives XML as a stream of events, so that a large file never becomes a tree."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sitecomb.common.xml_parser import new_parser

_DEEPEST = 1_000
_PIECE = 1 << 16


class Open(NamedTuple):
    """The start of an element. Its tag has no prefix, which is the writer's choice."""

    tag: str
    written: dict[str, str]  # the attributes, with their prefixes

    def get(self, name: str, default: str = "") -> str:
        """Return an attribute. A prefixed one wins over a bare one, as `r:id` over `id`."""
        suffix = f":{name}"
        prefixed = (value for key, value in self.written.items() if key.endswith(suffix))
        return next(prefixed, self.written.get(name, default))


class Close(NamedTuple):
    """The end of an element."""

    tag: str


Event = Open | Close | str


def events(content: bytes | Iterable[bytes]) -> Iterator[Event]:
    """Yield the events of a whole document, or of one that comes in pieces."""
    found: list[Event] = []
    depth = 0

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth > _DEEPEST:
            raise ValueError("nested too deeply")
        found.append(Open(name.rpartition(":")[2], attributes))

    def end(name: str) -> None:
        nonlocal depth
        depth -= 1
        found.append(Close(name.rpartition(":")[2]))

    parser = new_parser(start, end, found.append)
    for piece in [content] if isinstance(content, bytes) else content:
        for offset in range(0, len(piece), _PIECE):
            parser.Parse(piece[offset : offset + _PIECE], False)
            yield from found
            found.clear()
    parser.Parse(b"", True)
    yield from found


def elements(content: bytes, tag: str) -> list[Open]:
    """Return the start of each element that has this tag."""
    return [event for event in events(content) if isinstance(event, Open) and event.tag == tag]


def inside(stream: Iterator[Event]) -> Iterator[Event]:
    """Yield what the element just opened holds. Its end is taken and not passed on."""
    depth = 1
    for event in stream:
        depth += isinstance(event, Open) - isinstance(event, Close)
        if not depth:
            return
        yield event


def skip(stream: Iterator[Event]) -> None:
    """Pass over the rest of the element just opened."""
    for _ in inside(stream):
        pass


def text_inside(stream: Iterator[Event]) -> str:
    """Return all the text of the element just opened."""
    return "".join(event for event in inside(stream) if isinstance(event, str))
