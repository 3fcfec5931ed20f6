"""A real nginx on a free loopback port, from a temporary configuration."""

import os
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.waiting import PATIENCE, wait_until

_CONFIG = """
daemon off; {user} pid nginx.pid; error_log error.log;
events {{ worker_connections 1024; }}
http {{
    types {{
        text/html html; text/css css; text/javascript js; text/plain txt; image/png png;
        image/gif gif; image/svg+xml svg; application/json json; application/pdf pdf;
    }}
    default_type application/octet-stream;
    client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp;
    uwsgi_temp_path tmp; scgi_temp_path tmp;
    log_format brief '$msec $status $server_protocol $request_uri';
    access_log {log};
    sendfile on;
    {http}
    server {{ listen 127.0.0.1:{port} {listen}; root "{root}"; {server} }}
}}
"""


@dataclass
class Line:
    time: float
    status: int
    protocol: str
    path: str


@dataclass
class Nginx:
    port: int
    home: Path
    scheme: str

    def url(self, path="/"):
        return f"{self.scheme}://127.0.0.1:{self.port}{path}"

    @property
    def folder(self):
        return f"127.0.0.1_{self.port}"

    @property
    def log(self):
        rows = (line.split(" ", 3) for line in (self.home / "access.log").read_text().splitlines())
        return [Line(float(when), int(status), *rest) for when, status, *rest in rows]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def listening(command, port, **details):
    """Run a server for as long as the block lasts."""
    with subprocess.Popen(command, **details) as process:
        try:
            wait_until(lambda: _is_open(port) or process.poll() is not None)
            assert process.poll() is None, f"{command[0]} did not start"
            yield
        finally:
            process.terminate()
            try:
                process.wait(PATIENCE)
            finally:
                process.kill()


def _is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serve(program, root, *, server="", http="", listen="", log=True):
    """`server`, `http` and `listen` are extra configuration for those places."""
    with tempfile.TemporaryDirectory(prefix="nginx") as home:
        port = free_port()
        config = Path(home, "nginx.conf")
        config.write_text(
            _CONFIG.format(
                # Or root's workers could not read a private temporary folder.
                user="user root;" if os.geteuid() == 0 else "",
                log="access.log brief" if log else "off",
                port=port,
                root=root,
                server=server,
                http=http,
                listen=listen,
            )
        )
        with listening([program, "-p", home, "-c", str(config), "-e", "error.log"], port):
            yield Nginx(port, Path(home), "https" if "ssl" in listen else "http")
