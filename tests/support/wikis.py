"""Real MediaWiki and DokuWiki sites, each with 12 articles and 3 attachments.

Start them inside `namespace.loopback_only()`. `.ci/apps` unpacks their code, which is only read:
a wiki keeps its settings and pages in a temporary folder.
"""

import hashlib
import os
import shutil
import struct
import subprocess
import tempfile
import time
import zlib
from contextlib import contextmanager
from http.cookiejar import MozillaCookieJar
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, build_opener

from tests.support import needs
from tests.support.application import Application
from tests.support.nginx import listening
from tests.support.waiting import PATIENCE

APPS = Path(__file__).parents[2] / ".apps"
USER, PASSWORD = "alice", "correct-horse-battery"
# The first is the front page. Some are named like actions.
TITLES = (
    *("Start", "History", "Edit", "Print", "Harbour", "Lighthouse"),
    *("Tides", "Ferries", "Weather", "Fishing", "Shipyard", "Islands"),
)


def _png(shade):
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    header = b"IHDR" + struct.pack(">2I5B", 64, 64, 8, 0, 0, 0, 0)
    pixels = b"IDAT" + zlib.compress((b"\0" + bytes([shade]) * 64) * 64)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(pixels) + chunk(b"IEND")


# Name to content. One picture is shown whole, one only as a thumbnail, and the PDF is linked.
ATTACHMENTS = {
    "chart.png": _png(60),
    "photo.png": _png(180),
    "timetable.pdf": b"%PDF-1.4\n% The ferry leaves at nine.\ntrailer\n<<>>\n%%EOF\n",
}


def sentence(title):
    """Return the sentence that this article has, and no other."""
    return f"The keeper wrote these notes on {title.lower()} during the long winter."


class Wiki(Application):
    """A running wiki. `edit`, `add` and `delete` go through the application's own code."""

    LOG_LINE = r"\[(?P<status>\d{3})\]: (?P<method>\w+) (?P<path>\S+)"

    def __init__(self, code, home):
        super().__init__(home)
        self.code = code

    def add(self, title, text):
        """Write a new page, and link to it from the front page."""
        self.edit(title, text)
        self.edit("Start", f"{self.source('Start')}\n\n[[{title}]]")

    def _article(self, title):
        others = TITLES[1:] if title == "Start" else ("Start", TITLES[TITLES.index(title) - 1])
        links = " ".join(f"[[{other}]]" for other in others)
        return self.ARTICLE.format(
            title=title, sentence=sentence(title), links=links, media=self.MEDIA.get(title, "")
        )

    def _php(self, script, *arguments, input="", environment=None):
        done = subprocess.run(
            [needs.program("php"), self.code / script, *arguments],
            input=input,
            env=os.environ | (self.environment if environment is None else environment),
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


class MediaWiki(Wiki):
    ARTICLE = "{sentence}\n\n== Notes ==\n{media}\n\n== See also ==\n{links}\n"
    MEDIA = {  # noqa: RUF012
        "Tides": "[[File:chart.png]]",
        "Harbour": "[[File:photo.png|thumb|32px|The quay]]",
        "Ferries": "[[Media:timetable.pdf]]",
    }

    @property
    def environment(self):
        return {"MW_CONFIG_FILE": str(self.home / "LocalSettings.php")}

    def page_url(self, title):
        return self.url(f"/index.php/{title}")

    def source(self, title):
        return self._php("maintenance/getText.php", title)

    def edit(self, title, text):
        self._php("maintenance/edit.php", "--user", USER, title, input=text)

    def delete(self, title):
        self._php("maintenance/deleteBatch.php", input=title)

    def _install(self):
        """Write the settings and the pages, and return the folder to serve."""
        root, texts, uploads = (self.home / name for name in ("root", "texts", "uploads"))
        for folder in (root / "images", texts, uploads):
            folder.mkdir(parents=True)
        for name in ("index.php", "load.php", "api.php", "rest.php", "opensearch_desc.php"):
            (root / name).symlink_to(self.code / name)
        for name in ("resources", "skins"):
            (root / name).symlink_to(self.code / name)
        self._php(
            "maintenance/install.php",
            *("--dbtype", "sqlite", "--dbpath", self.home / "data", "--confpath", self.home),
            *("--server", self.origin, "--scriptpath", "", "--pass", PASSWORD, "Coast", USER),
            environment={},
        )
        with (self.home / "LocalSettings.php").open("a") as settings:
            settings.write(
                "$wgPingback = $wgUseInstantCommons = $wgUseImageMagick = false;\n"
                "$wgEnableUploads = true; $wgFileExtensions[] = 'pdf'; $wgJobRunRate = 0;\n"
                # Or a link to a page that was written later would stay red.
                "$wgParserCacheType = CACHE_NONE;\n"
                f"$wgUploadDirectory = '{root}/images'; $wgCacheDirectory = '{self.home}/cache';\n"
            )
        for name, content in ATTACHMENTS.items():
            (uploads / name).write_bytes(content)
        self._php("maintenance/importImages.php", "--user", USER, uploads)
        for title in TITLES:
            (texts / title).write_text(self._article(title))
        (texts / "MediaWiki:Mainpage").write_text("Start")
        self._php("maintenance/importTextFiles.php", "--user", USER, *sorted(texts.iterdir()))
        self.delete("Main Page")
        return root


class DokuWiki(Wiki):
    ARTICLE = (
        "====== {title} ======\n{sentence}\n\n===== Notes =====\n{media}\n\n"
        "===== See also =====\n{links}\n"
    )
    MEDIA = {  # noqa: RUF012
        "Tides": "{{chart.png}}",
        "Harbour": "{{photo.png?32|The quay}}",
        "Ferries": "{{timetable.pdf}}",
    }

    @property
    def environment(self):
        return {"DOKU_CONF": f"{self.home}/conf/"}

    @property
    def login_url(self):
        return self.url("/doku.php?id=start&do=login")

    @property
    def locks(self):
        """The names of the edit locks that are held."""
        return [path.name for path in (self.home / "data/locks").glob("*.lock")]

    def contents(self):
        """Return all that a visitor could change: pages, media, revisions and subscriptions."""
        data = self.home / "data"
        patterns = ("pages/**/*", "media/**/*", "attic/**/*", "meta/**/*.mlist")
        paths = [path for pattern in patterns for path in data.glob(pattern) if path.is_file()]
        return {str(path.relative_to(data)): path.read_bytes() for path in paths}

    def page_url(self, title):
        return self.url(f"/doku.php?id={title.lower()}")

    def source(self, title):
        return self._file(title).read_text()

    def edit(self, title, text):
        draft = self.home / "draft.txt"
        draft.write_text(text)
        # DokuWiki tells revisions apart by the second.
        time.sleep(1 - time.time() % 1)
        self._php("bin/dwpage.php", "-u", USER, "commit", "-m", "edit", draft, title.lower())

    def delete(self, title):
        self.edit(title, "")

    def log_in(self, cookie_file):
        """Log in as USER, and save the cookies as a browser's export would."""
        jar = MozillaCookieJar(cookie_file)
        form = urlencode({"u": USER, "p": PASSWORD, "r": 1}).encode()
        with build_opener(HTTPCookieProcessor(jar)).open(self.login_url, form, PATIENCE) as answer:
            assert b"do=logout" in answer.read()
        jar.save(ignore_discard=True)

    def _file(self, title):
        return self.home / "data/pages" / f"{title.lower()}.txt"

    def _install(self, is_private=False, is_fresh=False):
        """Write the settings and the pages, and return the folder to serve."""
        conf, data = self.home / "conf", self.home / "data"
        stock = self.code.parents[2]
        shutil.copytree(stock / "etc/dokuwiki", conf, ignore=shutil.ignore_patterns("*.auth.php"))
        for folder in (stock / "var/lib/dokuwiki/data").iterdir():
            if folder.is_dir():
                (data / folder.name).mkdir(parents=True)
        (conf / "local.php").write_text(
            f"<?php $conf['savedir'] = '{data}'; $conf['title'] = 'Coast'; $conf['useacl'] = 1;\n"
            "$conf['updatecheck'] = $conf['jquerycdn'] = $conf['dnslookups'] = 0;\n"
            "$conf['subscribers'] = 1; $conf['superuser'] = '@admin';\n"
        )
        (conf / "acl.auth.php").write_text(f"* @ALL {0 if is_private else 1}\n* @user 16\n")
        digest = hashlib.md5(PASSWORD.encode()).hexdigest()
        (conf / "users.auth.php").write_text(f"{USER}:{digest}:Alice:alice@example.org:user\n")
        for name, content in ATTACHMENTS.items():
            (data / "media" / name).write_bytes(content)
        written = time.time() - (60 if is_fresh else 30 * 86400)
        for title in TITLES:
            self._file(title).write_text(self._article(title))
            os.utime(self._file(title), (written, written))
        if not is_fresh:  # An edit must not bring the mark back.
            with (conf / "local.php").open("a") as settings:
                settings.write("$conf['indexdelay'] = 0;\n")
        return self.code


@contextmanager
def _serve(kind, name, **settings):
    code = needs.folder(APPS / name / "usr/share" / name).resolve()
    with tempfile.TemporaryDirectory(prefix=name) as home:
        wiki = kind(code, Path(home))
        root = wiki._install(**settings)
        command = [needs.program("php"), "-d", "opcache.enable_cli=1"]
        command += ["-S", f"127.0.0.1:{wiki.port}", "-t", root]
        environment = os.environ | wiki.environment
        with (
            (wiki.home / "server.log").open("w") as log,
            listening(command, wiki.port, env=environment, stdout=log, stderr=log),
        ):
            yield wiki


def mediawiki():
    """Run MediaWiki for as long as the block lasts."""
    return _serve(MediaWiki, "mediawiki")


def dokuwiki(*, is_private=False, is_fresh=False):
    """Run DokuWiki for as long as the block lasts. USER may edit it.

    Only USER may read a private one. A fresh one marks each page `noindex,nofollow`, as DokuWiki
    does for five days after an edit.
    """
    return _serve(DokuWiki, "dokuwiki", is_private=is_private, is_fresh=is_fresh)
