"""What the real web applications share: an address on loopback, and a log of requests."""

import re

from tests.support.nginx import free_port


class Application:
    """A running application. `LOG_LINE` finds a request's status, method and path in its log."""

    def __init__(self, home):
        self.home = home
        self.port = free_port()
        self.origin = f"http://127.0.0.1:{self.port}"
        # The folder that `get` gives this site.
        self.folder = f"127.0.0.1_{self.port}"

    def url(self, path="/"):
        return self.origin + path

    @property
    def log(self):
        """Every request so far, as (status, method, path)."""
        lines = re.finditer(self.LOG_LINE, (self.home / "server.log").read_text())
        return [(int(line["status"]), line["method"], line["path"]) for line in lines]

    @property
    def requested(self):
        """The paths in the order asked for, robots.txt included."""
        return [path for _, _, path in self.log]
