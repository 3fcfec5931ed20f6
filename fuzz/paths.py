"""From a URL and its headers to a path: inside the folder, and a legal name on every system."""

import ntpath
import re
from pathlib import PureWindowsPath

from sitecomb.common import media, urls
from sitecomb.common.model import Head
from sitecomb.net import headers
from sitecomb.outputs.mirror import templates
from sitecomb.store.files import names

# A link, then its Content-Type and its Content-Disposition.
SEEDS = [
    b"/a/b.tar.gz\n\n",
    b"//[::1]:81/con/aux.txt?id=7\ntext/html\n",
    b"/get.php?id=1\napplication/pdf\nattachment; filename*=UTF-8''r%C3%A9.pdf",
    b'/%2e%2e%2f/caf%E9/\ntext/css\ninline; filename="..\\a:b."',
    b"/" + b"%C3%A9" * 140 + b"/" + b"x " * 140 + b".html\n\n",
    b"/" + b"folder/" * 100 + b"a\nimage/svg+xml\n",
]
WORDS = [
    *("..", "%2e", "%2F", "%5C", "%00", "%20", "%25", "%FF", "%ED%A0%80", "%E2%80%AE", ":", "~"),
    *("nul", "CON", "com1", "lpt%C2%B9", "conin$", ".tar", ".html", "//a./", "//../", "x" * 60),
]
FOUND = []
_is_reserved = getattr(ntpath, "isreserved", lambda name: PureWindowsPath(name).is_reserved())
_FORBIDDEN = re.compile(r'[<>:"/\\|?*\x00-\x1f]|[. ]\Z')


def check(data):
    link, content_type, disposition, *_ = f"{data.decode('latin-1')}\n\n".split("\n")
    url = urls.resolve("http://site.test/", link.encode("latin-1").decode(errors="replace"))
    if url is None:
        return
    suggested = headers.file_name(Head(200, {"content-disposition": disposition}))
    kind = media.identify(content_type, suggested or urls.name(url), b"") or media.UNKNOWN
    in_tree = names.in_tree(url, kind, suggested)
    path = "/".join((*in_tree.folders[1:], in_tree.name))
    values = {"url": url, "time": "2000-01-01", "path": path, "name": in_tree.name}
    values["host"] = urls.host(url).replace(":", "_")
    for place in (
        in_tree,
        names.by_type(url, kind, suggested),
        names.for_browsers(in_tree, url, kind),
        templates.place("{host}/{path}", values),
        templates.place("{path}/{name}.info", values),
    ):
        for name in (*place.folders, place.name, place.spare_name):
            assert 0 < len(name.encode()) <= 255, place
            assert not _FORBIDDEN.search(name), place
            assert not _is_reserved(name), place
        assert len("/".join((*place.folders, place.name)).encode()) < 900
