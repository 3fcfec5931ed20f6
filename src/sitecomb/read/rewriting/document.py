"""One file, from its bytes to its new bytes."""

from collections.abc import Callable

from sitecomb.read.rewriting import charsets, edits
from sitecomb.read.rewriting.editor import Editor
from sitecomb.read.rewriting.linker import Linker
from sitecomb.read.rewriting.source import Source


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
    source = Source(body, encoding)
    editor = Editor(source, Linker(url, "UTF-8" if syntax == "css" else encoding, locate))
    if syntax == "css":
        steps = editor.of_stylesheet()
    else:
        steps = editor.of_page(is_xhtml=mime != "text/html")
    declaration = charsets.declaration(body, source.view, syntax, encoding) if stated else None
    splicer = edits.Splicer(body)
    for edit in steps:
        if must_stop():
            return None
        if edit:
            if declaration and declaration.start <= edit.start:
                splicer.add(*source.in_bytes(*declaration))
                declaration = None
            splicer.add(*source.in_bytes(*edit))
    if declaration:
        splicer.add(*source.in_bytes(*declaration))
    return splicer.finish()
