"""One file, from its bytes to its new bytes."""

from collections.abc import Callable
from contextlib import suppress

from sitecomb.read.rewriting import charsets, edits
from sitecomb.read.rewriting.editor import Editor
from sitecomb.read.rewriting.linker import Linker


def rewrite(
    body: bytes,
    name: str,
    mime: str | None,
    origin: tuple[str, str | None],
    locate: Callable[[str], str | None],
    must_stop: Callable[[], bool],
) -> tuple[bytes, bytes] | None:
    """The new bytes and a patch for `undo`, or None if it had to stop.

    `origin` is the URL that it came from and the header's charset. `locate` is as for `Linker`.
    """
    url, stated = origin
    syntax = "css" if mime == "text/css" else "xml" if name.lower().endswith(".xhtml") else "html"
    encoding = charsets.encoding_of(body, syntax, stated)
    codec = charsets.codec_of(encoding)
    source, carrier = _source(body, codec)

    def decode(piece: str) -> str:
        if carrier == codec or piece.isascii():
            return piece
        return piece.encode(carrier).decode(codec, "replace")

    editor = Editor(source, Linker(url, "UTF-8" if syntax == "css" else encoding, locate), decode)
    if syntax == "css":
        steps = editor.of_stylesheet(0, len(source))
    else:
        steps = editor.of_page(is_xhtml=mime != "text/html")
    declaration = charsets.declaration(body, source, syntax, encoding) if stated else None
    splicer = edits.Splicer(source, carrier)
    for edit in steps:
        if must_stop():
            return None
        if edit:
            if declaration and declaration.start <= edit.start:
                splicer.add(declaration)
                declaration = None
            splicer.add(edit)
    if declaration:
        splicer.add(declaration)
    return splicer.finish()


def _source(body: bytes, codec: str) -> tuple[str, str]:
    """Text that encodes back to the same bytes, and the codec for that.

    Latin-1 always does, and shows the markup of any encoding that leaves ASCII alone.
    """
    if codec.startswith(("utf-16", "iso2022")):
        with suppress(UnicodeError):
            if (source := body.decode(codec)).encode(codec) == body:
                return source, codec
    return body.decode("latin-1"), "latin-1"
