"""What checksum files add to an unchanged night, and what `verify` costs.

python -m benchmarks.checksums [--files N]
"""

import argparse
import hashlib
import tempfile
from pathlib import Path

from benchmarks.timing import FAST, Figure, find_nginx, judge, measure, warm_up
from tests.support import nginx
from tests.support.command import COMMAND

MOST_MB = 250
FILES_IN_EACH = 500


def publish(root, count):
    """Fill a tree, and return the lines of one MD5SUMS for all of it."""
    lines = []
    for number in range(count):
        name, body = f"{number // FILES_IN_EACH}/{number}.bin", b"\0%9d" % number * 100
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(body)
        lines.append(f"{hashlib.md5(body).hexdigest()}  ./{name}\n")
    return lines


def figures(scratch, count):
    lines = publish(root := scratch / "site", count)
    with nginx.serve(find_nginx(), root, server="autoindex on;") as server:
        get = [*COMMAND, "get", server.url(), *FAST, "--output", scratch / "mirror"]
        measure(get)
        yield Figure("unchanged night, no checksums: CPU s", measure(get).cpu)
        (root / "MD5SUMS").write_text("".join(lines))
        yield Figure("first night with MD5SUMS: CPU s", (first := measure(get)).cpu)
        yield Figure("unchanged night with MD5SUMS: CPU s", (later := measure(get)).cpu)
        yield Figure("largest process: MB", max(first.peak_mb, later.peak_mb), at_most=MOST_MB)
    yield Figure("verify: CPU s", measure([*COMMAND, "verify", scratch / "mirror"]).cpu)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=100_000)
    count = parser.parse_args().files
    warm_up()
    with tempfile.TemporaryDirectory() as scratch:
        judge(figures(Path(scratch), count))


if __name__ == "__main__":
    main()
