"""What a nightly refresh costs: its requests beside wget's and rclone's, and its time at scale.

    python -m benchmarks.nightly

It needs nginx, Apache, wget and rclone.
"""

import os
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from benchmarks.timing import FAST, Figure, find_nginx, judge, measure, warm_up
from tests.support import file_servers, nginx
from tests.support.command import COMMAND, files_in
from tests.support.site import Site

# Its S3 client fails on a bundle of certificates, which plain HTTP does not need.
RCLONE = ["env", "-u", "AWS_CA_BUNDLE", "rclone", "--config", os.devnull, "copy"]


def commands(url, scratch, *, is_bucket):
    """Return each tool's nightly command. wget cannot read a bucket's listing."""
    get = [*COMMAND, "get", *FAST, "--cut-dirs", "1" if is_bucket else "0"]
    ours = {"sitecomb": [*get, url, "-o", scratch / "sitecomb"]}
    if is_bucket:
        endpoint = ["--s3-provider", "Other", "--s3-endpoint", url.removesuffix("data/")]
        return ours | {
            "rclone": [
                *RCLONE,
                *endpoint,
                "--fast-list",
                "--checksum",
                ":s3:data",
                scratch / "rclone",
            ]
        }
    return ours | {
        "wget": ["wget", "-q", "-m", "-np", "-nH", "-P", scratch / "wget", url],
        "rclone": [*RCLONE, "--http-url", url, ":http:", scratch / "rclone"],
    }


def requests_on(kind, scratch):
    """Count, by the server's log, each tool's requests for three changes among 2,000 files."""
    root = file_servers.tree(scratch / "root", 40, 50)
    with ExitStack() as stack:
        if kind == "nginx":
            server = stack.enter_context(nginx.serve(find_nginx(), root, server="autoindex on;"))
            url, log = server.url(), lambda: server.log
        elif kind == "Apache":
            url = stack.enter_context(file_servers.serve("apache-table", root, scratch)) + "/"
            log = lambda: (scratch / "access.log").read_text().splitlines()  # noqa: E731
        else:
            site = stack.enter_context(closing(Site()))
            file_servers.Bucket(site, root)
            url, log = site.url("/data/"), lambda: site.log
        tools = commands(url, scratch, is_bucket=kind == "bucket")
        for command in tools.values():
            measure(command, fine=(0, 8))
        file_servers.change_three(root)
        for name, command in tools.items():
            before = len(log())
            measure(command, fine=(0, 8))
            if not files_in(root).items() <= files_in(scratch / name).items():
                sys.exit(f"{name} has missed a change on {kind}")
            target = 90 if name == "sitecomb" else None
            yield Figure(f"{kind}: requests of {name}", len(log()) - before, target)


def at_scale(scratch):
    root = file_servers.tree(scratch / "root", 500, 200)
    with nginx.serve(find_nginx(), root, server="autoindex on;") as server:
        command = [*COMMAND, "get", *FAST, server.url(), "-o", scratch / "mirror"]
        measure(command)
        before = len(server.log)
        cost = measure(command)
        yield Figure("100,000 files in 500 folders: requests", len(server.log) - before)
    yield Figure("seconds", cost.seconds, 15)
    yield Figure("CPU seconds", cost.cpu)
    yield Figure("peak MB", cost.peak_mb, 250)


def figures():
    for kind in ("nginx", "Apache", "bucket"):
        with tempfile.TemporaryDirectory() as scratch:
            yield from requests_on(kind, Path(scratch))
    with tempfile.TemporaryDirectory() as scratch:
        yield from at_scale(Path(scratch))


if __name__ == "__main__":
    warm_up()
    judge(figures())
