"""Small sites built by real generators, which .ci/generators installs.

Each has the same three pages. The first links to the others by their titles, and each page has a
word that no other has, to search for. A build is kept until its sources change.
"""

import hashlib
import json
import mimetypes
import os
import subprocess
import tempfile
from base64 import b64decode
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from tests.support import needs

HOME = Path(__file__).parents[2] / ".apps" / "generators"
# By title.
TEXTS = {
    "Tide station": "The harbour has been measured since the breakwater was built.",
    "Gauges": "A float in a stilling well follows the barnacle line.",
    "Datums": "Heights are counted from the lowest astronomical ebb.",
}
_FRONT, _GAUGES, _DATUMS = TEXTS.values()
# Padded, or Vite would write it into the page.
_PICTURE = b64decode("R0lGODlhAQABAIAAAAAAAAAAACH5BAEAAAAALAAAAAABAAEAAAICRAEAOw==") + bytes(5_000)


class Generator(NamedTuple):
    command: str  # its program is under HOME, and it writes to `built`
    sources: dict
    pages: tuple  # the path of each, in the order of TEXTS
    # What the server gives for a path that is no file, as a single-page application needs.
    fallback: str | None = None


_MARKDOWN = {
    "docs/index.md": f"# Tide station\n\n{_FRONT}\n\n[Gauges](gauges.md), [Datums](datums.md)\n",
    "docs/gauges.md": f"# Gauges\n\n{_GAUGES}\n\n![A gauge](./gauge.gif)\n",
    "docs/datums.md": f"# Datums\n\n{_DATUMS}\n\n```python\nheight = reading - datum\n```\n",
    "docs/gauge.gif": _PICTURE,
}
_VITEPRESS = {
    "title": "Tides",
    "outDir": "../built",
    "head": [["link", {"rel": "icon", "href": "/icon.gif"}]],
    "themeConfig": {
        "search": {"provider": "local"},
        "sidebar": [{"text": title, "link": f"/{title.lower()}"} for title in ("Gauges", "Datums")],
    },
}
_VUE_MAIN = """
import { createApp, h } from "vue";
import { createRouter, HISTORY, RouterLink, RouterView } from "vue-router";

const routes = [
  { path: "/", component: () => import("./front.js") },
  { path: "/gauges", component: () => import("./gauges.js") },
  { path: "/datums", component: () => import("./datums.js") },
];
const link = (to, title) => h("li", h(RouterLink, { to }, () => title));
const menu = () => h("ul", [link("/gauges", "Gauges"), link("/datums", "Datums")]);
createApp({ render: () => [h("nav", menu()), h("main", h(RouterView))] })
  .use(createRouter({ history: HISTORY(), routes }))
  .mount("#app");
"""


def _view(title, imports="", more=""):
    content = f"h('h1', {title!r}), h('p', {TEXTS[title]!r}), {more}"
    return f"import {{ h }} from 'vue'; {imports} export default {{ render: () => [{content}] }};"


def _mkdocs(more=""):
    # Material's fonts would come from another host.
    settings = f"site_name: Tides\ntheme: {{name: material, font: false{more}}}\n"
    command = "python/bin/python -m mkdocs build --site-dir built"
    return Generator(command, {"mkdocs.yml": settings, **_MARKDOWN}, ("/", "/gauges/", "/datums/"))


def _vue(history, pages, fallback=None):
    sources = {
        "index.html": '<!doctype html><title>Tides</title><link rel="icon" href="/icon.gif">'
        '<div id="app"></div><script type="module" src="/main.js"></script>',
        "main.js": _VUE_MAIN.replace("HISTORY", history),
        "front.js": _view("Tide station"),
        "gauges.js": _view("Gauges", "import src from './gauge.gif';", "h('img', { src })"),
        "datums.js": _view("Datums", "import './datums.css';"),
        "datums.css": "h1 { color: navy }",
        "gauge.gif": _PICTURE,
        "public/icon.gif": _PICTURE,
    }
    return Generator("node_modules/.bin/vite build --outDir built", sources, pages, fallback)


SITES = {
    "mkdocs": _mkdocs(),
    "mkdocs-german": _mkdocs(", language: de, features: [navigation.instant]"),
    "sphinx": Generator(
        "python/bin/python -m sphinx --doctree-dir trees docs built",
        {
            "docs/conf.py": "project = 'Tides'\nhtml_favicon = 'gauge.gif'\n",
            "docs/index.rst": f"Tide station\n============\n\n{_FRONT}\n\n"
            ".. toctree::\n\n   gauges\n   datums\n",
            "docs/gauges.rst": f"Gauges\n======\n\n{_GAUGES}\n\n.. image:: gauge.gif\n",
            "docs/datums.rst": f"Datums\n======\n\n{_DATUMS}\n",
            "docs/gauge.gif": _PICTURE,
        },
        ("/", "/gauges.html", "/datums.html"),
    ),
    "vitepress": Generator(
        "node_modules/.bin/vitepress build docs",
        {
            "docs/.vitepress/config.js": f"export default {json.dumps(_VITEPRESS)}",
            "docs/public/icon.gif": _PICTURE,
            **_MARKDOWN,
        },
        ("/", "/gauges.html", "/datums.html"),
    ),
    "vue": _vue("createWebHistory", ("/", "/gauges", "/datums"), fallback="index.html"),
    "vue-hash": _vue("createWebHashHistory", ("/", "/#/gauges", "/#/datums")),
}


def build(name):
    """Return the folder with the built site."""
    generator, home = SITES[name], needs.folder(HOME).resolve()
    built = home / f"{name}-{hashlib.sha256(repr(generator).encode()).hexdigest()[:12]}"
    if not built.is_dir():
        # Under HOME, Node.js finds the packages.
        with tempfile.TemporaryDirectory(dir=home) as work:
            for path, content in generator.sources.items():
                Path(work, path).parent.mkdir(parents=True, exist_ok=True)
                Path(work, path).write_bytes(content.encode() if type(content) is str else content)
            program, *arguments = generator.command.split()
            done = subprocess.run([home / program, *arguments], cwd=work, capture_output=True)
            assert done.returncode == 0, (done.stdout + done.stderr).decode()
            # Another test may have built it meanwhile.
            with suppress(OSError):
                os.rename(Path(work, "built"), built)
    return built


def publish(site, name):
    """Make a `Site` serve the build, as a static host would, and return that site."""
    root, fallback = build(name), SITES[name].fallback
    files = {f"/{p.relative_to(root).as_posix()}": p for p in root.rglob("*") if p.is_file()}

    def answer(handler):
        path = unquote(handler.record.path.partition("?")[0])
        if f"{path}/index.html" in files:
            return handler.reply("", 301, headers={"Location": f"{path}/"})
        file = files.get(path) or files.get(f"{path}index.html")
        if not file and fallback and "." not in path:
            file = root / fallback
        if not file:
            return handler.reply("not found", 404)
        kind = mimetypes.guess_type(file)[0] or "application/octet-stream"
        return handler.reply_like_a_file_server(file.read_bytes(), kind)

    site.fallback = answer
    return site
