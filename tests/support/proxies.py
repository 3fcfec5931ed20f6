"""Real proxies on free loopback ports."""

import os
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support import needs
from tests.support.nginx import free_port, listening


@dataclass
class Proxy:
    scheme: str
    port: int
    log: Path

    @property
    def address(self):
        return f"127.0.0.1:{self.port}"

    def url(self, login=None):
        return f"{self.scheme}://{f'{login}@' if login else ''}{self.address}"


@contextmanager
def tinyproxy(folder, login=None, config=""):
    port = free_port()
    file = folder / f"tinyproxy-{port}.conf"
    auth = f"BasicAuth {login.replace(':', ' ', 1)}" if login else ""
    file.write_text(f"Port {port}\nListen 127.0.0.1\nLogLevel Connect\n{auth}\n{config}\n")
    with _running("http", [needs.program("tinyproxy"), "-d", "-c", file], port, folder) as proxy:
        yield proxy


@contextmanager
def microsocks(folder, login=None):
    port = free_port()
    name, _, password = (login or "").partition(":")
    command = [needs.program("microsocks"), "-i", "127.0.0.1", "-p", str(port)]
    auth = ["-u", name, "-P", password] if login else []
    with _running("socks5", command + auth, port, folder) as proxy:
        yield proxy


@contextmanager
def _running(scheme, command, port, folder):
    log = folder / f"proxy-{port}.log"
    with log.open("wb") as file, listening(command, port, stdout=file, stderr=subprocess.STDOUT):
        yield Proxy(scheme, port, log)


def environment(**variables):
    return os.environ | variables
