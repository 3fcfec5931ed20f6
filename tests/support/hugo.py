"""A real Hugo site behind nginx, with the articles of `edits` among 36 posts.

Start it inside `namespace.loopback_only()`. Each page has the time of the build in its footer, and
the latest posts in its sidebar.
"""

import json
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path

from tests.support import edits, needs, nginx
from tests.support.waiting import PATIENCE

_TITLES = (*edits.TITLES, *(f"Logbook-{number}" for number in range(1, 25)))
_TAGS = ("visitors", "repairs", "notices")
_COMMENTED = "Weather"
_SOURCES = {
    "config.toml": 'title = "Coast"\npaginate = 10\n[taxonomies]\ntag = "tags"\n',
    "static/site.css": "body { max-width: 40em }\n",
    "layouts/_default/baseof.html": """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>{{ .Title }} | {{ site.Title }}</title>
<link rel="stylesheet" href="/site.css">
<link rel="alternate" type="application/rss+xml" href="/index.xml"></head>
<body><header><a href="/">{{ site.Title }}</a>
<nav><a href="/posts/">Posts</a> <a href="/tags/">Tags</a></nav></header>
<main>{{ block "main" . }}{{ end }}</main>
<aside><h2>Latest</h2><ul>{{ range first 3 site.RegularPages }}
<li><a href="{{ .RelPermalink }}">{{ .Title }}</a></li>{{ end }}</ul></aside>
<footer>Built with Hugo on {{ now.Format "2 Jan 2006 at 15:04:05" }}</footer></body></html>
""",
    "layouts/_default/single.html": """{{ define "main" }}
<article><h1>{{ .Title }}</h1>
<p><time>{{ .Date.Format "2 January 2006" }}</time>, {{ .ReadingTime }} min read</p>
{{ .Content }}
{{ range .GetTerms "tags" }}<a href="{{ .RelPermalink }}">{{ .Title }}</a>{{ end }}</article>
{{ with .Params.comments }}<section class="comments"><h2>Comments</h2>
{{ range . }}<div class="comment"><b>Ann</b><p>{{ . }}</p></div>{{ end }}</section>{{ end }}
{{ end }}""",
    "layouts/_default/list.html": """{{ define "main" }}<h1>{{ .Title }}</h1>
{{ range .Paginator.Pages }}<h2><a href="{{ .RelPermalink }}">{{ .Title }}</a></h2>
<p>{{ .Summary | plainify | truncate 120 }}</p>{{ end }}
{{ template "_internal/pagination.html" . }}{{ end }}""",
}


class Hugo(edits.EditableSite):
    """A served site. An edit changes the sources, and `build` publishes them."""

    NOISE = r"Built with Hugo on [^<]*"

    def __init__(self, home):
        super().__init__(home)
        self._posts = {}  # title to front matter and text
        self._built_at = 0

    def page_url(self, title):
        return self.url(f"/posts/{title.lower()}/")

    def source(self, title):
        return self._posts[title][1]

    def edit(self, title, text):
        self._write(title, self._posts[title][0], text)

    def add(self, title, text):
        number = len(self._posts)
        day = date(2020, 1, 1) + timedelta(weeks=number)
        matter = {"title": title, "date": str(day), "tags": [_TAGS[number % len(_TAGS)]]}
        self._write(title, matter, text)

    def delete(self, title):
        self._file(title).unlink()

    def rewrite_last_comment(self, text):
        self._comment([*edits.COMMENTS[:-1], text])
        return self.page_url(_COMMENTED)

    def plant_edits(self):
        planted = super().plant_edits()
        self.build()
        return planted

    def run_nightly_jobs(self):
        self.build()

    def build(self):
        # nginx tells versions of one size apart by the second.
        time.sleep(max(0, int(self._built_at) + 1.05 - time.time()))
        line = [needs.program("hugo"), "--baseURL", self.url(), "--cleanDestinationDir"]
        environment = os.environ | {"HUGO_CACHEDIR": str(self.home / "cache")}
        done = subprocess.run(
            line, cwd=self.home, env=environment, capture_output=True, text=True, timeout=PATIENCE
        )
        assert done.returncode == 0, done.stdout + done.stderr
        self._built_at = time.time()

    def _file(self, title):
        return self.home / "content/posts" / f"{title.lower()}.md"

    def _write(self, title, matter, text):
        self._posts[title] = matter, text
        self._file(title).write_text(f"{json.dumps(matter)}\n{text}")

    def _comment(self, comments):
        matter, text = self._posts[_COMMENTED]
        self._write(_COMMENTED, matter | {"comments": comments}, text)

    def _install(self):
        for folder in ("content/posts", "layouts/_default", "static"):
            (self.home / folder).mkdir(parents=True)
        for name, text in _SOURCES.items():
            (self.home / name).write_text(text)
        for name, content in edits.PICTURES.items():
            (self.home / "static" / name).write_bytes(content)
        for title in _TITLES:
            self.add(title, edits.article(title, pictures="/"))
        self._comment(edits.COMMENTS)
        self.build()


@contextmanager
def hugo():
    """Build the site, and serve it for as long as the block lasts."""
    with tempfile.TemporaryDirectory(prefix="hugo") as home:
        site = Hugo(Path(home))
        site._install()
        server = f"listen 127.0.0.1:{site.port}; access_log {home}/server.log;"
        server += "location ~ [.]xml$ { default_type application/xml; }"
        with nginx.serve(needs.program("nginx"), site.home / "public", server=server):
            yield site
