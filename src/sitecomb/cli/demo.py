"""`sitecomb demo`: a small site on loopback, and the real commands run against it."""

import shlex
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


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *arguments: object) -> None:
        pass


def run_demo() -> int:
    with tempfile.TemporaryDirectory(prefix="sitecomb-demo-") as folder:
        site, downloads = Path(folder, "site"), Path(folder, "downloads")
        for name, text in _SITE.items():
            (site / name).parent.mkdir(parents=True, exist_ok=True)
            (site / name).write_text(text, encoding="utf-8")
        handler = partial(_QuietHandler, directory=str(site))
        with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            url = f"http://127.0.0.1:{server.server_port}/"
            print(f"Serving a small site at {url}; its downloads are deleted at the end.")
            try:
                codes = [
                    _show(folder, "list", url, "--format", "tree", "--probe", "--rate", "20"),
                    _show(folder, "get", url, "--type", "csv", "--rate", "20"),
                    _show(folder, "grep", "--mode", "fuzzy", "chart datun", url, "--rate", "20"),
                    _show(folder, "map", url, "--format", "jsonl", "--rate", "20"),
                ]
            finally:
                server.shutdown()
        print()
        for path in sorted(downloads.rglob("*")):
            if path.is_file() and ".sitecomb" not in path.parts:
                print(path.relative_to(folder))
    return max(codes)


def _show(folder: str, *arguments: str) -> int:
    print(f"\n$ sitecomb {shlex.join(arguments)}", flush=True)
    return subprocess.run([sys.executable, "-m", "sitecomb", *arguments], cwd=folder).returncode
