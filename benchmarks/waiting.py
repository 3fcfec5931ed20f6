"""How little is lost where the crawl must wait: for a slow server, or for many hosts' pace.

    python -m benchmarks.waiting [--only latency|hosts]

It needs openjdk-17-doc, wget2, and an operating system on which all of 127.x.x.x is loopback.
"""

import argparse
import resource
import shutil
import sys
import tempfile
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote

from benchmarks.server import serve
from benchmarks.speed import TOOLS
from benchmarks.timing import MANUAL, Figure, judge, measure, warm_up
from tests.support.command import COMMAND

LATENCY, CONNECTIONS = 0.020, 8
HOSTS, FILES_EACH = 1_000, 28


def manual(path):
    file = MANUAL / unquote(path).lstrip("/")
    return file.read_bytes() if ".." not in file.parts and file.is_file() else None


def latency(scratch):
    if not (MANUAL.exists() and shutil.which("wget2")):
        sys.exit("first: apt-get install openjdk-17-doc wget2")
    figures = []
    for tool, target in (("get", 0.95), ("wget2", None)):
        with serve(manual, delay=LATENCY) as server:
            cost = measure([*TOOLS[tool], scratch / tool, server.url("/index.html")], fine=(0, 8))
        count, least = len(server.asked_at), server.seconds_held / CONNECTIONS
        figures += [
            Figure(f"{tool}, {count:,} slow answers: seconds", cost.seconds),
            Figure("  ms that each was held", 1000 * server.seconds_held / count),
            Figure("  share of what that allows", least / cost.seconds, at_least=target),
        ]
    return figures


def small_site(path):
    if path == "/":
        return "".join(f'<a href="{n}.zip">file</a>' for n in range(FILES_EACH)).encode()
    return b"x" * 1000 if path.endswith(".zip") else None


def many_hosts(scratch):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 4 * HOSTS), most))
    hosts = [f"127.0.{n // 250}.{n % 250 + 1}" for n in range(HOSTS)]
    with serve(small_site, hosts=hosts) as server:
        seeds = [server.url(host=host) for host in hosts]
        cost = measure([*COMMAND, "get", "--rate", "1", "--output", scratch / "hosts", *seeds])
    times, by_host = server.asked_at, defaultdict(list)
    if len(times) != HOSTS * (FILES_EACH + 2):
        sys.exit(f"{len(times):,} requests arrived")
    for host, time in zip(server.hosts, times, strict=True):
        by_host[host].append(time)
    smallest = min(b - a for each in by_host.values() for a, b in pairwise(each))
    share = (len(times) - HOSTS) / (times[-1] - times[0]) / HOSTS
    return [
        Figure(f"{HOSTS:,} hosts at --rate 1: seconds", cost.seconds),
        Figure("  CPU seconds", cost.cpu),
        Figure("  smallest gap at a host, in seconds", smallest),
        Figure("  share of the allowed total", share, at_least=0.95),
    ]


def main():
    parts = {"latency": latency, "hosts": many_hosts}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    warm_up()
    with tempfile.TemporaryDirectory(prefix="waiting") as folder:
        figures = [f for name in ([only] if only else parts) for f in parts[name](Path(folder))]
    judge(figures)


if __name__ == "__main__":
    main()
