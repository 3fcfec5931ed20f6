"""A real PostgreSQL on a free loopback port, in a temporary folder, as an ordinary user."""

import glob
import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support import needs
from tests.support.nginx import free_port
from tests.support.waiting import wait_until

PASSWORD = "s3cr3t-of-the-database"


class Server:
    def __init__(self, **settings):
        # Debian keeps these programs off the PATH.
        found = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb")) or [needs.program("initdb")]
        self._programs = Path(found[-1]).parent
        self._user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        self._folder = Path(tempfile.mkdtemp(prefix="sitecomb-postgres"))
        self._crawls = itertools.count()
        self.data, self.port = self._folder / "data", free_port()
        self.url = f"postgresql://archivist:{PASSWORD}@127.0.0.1:{self.port}/postgres"
        (self._folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self._folder, self._user)
        login = ("-U", "archivist", "-A", "scram-sha-256", "--pwfile", "password")
        self._run("initdb", *login, "-E", "UTF8", "--locale", "C", "--no-sync")
        # Tests crash the server but never the machine, so nothing need reach the disk.
        settings |= {"port": self.port, "listen_addresses": "127.0.0.1", "fsync": "off"}
        with (self.data / "postgresql.conf").open("a") as file:
            for name, value in (settings | {"unix_socket_directories": ""}).items():
                print(f"{name} = '{value}'", file=file)
        self.start()

    def new_crawl(self):
        return f"{self.url}?crawl=test_{next(self._crawls)}"

    @property
    def pid(self):
        return int((self.data / "postmaster.pid").read_text().split()[0])

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log", "log")

    def stop(self, mode="immediate"):
        """By default as a crash would, so that the next start recovers from the log."""
        self._run("pg_ctl", "stop", "--wait", "--mode", mode)

    def close(self):
        if (self.data / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self._folder)

    @contextmanager
    def pooled(self, **settings):
        """Run PgBouncer in front of the server, and yield its URL."""
        port = free_port()
        settings |= {"listen_addr": "127.0.0.1", "listen_port": port, "unix_socket_dir": ""}
        settings |= {"auth_type": "scram-sha-256", "auth_file": "users"}
        lines = ["[databases]", f"postgres = host=127.0.0.1 port={self.port}", "[pgbouncer]"]
        lines += [f"{name} = {value}" for name, value in settings.items()]
        (self._folder / f"{port}.ini").write_text("\n".join(lines) + "\n")
        (self._folder / "users").write_text(f'"archivist" "{PASSWORD}"\n')
        command = [needs.program("pgbouncer"), "--quiet", f"{port}.ini"]

        def is_listening():
            assert pooler.poll() is None, "PgBouncer has ended"
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        with subprocess.Popen(command, cwd=self._folder, user=self._user) as pooler:
            try:
                wait_until(is_listening)
                yield self.url.replace(f":{self.port}/", f":{port}/")
            finally:
                pooler.kill()

    def _run(self, program, *arguments):
        done = subprocess.run(
            [self._programs / program, *arguments, "-D", self.data],
            cwd=self._folder,
            user=self._user,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stdout + done.stderr
