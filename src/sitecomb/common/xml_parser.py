"""An XML parser that does no more work than its input is long."""

from collections.abc import Callable
from xml.parsers import expat


class DeclarationError(ValueError):
    pass


def new_parser(
    start: Callable[[str, dict[str, str]], None],
    end: Callable[[str], None],
    characters: Callable[[str], None],
) -> expat.XMLParserType:
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.CharacterDataHandler = characters
    # An attribute's default is copied to every element, so it expands as an entity does.
    parser.EntityDeclHandler = parser.AttlistDeclHandler = _refuse
    return parser


def _refuse(*_: object) -> None:
    raise DeclarationError("its XML declares entities or defaults, which can expand without end")
