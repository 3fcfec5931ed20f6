"""Handing a file to the reader of its format, and turning whatever goes wrong into a reason."""

import re
from functools import partial

from sitecomb import media
from sitecomb.model import Text
from sitecomb.read.documents import formats
from sitecomb.read.documents.body import Body, first, whole
from sitecomb.read.documents.formats import Format
from sitecomb.read.documents.passages import LockedError, TooLargeError, damaged, too_large

_LAYERS = 3  # of gzip and of attachments
# These wrap no lines, and a lone line end would let a match run from one cell into the next.
_IN_PARAGRAPHS = (Format.RTF, Format.ZIP, Format.COMPOUND, Format.FLAT_OPENDOCUMENT)
_LINE_END = re.compile(r"\n+")
# Word and Excel open plain text under these names, and exporters rely on it.
_MAY_BE_PLAIN = ("doc", "xls", "rtf")
# Documents in the container of doc, for which there is no reader.
_UNREAD_NAMES = ("msg", "vsd", "pub", "mpp", "wps", "hwp")
_PLAIN_NAMES = ("txt", "md", "csv", "tsv")


def read_text(body: bytes | str, name: str, content_type: str) -> Text | None:
    """The text of a file, or None when it holds none that we read. A `str` body is a path.

    Bad content never raises; a path that cannot be opened does.
    """
    return _attempt(body, name, content_type, _LAYERS)


def _attempt(body: Body, name: str, content_type: str, layers: int) -> Text | None:
    start = first(body, formats.START)
    try:
        text = _read(body, start, name, content_type, layers)
    except LockedError as error:
        return Text([], str(error))
    except (TooLargeError, MemoryError):
        return too_large()
    except ImportError:
        raise
    except Exception as error:  # parsers meet hostile bytes with errors of every class
        return Text([], damaged(error))
    return text and text._replace(passages=[p for p in text.passages if p.text.strip()])


def _read(body: Body, start: bytes, name: str, content_type: str, layers: int) -> Text | None:
    promised = formats.promised_format(name, content_type)
    kind = formats.recognise(start, promised)
    if kind in (Format.FOREIGN, Format.ARCHIVE):
        return None
    if kind is Format.GZIP:
        return _read_gzip(body, start, name, content_type, layers)
    text = _read_as(kind, body, name, content_type, layers)
    if text is None:
        if kind is Format.COMPOUND and media.extension(name) in _UNREAD_NAMES:
            return Text([], f"no text is read from a .{media.extension(name)} file")
        if promised or (kind is Format.UNKNOWN and media.extension(name) in _PLAIN_NAMES):
            return Text([], damaged(f"not a valid .{promised or media.extension(name)} file"))
    elif promised and not start:
        return Text([], damaged("the file is empty"))
    elif promised and kind in (Format.PLAIN, Format.MAIL) and promised not in _MAY_BE_PLAIN:
        return text._replace(gap=damaged(f"not a valid .{promised} file"))
    elif kind in _IN_PARAGRAPHS:
        apart = [p._replace(text=_LINE_END.sub("\n\n", p.text)) for p in text.passages]
        return text._replace(passages=apart)
    return text


def _read_gzip(body: Body, start: bytes, name: str, content_type: str, layers: int) -> Text | None:
    from sitecomb.read.documents.gzipped import gunzip

    if not layers:
        raise ValueError("gzipped too many times over")
    name = name[:-3] if name.lower().endswith(".gz") else name
    inner = formats.gunzipped_start(start)
    if formats.recognise(inner) in (Format.ARCHIVE, Format.FOREIGN, Format.UNKNOWN):
        return _read(inner, inner, name, content_type, 0)
    content, gap = gunzip(body)
    text = _read(content, content[: formats.START], name, content_type, layers - 1)
    return text and text._replace(gap=gap or text.gap)


def _read_as(kind: Format, body: Body, name: str, content_type: str, layers: int) -> Text | None:
    match kind:
        case Format.PDF:
            from sitecomb.read.documents.pdf import read_pdf

            return read_pdf(body)
        case Format.RTF:
            from sitecomb.read.documents.rtf import read_rtf

            return read_rtf(whole(body))
        case Format.ZIP:
            from sitecomb.read.documents.zipped import read_zipped

            return read_zipped(body)
        case Format.COMPOUND:
            from sitecomb.read.documents.office import read_compound

            return read_compound(whole(body))
        case Format.FLAT_OPENDOCUMENT:
            from sitecomb.read.documents.opendocument import read_flat

            return read_flat(whole(body))
        case Format.HTML:
            from sitecomb.read.documents.plain import read_html

            return read_html(whole(body), content_type)
        case Format.PLAIN:
            from sitecomb.read.documents.plain import read_plain

            return read_plain(whole(body), name, content_type)
        case Format.MAIL:
            from sitecomb.read.documents.mail import read_mail

            if not layers:
                raise ValueError("nested too deeply")
            return read_mail(whole(body), content_type, partial(_attempt, layers=layers - 1))
    return None
