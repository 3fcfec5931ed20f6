"""A real cgit, which shows one repository with 30 commits, two branches and a tag."""

import os
import subprocess
import tempfile
from contextlib import closing, contextmanager
from email.parser import BytesHeaderParser
from pathlib import Path
from urllib.parse import unquote

from tests.support import needs
from tests.support.site import Site
from tests.support.waiting import PATIENCE
from tests.support.wikis import APPS

# The newest tree. Some of its names are also those of cgit's own views.
FILES = {
    name: f"the last version of {name}\n"
    for name in (
        *("README", "Makefile", "src/main.c", "src/edit", "src/log/history.c", "log/diff"),
        *("docs/guide.txt", "docs/1/delete", "commit/a b.txt"),
    )
}
_SETTINGS = """css=/cgit.css
logo=/cgit.png
virtual-root=/
snapshots=tar.gz
enable-blame=1
max-stats=year
repo.url=tool
repo.path={repository}
"""


def _write_history(folder):
    def git(*arguments):
        author = ("-c", "user.name=Alice", "-c", "user.email=alice@example.org")
        command = [needs.program("git"), "-C", folder, *author, *arguments]
        subprocess.run(command, check=True, env={"PATH": os.environ["PATH"]})

    folder.mkdir()
    git("init", "-q", "-b", "main")
    for number in range(30):
        for name, content in FILES.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(content if number == 29 else f"version {number}\n")
        git("add", ".")
        git("commit", "-q", "-m", f"Change {number}")
    git("branch", "stable", "HEAD~10")
    git("tag", "v1.0", "HEAD~20")


@contextmanager
def serve():
    """Run cgit as the CGI program of a `Site`, for as long as the block lasts."""
    root = needs.folder(APPS / "cgit/usr")
    with tempfile.TemporaryDirectory(prefix="cgit") as home, closing(Site()) as site:
        _write_history(Path(home, "tool"))
        settings = Path(home, "cgitrc")
        settings.write_text(_SETTINGS.format(repository=f"{home}/tool/.git"))

        def answer(handler):
            path, _, query = handler.path.partition("?")
            environment = {"CGIT_CONFIG": settings, "HTTP_HOST": site.authority}
            environment |= {"PATH_INFO": unquote(path), "QUERY_STRING": query}
            program = [root / "lib/cgit/cgit.cgi"]
            output = subprocess.check_output(program, env=environment, timeout=PATIENCE)
            head, _, body = output.partition(b"\n\n")
            fields = BytesHeaderParser().parsebytes(head)
            kept = {name: fields[name] for name in ("Location", "Content-Disposition")}
            handler.reply(body, int(fields.get("Status", "200")[:3]), fields["Content-Type"], kept)

        site.fallback = answer
        for name, kind in ("cgit.css", "text/css"), ("cgit.png", "image/png"):
            site.file(f"/{name}", (root / "share/cgit" / name).read_bytes(), kind)
        site.file("/favicon.ico", (root / "share/cgit/favicon.ico").read_bytes(), "image/x-icon")
        yield site.robots((root / "share/cgit/robots.txt").read_text())
