"""Servers that list a folder: real ones, and ours that can play a bucket or let a listing lie."""

import hashlib
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from email.utils import formatdate
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from tests.support import needs
from tests.support.nginx import free_port, listening

DAY = 86_400
APACHE = """
ServerName localhost
Listen 127.0.0.1:{port}
PidFile {home}/pid
ErrorLog /dev/null
CustomLog {home}/access.log %r
DocumentRoot {root}
LoadModule mpm_event_module /usr/lib/apache2/modules/mod_mpm_event.so
LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
LoadModule autoindex_module /usr/lib/apache2/modules/mod_autoindex.so
LoadModule dir_module /usr/lib/apache2/modules/mod_dir.so
LoadModule mime_module /usr/lib/apache2/modules/mod_mime.so
TypesConfig /dev/null
AddType text/html .html
Options Indexes FollowSymLinks
DefaultIcon /icons/unknown.gif
"""
LIGHTTPD = """
server.document-root = "{root}"
server.bind = "127.0.0.1"
server.port = {port}
server.modules = ("mod_dirlisting")
dir-listing.activate = "enable"
server.stat-cache-engine = "disable"
mimetype.assign = (".dat" => "application/x-data")
"""
CADDY = """{{
admin off
auto_https off
}}
http://127.0.0.1:{port} {{
bind 127.0.0.1
root * {root}
file_server browse
}}
"""
IN_APACHE = "apache2 -X -d {home} -f {home}/config"
SERVERS = {
    "apache": (IN_APACHE, APACHE),
    "apache-pre": (IN_APACHE, APACHE + "IndexOptions FancyIndexing"),
    "apache-table": (IN_APACHE, APACHE + "IndexOptions FancyIndexing HTMLTable IconsAreLinks"),
    "lighttpd": ("lighttpd -D -f {home}/config", LIGHTTPD),
    "caddy": ("caddy run --adapter caddyfile --config {home}/config", CADDY),
    "caddy-json": (
        "caddy run --adapter caddyfile --config {home}/config",
        CADDY.replace("file_server", "request_header Accept application/json\nfile_server"),
    ),
    "python": ("python -m http.server -b 127.0.0.1 -d {root} {port}", ""),
}


@contextmanager
def serve(kind, root, home, **environment):
    """Run one of `SERVERS`, and yield its origin."""
    line, config = SERVERS[kind]
    places = {"port": free_port(), "home": home, "root": root}
    (home / "config").write_text(config.format(**places))
    name, *arguments = (word.format(**places) for word in line.split())
    command = [sys.executable if name == "python" else needs.program(name), *arguments]
    environment |= dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"), str(home))
    details = {"stderr": subprocess.DEVNULL, "start_new_session": True}
    with listening(command, places["port"], env=os.environ | environment, **details):
        yield f"http://127.0.0.1:{places['port']}"


def put(path, content, age):
    """Write a file that was last modified that many seconds ago."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    os.utime(path, (time.time() - age,) * 2)


def tree(root, folders, files):
    """Fill `folders` folders with `files` files each, all a few months old."""
    for folder in range(folders):
        for file in range(files):
            content = f"{folder} {file}".ljust(1_500 + file, ".")
            put(root / f"d{folder}" / f"f{file}.dat", content, 100 * DAY + file * 1_001)
    return root


def change_three(root):
    """Edit a file without changing its size, add one and remove one. Return their paths."""
    edited, added, removed = "d0/f1.dat", "d1/new.dat", "d1/f2.dat"
    put(root / edited, (root / edited).read_bytes().replace(b".", b"!"), 3_600)
    put(root / added, "new", 3_600)
    (root / removed).unlink()
    return edited, added, removed


def _etag(path):
    return f'"{hashlib.md5(path.read_bytes()).hexdigest()}"'


class Folder:
    """Answers for a `Site` from a folder, as a file server whose listings can be frozen."""

    prefix = ""

    def __init__(self, site, root):
        self.root, self.frozen, self.listing_headers = root, {}, {}
        site.fallback = self.answer

    def freeze(self):
        self.frozen = {path: self.listing(path) for path in (self.root, *self.root.rglob("*/"))}

    def answer(self, handler):
        path = self.root / unquote(urlsplit(handler.path).path).removeprefix(self.prefix)[1:]
        if path.is_dir():
            return self.reply_with_listing(handler, path)
        if not path.exists():
            return handler.reply("not found", 404)
        date, tag = formatdate(path.stat().st_mtime, usegmt=True), _etag(path)
        if handler.headers["If-None-Match"] == tag:
            return handler.begin(304, {"ETag": tag})
        validators = {"ETag": tag, "Last-Modified": date}
        return handler.reply(path.read_bytes(), 200, "application/x-data", validators)

    def reply_with_listing(self, handler, path):
        page = self.frozen.get(path) or self.listing(path)
        return handler.reply(page, headers=self.listing_headers)

    def listing(self, folder):
        title = f"Index of /{folder.relative_to(self.root)}/".replace("/./", "/")
        rows = "".join(map(self.row, sorted(folder.iterdir())))
        return f'<title>{title}</title><h1>{title}</h1><hr><pre><a href="../">../</a>\n{rows}</pre>'

    def row(self, path):
        name, size = (path.name + "/", "-") if path.is_dir() else (path.name, path.stat().st_size)
        date = time.strftime("%d-%b-%Y %H:%M", time.gmtime(path.stat().st_mtime))
        return f'<a href="{quote(name)}">{name}</a>      {date}    {size}\n'


class Bucket(Folder):
    """Lists the folder's files as S3 does, a thousand keys to a page."""

    prefix = "/data"  # or none, as where a bucket has a host name of its own

    def reply_with_listing(self, handler, path):
        after = dict(parse_qsl(urlsplit(handler.path).query)).get("marker", "")
        files = {str(each.relative_to(self.root)): each for each in self.root.rglob("*.*")}
        left = sorted(key for key in files if key > after)
        keys = "".join(self.contents(key, files[key]) for key in left[:1_000])
        more = f"<IsTruncated>{str(len(left) > 1_000).lower()}</IsTruncated>"
        page = f"<ListBucketResult><Name>data</Name>{more}{keys}</ListBucketResult>"
        return handler.reply(page, type="application/xml")

    def contents(self, key, path):
        date = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(path.stat().st_mtime))
        return (
            f"<Contents><Key>{key}</Key><LastModified>{date}</LastModified>"
            f"<ETag>{_etag(path)}</ETag><Size>{path.stat().st_size}</Size></Contents>"
        )
