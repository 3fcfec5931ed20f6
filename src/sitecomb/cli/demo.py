"""`sitecomb demo`: a small site on loopback, and the real command run against it."""

import subprocess
import sys
import tempfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

_SITE = {
    "robots.txt": "User-agent: *\nDisallow: /members/\n",
    "index.html": """<!doctype html><title>Tide station</title>
<link rel="stylesheet" href="style.css">
<h1>Tide station</h1>
<p>See <a href="method.html">how we measure</a>, the <a href="data/">readings</a>
and the <a href="members/">members' area</a>.""",
    "method.html": """<!doctype html><title>Method</title>
<link rel="stylesheet" href="style.css">
<p>A float in a stilling well is read every hour, against the chart
datum. <a href="./">Home</a>""",
    "style.css": "body { background: url(wave.svg) repeat-x bottom }\n",
    "wave.svg": '<svg xmlns="http://www.w3.org/2000/svg"><path d="M0 8q8-8 16 0t16 0"/></svg>\n',
    "members/index.html": "<!doctype html><title>Members</title>",
    "data/read me.txt": "Heights are in centimetres above chart datum.\n",
    **{
        f"data/{year}/{month}.csv": "hour,height\n"
        + "".join(f"{hour},{200 + abs(hour % 12 - 6) * 30}\n" for hour in range(days * 24))
        for year in (2025, 2026)
        for month, days in (("january", 31), ("february", 28))
    },
}
_JOB = """\
seeds = ["http://127.0.0.1:{port}/"]
rate = 20
proxy = "none"
[list]
[get]
type = ["csv"]
[grep]
keyword = "chart datum"
format = "text"
[text]
type = ["html"]
[map]
[archive]
"""


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *arguments: object) -> None:
        pass


def run_demo() -> int:
    with tempfile.TemporaryDirectory(prefix="sitecomb-demo-") as name:
        folder = Path(name)
        for path, text in _SITE.items():
            (folder / "site" / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / "site" / path).write_text(text, encoding="utf-8")
        handler = partial(_QuietHandler, directory=str(folder / "site"))
        with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            job = _JOB.format(port=server.server_port)
            (folder / "job.toml").write_text(job, encoding="utf-8")
            print("A small site is being served on this machine. One job takes all six results")
            print("from one pass over it, in a temporary folder.")
            print(f"\n$ cat job.toml\n{job}\n$ sitecomb run job.toml", flush=True)
            try:
                command = [sys.executable, "-m", "sitecomb", "run", "job.toml"]
                code = subprocess.run(command, cwd=folder).returncode
            finally:
                server.shutdown()
        if code == 0:
            _show_results(folder / "crawl", f"127.0.0.1_{server.server_port}")
    return code


def _show_results(crawl: Path, site: str) -> None:
    for name in ("urls.txt", "grep.txt", f"text/{site}/method.md", "map.json"):
        print(f"\n$ cat crawl/{name}\n{(crawl / name).read_text(encoding='utf-8')}", end="")
    for name in ("files", "text", "archive"):
        print(f"\n$ find crawl/{name} -type f")
        for path in sorted((crawl / name).rglob("*")):
            if path.is_file() and ".sitecomb" not in path.parts:
                print(path.relative_to(crawl.parent).as_posix())
