"""A real Trac, which .ci/apps installs. Start it inside `namespace.loopback_only()`.

Its wiki has the articles of `edits` in place of the stock pages, and it has 12 tickets with
comments and attachments. USER is its administrator. /login asks for Basic, and then sets a cookie.
"""

import hashlib
import json
import sqlite3
import subprocess
import tempfile
from base64 import b64encode
from contextlib import closing, contextmanager
from http.cookiejar import MozillaCookieJar
from pathlib import Path
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

from tests.support import edits, needs
from tests.support.application import Application
from tests.support.nginx import listening
from tests.support.waiting import PATIENCE
from tests.support.wikis import APPS, ATTACHMENTS, PASSWORD, USER

# Some are named like actions.
TITLES = (*edits.TITLES, "Removal", "HowToDeleteAFile")
TICKETS = range(1, 13)
# By path: a text that its page must have, or a file's bytes.
CONTENT = {
    **{f"/wiki/{title}": edits.paragraph(title) for title in TITLES},
    **{f"/ticket/{number}": edits.paragraph(number) for number in TICKETS},
    **{f"/raw-attachment/ticket/1/{name}": data for name, data in ATTACHMENTS.items()},
    **{f"/raw-attachment/wiki/Tides/{name}": data for name, data in edits.PICTURES.items()},
}
_SCRIPT = Path(__file__).with_name("trac_seed.py")


class Trac(Application):
    """A running Trac."""

    LOG_LINE = edits.EditableSite.LOG_LINE

    @property
    def login_url(self):
        return self.url("/login")

    def cookie_file(self):
        """Log in as USER, and return the path of a file for `--cookies`."""
        jar = MozillaCookieJar(self.home / "cookies.txt")
        login = b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        request = Request(self.login_url, headers={"Authorization": f"Basic {login}"})
        opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(jar))
        opener.open(request, timeout=PATIENCE).close()
        for cookie in jar:
            cookie.expires = cookie.expires or 0
        jar.save(ignore_discard=True, ignore_expires=True)
        return jar.filename

    def dump(self):
        """Return each table's rows as dictionaries, to show what a visitor has changed."""
        with closing(sqlite3.connect(self.home / "project/db/trac.db")) as db:
            db.row_factory = sqlite3.Row
            tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
            return {
                table: [dict(row) for row in db.execute(f'SELECT * FROM "{table}"')]
                for (table,) in tables
            }


def _content(is_private):
    """Return what trac_seed.py puts into the database."""
    files = {name: b64encode(content).decode() for name, content in ATTACHMENTS.items()}
    pages = {title: f"= {title} =\n\n{edits.paragraph(title)}\n" for title in TITLES}
    pages["Tides"] += "".join(f"\n[[Image({name})]]\n" for name in edits.PICTURES)
    pages["WikiStart"] = "= Coast =\n\n" + "".join(f" * [wiki:{title}]\n" for title in TITLES)
    tickets = [
        {
            "summary": f"Lamp {number} is out",
            "description": edits.paragraph(number),
            "comments": [edits.paragraph(f"On {number}"), *edits.COMMENTS][number % 4 :],
        }
        for number in TICKETS
    ]
    attachments = [("ticket", "1", name, content) for name, content in files.items()]
    attachments += [("wiki", "Tides", name, files[name]) for name in edits.PICTURES]
    content = {"pages": pages, "tickets": tickets, "attachments": attachments}
    return content | {"user": USER, "is_private": is_private}


@contextmanager
def trac(*, is_private=False):
    """Run Trac for as long as the block lasts. A private one answers visitors with 403."""
    programs = needs.folder(APPS / "trac") / "bin"
    with tempfile.TemporaryDirectory(prefix="trac") as home:
        site = Trac(Path(home))
        project, passwords = site.home / "project", site.home / "htpasswd"
        # With -I, `import trac` cannot find this very module.
        python = [programs / "python", "-I", "-W", "ignore"]
        content = json.dumps(_content(is_private)).encode()
        done = subprocess.run([*python, _SCRIPT, project], input=content, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        digest = b64encode(hashlib.sha1(PASSWORD.encode()).digest()).decode()
        passwords.write_text(f"{USER}:{{SHA}}{digest}\n")
        command = [*python, "-m", "trac.web.standalone", "--single-env", project]
        command += ["--hostname", "127.0.0.1", "--port", str(site.port)]
        command += ["--basic-auth", f"*,{passwords},Coast"]
        with (
            open(site.home / "server.log", "w") as log,
            listening(command, site.port, stdout=subprocess.DEVNULL, stderr=log),
        ):
            yield site
