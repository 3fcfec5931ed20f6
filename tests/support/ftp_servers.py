"""Real FTP and WebDAV servers on loopback, and a tree of awkward files for them to serve.

None of them reads as root, so a folder's permissions count.
"""

import os
import select
import socket
import socketserver
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support import needs
from tests.support.file_servers import DAY, put
from tests.support.nginx import free_port, listening

APPS = Path(__file__).parents[2] / ".apps"
NOBODY = 65_534
NAME, PASSWORD = "ann", "Tr0ub4dor-x91"
VSFTPD = """
listen=YES
listen_address=127.0.0.1
listen_port={port}
run_as_launching_user=YES
anonymous_enable=YES
ftp_username=nobody
anon_root={root}
seccomp_sandbox=NO
xferlog_enable=YES
log_ftp_protocol=YES
vsftpd_log_file={home}/log
"""
APACHE = """
ServerName localhost
Listen 127.0.0.1:{port}
PidFile {home}/pid
ErrorLog /dev/null
CustomLog {home}/log %r
DocumentRoot {root}
LoadModule mpm_event_module /usr/lib/apache2/modules/mod_mpm_event.so
LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
LoadModule dav_module /usr/lib/apache2/modules/mod_dav.so
LoadModule dav_fs_module /usr/lib/apache2/modules/mod_dav_fs.so
DavLockDB {home}/locks
<Directory {root}>
Dav On
</Directory>
"""
AWKWARD = (
    *("with space.txt", " leading.txt", "100%.txt", "a%20b.txt", "what?.txt", "#hash", "-l", "*"),
    *(
        "[x].txt",
        "a;type=a",
        "a -> b",
        'say "hi".txt',
        "back\\slash",
        "é中.txt",
        ".hidden",
        "a&b+c",
    ),
    *("Twin.h", "twin.h", "pkg-2:7.1.tar.zst", "logout", "Jan 12 2020 x"),
)


class FileServer(NamedTuple):
    origin: str
    home: Path
    flags: tuple = ()  # what a crawl of it needs

    def url(self, path="pub/"):
        return f"{self.origin}/{path}"

    @property
    def folder(self):
        return self.origin.partition("//")[2].replace(":", "_") + "/pub"

    def take_log(self):
        text = (self.home / "log").read_text(errors="replace")
        os.truncate(self.home / "log", 0)
        return text


class CuttingRelay(socketserver.ThreadingTCPServer):
    """Passes connections on to a port of loopback, and cuts each that has brought so many bytes."""

    daemon_threads = True

    def __init__(self, port, after):
        super().__init__(("127.0.0.1", 0), None)
        self._port, self._after, self.cuts = port, after, 0
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def finish_request(self, client, _address):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self._port)) as server:
            left = self._after
            while left > 0:
                source = select.select([client, server], [], [])[0][0]
                if not (data := source.recv(min(left, 65_536))):
                    return
                (server if source is client else client).sendall(data)
                left -= len(data)
            self.cuts += 1

    def close(self):
        self.shutdown()
        self.server_close()


@contextmanager
def public_folder():
    """Yield a temporary folder that any user may read."""
    with tempfile.TemporaryDirectory(prefix="served") as name:
        os.chmod(name, 0o755)
        yield Path(name)


def awkward_tree(root):
    for number, name in enumerate(AWKWARD):
        put(root / name, f"{name}\r\n\n\0", number * 20 * DAY + 4_000)
    put(root / "sub dir/[a]*?/-deep/empty file", "", 400 * DAY)
    put(root / "delete/page.html", '<title>T</title><p>A needle. <a href="no.html">No</a>', DAY)
    put(root / "node.js/index.html", "<h1>Index</h1>", DAY)
    put(root / "no.zip", "<html><title>404 Not Found</title>", DAY)
    put(root / "large.bin", os.urandom(300_000), DAY)
    (root / "empty/within").mkdir(parents=True)
    return root


def described(root):
    """Map each path below a folder to its bytes and date, or to None if it is a folder."""
    return {
        path.relative_to(root).as_posix(): (
            None if path.is_dir() else (path.read_bytes(), int(path.stat().st_mtime))
        )
        for path in root.rglob("*")
        if not path.is_symlink()
    }


@contextmanager
def serve(kind, root, *, pem=None, more=()):
    """Run a server. `more` has further settings, and `pem` its key and certificate."""
    with public_folder() as home:
        home.chmod(0o777)
        (home / "log").touch()
        (home / "log").chmod(0o666)
        if pem:
            pem.write_to_path(home / "key.pem")
        port = free_port()
        scheme, flags, command = _COMMANDS[kind](root, home, port, bool(pem), list(more))
        drops_root = os.geteuid() == 0 and kind != "pure-ftpd"
        details = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if drops_root else {}
        details |= {"env": {"HOME": str(home)}, "start_new_session": True, "cwd": home}
        with listening(list(map(str, command)), port, stderr=subprocess.DEVNULL, **details):
            yield FileServer(f"{scheme}://127.0.0.1:{port}", home, flags)


def _vsftpd(root, home, port, has_tls, more):
    scheme = "ftps" if "implicit_ssl=YES" in more else "ftp"
    if has_tls:
        more += ["ssl_enable=YES", "allow_anon_ssl=YES", f"rsa_cert_file={home}/key.pem"]
        more += ["force_anon_logins_ssl=YES", "force_anon_data_ssl=YES"]
    (home / "config").write_text(VSFTPD.format(**locals()) + "".join(f"{x}\n" for x in more))
    if os.geteuid() == 0:
        os.chown(home / "config", NOBODY, NOBODY)
    return scheme, (), [needs.folder(APPS / "vsftpd") / "usr/sbin/vsftpd", home / "config"]


def _pure_ftpd(root, home, port, has_tls, more):
    if os.geteuid():
        pytest.skip("Pure-FTPd must start as root")
    programs = needs.folder(APPS / "pure-ftpd") / "usr"
    hashing = [needs.program("openssl"), "passwd", "-6", PASSWORD]
    hashed = subprocess.run(hashing, capture_output=True, text=True, check=True).stdout.strip()
    (home / "users").write_text(f"{NAME}:{hashed}:{NOBODY}:{NOBODY}::{root}/./{':' * 12}\n")
    indexing = [programs / "bin/pure-pw", "mkdb", home / "users.pdb", "-f", home / "users"]
    subprocess.run(indexing, check=True)
    more += ["-Y", "3", "-2", home / "key.pem"] * has_tls
    more += ["-S", f"127.0.0.1,{port}", "-l", f"puredb:{home}/users.pdb", "-g", home / "pid"]
    command = [programs / "sbin/pure-ftpd", "-E", "-H", "-f", "none", *more]
    return "ftp", ("--user", f"{NAME}:{PASSWORD}"), command


def _apache(root, home, port, has_tls, more):
    (home / "config").write_text(APACHE.format(**locals()) + "\n".join(more))
    return "dav", (), [needs.program("apache2"), "-DFOREGROUND", "-d", home, "-f", home / "config"]


def _rclone(root, home, port, has_tls, more):
    more += ["--cert", home / "key.pem", "--key", home / "key.pem"] * has_tls
    more += ["--addr", f"127.0.0.1:{port}", "--user", NAME, "--pass", PASSWORD]
    command = [needs.program("rclone"), "serve", "webdav", root, "--dir-cache-time", "0", *more]
    return "davs" if has_tls else "dav", ("--user", f"{NAME}:{PASSWORD}"), command


_COMMANDS = {"vsftpd": _vsftpd, "pure-ftpd": _pure_ftpd, "apache": _apache, "rclone": _rclone}
