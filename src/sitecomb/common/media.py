"""File types: what a name promises, and what a response turns out to be.

The table is our own because `mimetypes` differs between systems and Python versions, and a type
decides what is fetched and where it is saved.
"""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from sitecomb.common.patterns import lazy_regex


class FileType(NamedTuple):
    extension: str  # empty when unknown
    mime: str | None
    family: str = ""


_CHARSET = lazy_regex(r"""charset\s*=\s*["']?([\w:.-]+)""", re.IGNORECASE)
# A row is `extensions=media types`. The first of each is the usual one.
_TABLE = {
    "page": "html,htm,shtml=text/html xhtml=application/xhtml+xml",
    "image": """
        jpg,jpeg,jpe=image/jpeg,image/jpg png=image/png gif=image/gif webp=image/webp
        svg,svgz=image/svg+xml avif=image/avif bmp=image/bmp tif,tiff=image/tiff heic=image/heic
        ico=image/x-icon,image/vnd.microsoft.icon jp2=image/jp2 jxl=image/jxl
        psd=image/vnd.adobe.photoshop fits=image/fits,application/fits""",
    "document": """
        pdf=application/pdf,application/x-pdf txt=text/plain md=text/markdown csv=text/csv
        tsv=text/tab-separated-values rtf=application/rtf,text/rtf epub=application/epub+zip
        doc=application/msword xls=application/vnd.ms-excel ppt,pps=application/vnd.ms-powerpoint
        docx=application/vnd.openxmlformats-officedocument.wordprocessingml.document
        xlsx=application/vnd.openxmlformats-officedocument.spreadsheetml.sheet
        pptx=application/vnd.openxmlformats-officedocument.presentationml.presentation
        docm=application/vnd.ms-word.document.macroenabled.12
        xlsm=application/vnd.ms-excel.sheet.macroenabled.12
        pptm=application/vnd.ms-powerpoint.presentation.macroenabled.12
        odg=application/vnd.oasis.opendocument.graphics
        odt=application/vnd.oasis.opendocument.text
        odp=application/vnd.oasis.opendocument.presentation
        ods=application/vnd.oasis.opendocument.spreadsheet ps,eps=application/postscript
        djvu=image/vnd.djvu mobi=application/x-mobipocket-ebook tex=application/x-tex""",
    "video": """
        mp4,m4v=video/mp4 webm=video/webm mkv=video/x-matroska avi=video/x-msvideo ogv=video/ogg
        mov=video/quicktime mpg,mpeg=video/mpeg wmv=video/x-ms-wmv flv=video/x-flv
        3gp=video/3gpp m3u8=application/vnd.apple.mpegurl,application/x-mpegurl""",
    "audio": """
        mp3=audio/mpeg,audio/mp3 ogg,oga=audio/ogg opus=audio/opus flac=audio/flac,audio/x-flac
        wav=audio/wav,audio/x-wav m4a=audio/mp4,audio/x-m4a aac=audio/aac wma=audio/x-ms-wma
        mid,midi=audio/midi aif,aiff=audio/aiff""",
    "archive": """
        zip=application/zip,application/x-zip-compressed tar=application/x-tar
        gz=application/gzip,application/x-gzip tar.gz,tgz=application/gzip
        bz2=application/x-bzip2 tar.bz2,tbz2=application/x-bzip2 xz=application/x-xz
        tar.xz,txz=application/x-xz zst=application/zstd tar.zst=application/zstd
        wacz=application/wacz
        7z=application/x-7z-compressed rar=application/vnd.rar,application/x-rar-compressed
        iso=application/x-iso9660-image lz=application/x-lzip""",
    "font": """
        woff=font/woff woff2=font/woff2 ttf=font/ttf otf=font/otf
        eot=application/vnd.ms-fontobject""",
    "program": """
        wasm=application/wasm exe,dll=application/vnd.microsoft.portable-executable
        msi=application/x-msi dmg=application/x-apple-diskimage jar=application/java-archive
        deb=application/vnd.debian.binary-package rpm=application/x-rpm whl= pkg=
        apk=application/vnd.android.package-archive swf=application/x-shockwave-flash""",
    "": """
        css=text/css js,mjs=text/javascript,application/javascript json=application/json
        xml=application/xml,text/xml rss=application/rss+xml atom=application/atom+xml
        ics=text/calendar torrent=application/x-bittorrent sig,asc=application/pgp-signature
        nc=application/x-netcdf h5,hdf5=application/x-hdf5 parquet=application/vnd.apache.parquet
        yaml,yml=application/yaml sql=application/sql vtt=text/vtt srt=application/x-subrip
        bin= dat= img= md5= sha1= sha256= sha512= log= patch= diff= pbf=""",
}
_BY_EXTENSION: dict[str, FileType] = {}
_BY_MIME: dict[str, FileType] = {}
for _family, _rows in _TABLE.items():
    for _row in _rows.split():
        _extensions, _mimes = (half.split(",") for half in _row.split("="))
        _type = FileType(_extensions[0], _mimes[0] or None, _family)
        _BY_EXTENSION |= dict.fromkeys(_extensions, _type)
        _BY_MIME = dict.fromkeys(filter(None, _mimes), _type) | _BY_MIME

HTML = _BY_EXTENSION["html"]
ZIP = _BY_EXTENSION["zip"]
UNKNOWN = FileType("", None)
# The media types that a `FileType` has for pages, JavaScript and HLS playlists.
PAGES = ("text/html", "application/xhtml+xml")
SCRIPTS = ("text/javascript", "application/x-javascript", "application/ecmascript")
PLAYLISTS = ("application/vnd.apple.mpegurl", "audio/mpegurl", "audio/x-mpegurl")
SVG = "image/svg+xml"

# The family of a ZIP or an OLE compound file until `read.containers` has seen the whole of it.
CONTAINER = "container"
_COMPOUND = FileType("", "application/x-ole-storage")
_CONTAINED = {
    ZIP.mime: "docx xlsx pptx docm xlsm pptm odt ods odp odg epub jar apk",
    _COMPOUND.mime: "doc xls ppt msi",
}
_CONTAINERS = {b"PK\x03\x04": ZIP, b"PK\x05\x06": ZIP, b"PK\x07\x08": ZIP}
_CONTAINERS[b"\xd0\xcf\x11\xe0"] = _COMPOUND

# Names of programs, whose output may be anything.
_SCRIPTS = frozenset(("php", "php3", "php5", "phtml", "asp", "aspx", "ashx", "jsp", "jsf", "cfm"))
_SCRIPTS |= {"cgi", "do", "action"}
_FILES = frozenset(ending for ending, known in _BY_EXTENSION.items() if known.family != "page")
_PAGES = _SCRIPTS | (_BY_EXTENSION.keys() - _FILES)
_SAYS_NOTHING = lazy_regex(r"(application|binary)/(.*octet-stream|.*download|binary|unknown)")
# Types that servers give to whole classes of files, so that a known name says more.
_BROAD = frozenset(("txt", "xml", "zip", "gz", "json"))
# An extension, and the older or wider type that servers commonly give it.
_MISLABELLED = frozenset(
    {("docx", "doc"), ("rtf", "doc"), ("xlsx", "xls"), ("csv", "xls"), ("pptx", "ppt")}
    | {("m4a", "mp4"), ("m4a", "mp3"), ("opus", "ogg"), ("ogv", "ogg"), ("apk", "jar")}
    | {("docm", "doc"), ("xlsm", "xls"), ("pptm", "ppt")}
)
_TEXT = ("log", "patch", "diff", "json", "xml", "sql", "yaml")
_CLOSED = ("7z", "rar", "iso", "lz", "wacz")
_VAGUE = ("bin", "dat", "img")
_EXTENSION = lazy_regex(r"\.(?=\d*[a-z])[a-z0-9]{1,8}\Z")
_SITEMAP = lazy_regex(r"(?:.*sitemap.*\.(?:xml|txt)|.*\.(?:rss|atom))(?:\.gz)?", re.IGNORECASE)
_MIME = lazy_regex(r"\s*([a-z0-9][\w.+-]{0,99}/[\w.+-]{1,99})", re.ASCII)
_LOOKS_LIKE_HTML = lazy_regex(
    rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<(!doctype html|html|head|body|title|a|p|h1|div)[\s>]",
    re.IGNORECASE,
)


@lru_cache(maxsize=1024)
def extension(name: str) -> str:
    """In lower case, `tar.gz` as one. A version number such as `.11` is none."""
    stem, dot, last = name[-14:].lower().rpartition(".")
    return _extension(dot + last, stem.endswith(".tar"))


@lru_cache(maxsize=256)
def _extension(ending: str, is_tar: bool) -> str:
    """Names seldom repeat, and their endings nearly always do."""
    return "tar." * is_tar + ending[1:] if _EXTENSION.match(ending) else ""


def usual_extension(word: str) -> str:
    return _BY_EXTENSION[word].extension if word in _BY_EXTENSION else word


def by_name(name: str) -> FileType:
    return _by_extension(extension(name))


@lru_cache(maxsize=256)
def _by_extension(ending: str) -> FileType:
    return UNKNOWN if ending in _SCRIPTS else _BY_EXTENSION.get(ending, FileType(ending, None))


def names_page(name: str) -> bool:
    """Whether this is the name of a folder, an HTML file or a server-side program."""
    return not name or extension(name) in _PAGES


def names_file(name: str) -> bool:
    """Whether a well-known extension says, without a request, that this is not a page."""
    return extension(name) in _FILES


def names_type(name: str) -> bool:
    """Whether a well-known extension says what type of file this is. `.bin` does not."""
    return names_file(name) and extension(name) not in _VAGUE


def names_sitemap(name: str) -> bool:
    return _SITEMAP.fullmatch(name) is not None


def promises_text(kind: FileType) -> bool:
    return kind.family in ("page", "document") or kind.extension in _TEXT


def is_closed(kind: FileType) -> bool:
    """Whether it is an archive whose files cannot be read."""
    return kind.extension in _CLOSED


def may_name_file(name: str) -> bool:
    """Whether it has an extension, known or not, that is no page's."""
    return bool(extension(name)) and not names_page(name)


def charset(content_type: str) -> str | None:
    stated = _CHARSET.search(content_type)
    return stated[1] if stated else None


def identify(content_type: str, name: str, start: bytes | None) -> FileType | None:
    """The type of a response, or None when only its first bytes can tell."""
    named = by_name(name)
    if (declared := _declared(content_type, named)) or start is None:
        return declared
    if container := _CONTAINERS.get(start[:4]):
        return FileType(named.extension or container.extension, container.mime, CONTAINER)
    sniffed = _sniff(start)
    vaguer = not sniffed.extension or (named.extension and sniffed.extension in _BROAD)
    return named._replace(mime=_mime(content_type)) if vaguer else sniffed


def possible_types(container: FileType) -> list[FileType]:
    """Return all that a container may prove to be. The first is for one of no known format."""
    plain = ZIP if container.extension == "zip" else container._replace(family="")
    return [plain, *(_BY_EXTENSION[ending] for ending in _CONTAINED[container.mime].split())]


def _mime(content_type: str) -> str | None:
    match = _MIME.match(content_type.lower())
    return match[1] if match else None


@lru_cache(maxsize=64)
def _declared(content_type: str, named: FileType) -> FileType | None:
    """What the header and the name say together, unless neither says anything."""
    mime = _mime(content_type)
    if mime is None or _SAYS_NOTHING.fullmatch(mime):
        is_known = named.extension in _BY_EXTENSION and named.extension not in _VAGUE
        return named._replace(mime=named.mime or mime) if is_known else None
    stated = _BY_MIME.get(mime)
    if stated is None:
        kind = mime.partition("/")[0]
        family = kind if kind in ("image", "video", "audio") else named.family
        return FileType(named.extension, mime, family) if family != "page" else FileType("", mime)
    if stated.family == "page":
        return stated
    is_mislabelled = (named.extension, stated.extension) in _MISLABELLED
    kin = is_mislabelled or named.family == stated.family == "archive"
    if named.extension and named.family != "page" and (stated.extension in _BROAD or kin):
        return named._replace(mime=named.mime or mime)
    return stated


def _sniff(start: bytes) -> FileType:
    if _LOOKS_LIKE_HTML.match(start):
        return HTML
    # puremagic tries its 1,400 signatures one by one, which costs more than a small download.
    if not any(start.startswith(marks, offset) for offset, marks in _signatures().items()):
        return UNKNOWN
    import puremagic

    try:
        guesses = puremagic.magic_string(start)
    except (puremagic.PureError, ValueError):
        return UNKNOWN
    known = (_BY_MIME.get(guess.mime_type) for guess in guesses)
    return next((found for found in known if found and found.family != "page"), UNKNOWN)


@cache
def _signatures() -> dict[int, tuple[bytes, ...]]:
    """Return the signatures that can lead puremagic to a type in our table, by their offsets."""
    from puremagic.main import magic_footer_array, magic_header_array, multi_part_dict

    found: dict[int, tuple[bytes, ...]] = {}
    for row in (*magic_header_array, *magic_footer_array):
        kinds = row, *multi_part_dict.get(row.byte_match, ())
        if any(each.mime_type in _BY_MIME for each in kinds):
            found[row.offset] = (*found.get(row.offset, ()), row.byte_match)
    return found
