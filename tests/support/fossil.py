"""A real Fossil repository, with the articles of `edits` in its wiki, check-ins and tickets.

Start it inside `namespace.loopback_only()`. Visitors have Fossil's default rights. It keeps no log
of requests, so nginx stands in front of it.
"""

import os
import re
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support import edits, needs, nginx
from tests.support.waiting import PATIENCE

USER = "alice"
# The wiki page that has the project's name is the front page.
_PROJECT = "Coast"


class Fossil(edits.EditableSite):
    """A running repository. Each edit goes through the `fossil` command."""

    # Its manual has over 500 pages, and its login page links to a port that speaks no TLS.
    SKIP = r"/help\?|^https:"
    # The time that a page took, ages, captchas, and the date of the feed itself.
    NOISE = (
        r"generated in about\s+[\d.]+s|[\d.]+ (second|minute|hour|day)s?\b|\bcurrent(?=</td>)"
        r'|(?s:<pre class="captcha">.*?</pre>)|</description>\s*<pubDate>.*</pubDate>\s*<generator>'
    )

    def __init__(self, home):
        super().__init__(home)
        self.repository = home / "coast.fossil"
        self.environment = os.environ | {"FOSSIL_HOME": str(home), "FOSSIL_USER": USER}
        self.tickets = []

    def page_url(self, title):
        return self.url(f"/wiki?name={title}")

    def source(self, title):
        return self._fossil("wiki", "export", title)

    def edit(self, title, text):
        self._fossil("wiki", "commit", title, "--mimetype", "markdown", input=text)

    def add(self, title, text):
        """Write a new page, and link to it from the front page."""
        self._create(title, text)
        self.edit(_PROJECT, self.source(_PROJECT) + _item(title))

    def delete(self, title):
        """Empty a page, which is how Fossil deletes one, and take it off the front page."""
        self.edit(title, "")
        self.edit(_PROJECT, self.source(_PROJECT).replace(_item(title), ""))

    def rewrite_last_comment(self, text):
        """Replace a ticket's own comment, as the remarks on it can only be added to."""
        self._fossil("ticket", "set", self.tickets[-1], "comment", text)
        return self.url(f"/tktview/{self.tickets[-1]}")

    def _create(self, title, text):
        self._fossil("wiki", "create", title, "--mimetype", "markdown", input=text)

    def _fossil(self, *arguments, input=""):
        done = subprocess.run(
            [needs.program("fossil"), *arguments],
            cwd=self.home / "checkout",
            env=self.environment,
            input=input,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def _install(self):
        checkout = self.home / "checkout"
        checkout.mkdir()
        self._fossil("init", self.repository, "--admin-user", USER, "--project-name", _PROJECT)
        self._fossil("open", self.repository)
        # Its background worker would outlive the server.
        self._fossil("settings", "backoffice-disable", "on")
        for name in ("README.md", "gauges.md", "datums.md"):
            (checkout / name).write_text(edits.article(name))
            self._fossil("add", name)
            self._fossil("commit", "--no-warnings", "--comment", f"Write {name}")
        for name, content in edits.PICTURES.items():
            (checkout / name).write_bytes(content)
            self._fossil("unversioned", "add", name)
        for title in edits.TITLES:
            self._create(title, edits.article(title, pictures="/uv/"))
        for number, comment in enumerate(edits.COMMENTS, 1):
            fields = ("title", f"Lamp {number} is out", "status", "Open", "comment", comment)
            self.tickets += re.findall(r"[0-9a-f]{40}", self._fossil("ticket", "add", *fields))
        links = [f"/tktview/{ticket}" for ticket in self.tickets]
        links += ["/doc/trunk/README.md", "/dir?ci=trunk", "/fileage?name=trunk", "/info/trunk"]
        front = "".join(f"* [{link}]({link})\n" for link in links)
        self._create(_PROJECT, front + "".join(map(_item, edits.TITLES)))


def _item(title):
    return f"* [{title}](/wiki?name={title})\n"


@contextmanager
def fossil():
    """Run `fossil server` for as long as the block lasts."""
    with tempfile.TemporaryDirectory(prefix="fossil") as home:
        site = Fossil(Path(home))
        site._install()
        port = nginx.free_port()
        command = [needs.program("fossil"), "server", site.repository, "--nojail"]
        command += ["--localhost", "--port", str(port)]
        server = (
            f"listen 127.0.0.1:{site.port}; access_log {home}/server.log;"
            f"location / {{ proxy_pass http://127.0.0.1:{port}; }}"
            "proxy_set_header Host $http_host;"
        )
        with (
            nginx.listening(command, port, env=site.environment, stdout=subprocess.DEVNULL),
            nginx.serve(needs.program("nginx"), home, server=server),
        ):
            yield site
