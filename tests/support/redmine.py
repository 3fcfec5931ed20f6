"""A real Redmine, from Debian's `redmine` and `redmine-sqlite`.

Start it inside `namespace.loopback_only()`. It has three public projects and a private one, with 12
issues each, comments, attachments, and the articles of `edits` in the first project's wiki. USER is
its administrator. The seeded database is kept until its sources change, and each start has a copy.
"""

import hashlib
import json
import os
import secrets
import shutil
import sqlite3
import subprocess
import tempfile
import time
from base64 import b64encode
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

from tests.support import edits, needs
from tests.support.nginx import listening
from tests.support.waiting import PATIENCE
from tests.support.wikis import APPS, ATTACHMENTS, PASSWORD, USER

CODE = Path("/usr/share/redmine")
PROJECTS = ("harbour", "ferries", "lighthouse", "accounts")
PRIVATE_PROJECT = PROJECTS[-1]
_SCRIPT = Path(__file__).with_suffix(".rb")
_FRONT_PAGE = "Wiki"
_COMMENTED_ISSUE = 2


class Redmine(edits.EditableSite):
    """A running Redmine. Each edit goes through its REST API."""

    # Other views of the same content, and the style sheet's icons. About 170 pages are left.
    SKIP = (
        r"[?&](sort|sort_by|set_filter|back_url|tab|jump|per_page)=|\.(atom|pdf|csv|txt)(\?|$)"
        r"|/(gantt|calendar|images/)"
    )
    # Ages, and an issue's place in the list that the session saw last.
    NOISE = (
        r"(less than |about |over |almost )?(an?|\d+) (minute|hour|day|month|year)s?\b"
        r'|(?s:<div class="next-prev-links.*?</div>)'
    )

    @property
    def login_url(self):
        return self.url("/login")

    def dump(self):
        """Return each table's rows as dictionaries, to show what a visitor has changed."""
        with closing(_connect(self.home)) as db:
            return {
                table: [dict(row) for row in db.execute(f'SELECT * FROM "{table}"')]
                for table in _tables(db)
            }

    def api(self, method, path, body=None):
        """Call the REST API as USER, and return its answer."""
        login = b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        headers = {"Authorization": f"Basic {login}", "Content-Type": "application/json"}
        data = body and json.dumps(body).encode()
        request = Request(self.url(f"{path}.json"), data, headers, method=method)
        with build_opener(ProxyHandler({})).open(request, timeout=PATIENCE) as answer:
            return json.loads(answer.read() or "null")

    def page_url(self, title):
        return self.url(_wiki_path(title))

    def source(self, title):
        return self.api("GET", _wiki_path(title))["wiki_page"]["text"]

    def edit(self, title, text):
        self.api("PUT", _wiki_path(title), {"wiki_page": {"text": text}})

    def add(self, title, text):
        """Write a new page, and link to it from the wiki's front page."""
        self.edit(title, text)
        self.edit(_FRONT_PAGE, self.source(_FRONT_PAGE) + _item(title))

    def delete(self, title):
        self.api("DELETE", _wiki_path(title))

    def rewrite_last_comment(self, text):
        journals = self.dump()["journals"]
        last = max(row["id"] for row in journals if row["journalized_id"] == _COMMENTED_ISSUE)
        self.api("PUT", f"/journals/{last}", {"journal": {"notes": text}})
        return self.url(f"/issues/{_COMMENTED_ISSUE}")


def _wiki_path(title):
    return f"/projects/{PROJECTS[0]}/wiki/{title}"


def _item(title):
    return f"* [[{title}]]\n"


def _content():
    """Return what redmine.rb puts into the database."""
    files = {name: b64encode(content).decode() for name, content in ATTACHMENTS.items()}
    pictures = {name: files[name] for name in edits.PICTURES}
    projects = []
    for name in PROJECTS:
        titles = edits.TITLES if name == PROJECTS[0] else ()
        front = f"# {name.title()}\n\n{edits.paragraph(name)}\n\n{''.join(map(_item, titles))}"
        texts = {_FRONT_PAGE: front} | {t: f"# {t}\n\n{edits.article(t)}" for t in titles}
        issues = [
            {
                "subject": f"Lamp {number} of the {name} is out",
                "description": edits.paragraph(f"{name} {number}"),
                "comments": [edits.paragraph(f"On {name} {number}"), *edits.COMMENTS][number % 4 :],
                "files": files if number == 0 else {},
            }
            for number in range(12)
        ]
        pages = [
            {"title": title, "text": text, "files": pictures if "![" in text else {}}
            for title, text in texts.items()
        ]
        about = {"name": name.title(), "identifier": name, "description": edits.paragraph(name)}
        projects.append(
            about | {"is_public": name != PRIVATE_PROJECT, "issues": issues, "pages": pages}
        )
    return {"user": USER, "password": PASSWORD, "projects": projects}


def public_texts():
    """Return each description, comment and article's first paragraph that a visitor may read."""
    projects = [project for project in _content()["projects"] if project["is_public"]]
    issues = [issue for project in projects for issue in project["issues"]]
    texts = [text for issue in issues for text in (issue["description"], *issue["comments"])]
    texts += [page["text"].split("\n\n")[1] for project in projects for page in project["pages"]]
    return list(dict.fromkeys(texts))


def _connect(home):
    db = sqlite3.connect(home / "redmine.db")
    db.row_factory = sqlite3.Row
    return db


def _tables(db):
    return [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]


def _configure(home):
    for folder in ("config", "files", "log", "public", "tmp"):
        (home / folder).mkdir(exist_ok=True)
    database = {"production": {"adapter": "sqlite3", "database": str(home / "redmine.db")}}
    database["production"]["timeout"] = PATIENCE * 1000
    (home / "config/database.yml").write_text(json.dumps(database))
    # No thumbnails, so that the site is the same with ImageMagick as without it.
    settings = {"default": {"imagemagick_convert_command": "false", "gs_command": "false"}}
    (home / "config/configuration.yml").write_text(json.dumps(settings))
    (home / "config/secret_key.txt").write_text(secrets.token_hex(32))


def _command(home, *arguments):
    return [needs.program("env"), "TZ=UTC", needs.program("ruby"), _SCRIPT, home, *arguments]


def _seeded():
    """Return a folder with the seeded database and attachments, which is made on first use."""
    content = json.dumps(_content()).encode()
    version = (needs.folder(CODE) / "lib/redmine/version.rb").read_bytes()
    digest = hashlib.sha256(content + version + _SCRIPT.read_bytes()).hexdigest()[:12]
    seeded = APPS / f"redmine-{digest}"
    if not seeded.exists():
        APPS.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=APPS) as scratch:
            home = Path(scratch, "home")
            home.mkdir()
            _configure(home)
            done = subprocess.run(_command(home, "seed"), input=content, capture_output=True)
            assert done.returncode == 0, done.stderr.decode()
            for folder in ("log", "tmp"):
                shutil.rmtree(home / folder)
            with suppress(OSError):  # Another run was first.
                os.rename(home, seeded)
    return seeded


def _make_recent(home):
    """Move every time forward as if the seeding had just ended, so that ages move by the minute."""
    shift = f"{time.time() - (home / 'redmine.db').stat().st_mtime:+.0f} seconds"
    with closing(_connect(home)) as db, db:
        for table in _tables(db):
            query = "SELECT name FROM pragma_table_info(?) WHERE type LIKE 'datetime%'"
            for (column,) in db.execute(query, [table]).fetchall():
                db.execute(f'UPDATE "{table}" SET "{column}" = datetime("{column}", ?)', [shift])


@contextmanager
def redmine():
    """Run Redmine for as long as the block lasts."""
    seeded = _seeded()
    with tempfile.TemporaryDirectory(prefix="redmine") as home:
        site = Redmine(Path(home))
        shutil.copytree(seeded, home, dirs_exist_ok=True)
        _configure(site.home)
        _make_recent(site.home)
        with listening(_command(home, "serve", str(site.port)), site.port):
            yield site
