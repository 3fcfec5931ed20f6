"""How close the crawl comes to what servers allow, judged by the servers' own clocks.

    python -m benchmarks.politeness

It needs nginx, and an operating system on which all of 127.0.0.x is loopback.
"""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.timing import environment, find_nginx
from tests.support import limiters, nginx
from tests.support.command import Command
from tests.support.site import Site
from tests.support.traffic import folder_of_files, gaps, with_files

HOSTS = 20
SECONDS_PACED = 10
FILES = 300


def get(scratch, *arguments, files):
    with closing(Command(Path(tempfile.mkdtemp(dir=scratch)))) as command:
        run = command("get", *arguments, timeout=600, env=environment())
        if run.code or len(command.saved()) != files:
            sys.exit(f"{len(command.saved())} of {files} files arrived:\n{run.err}")


def paced_hosts(scratch, rate):
    """Each host's address has a server block, and so an access log, of its own."""
    count = rate * SECONDS_PACED
    root = folder_of_files(scratch / f"paced{rate}", count)
    hosts, port = [f"127.0.0.{n + 1}" for n in range(HOSTS)], nginx.free_port()
    blocks = "".join(
        f'server {{ listen {host}:{port}; root "{root}"; autoindex on; '
        f"access_log {scratch}/{rate}/{host}/access.log brief; }}"
        for host in hosts
    )
    for host in hosts:
        (scratch / str(rate) / host).mkdir(parents=True)
    with nginx.serve(find_nginx(), root, http=blocks):
        seeds = [f"http://{host}:{port}/" for host in hosts]
        get(scratch, "--rate", rate, *seeds, files=HOSTS * count)
    logs = [nginx.Nginx(port, scratch / str(rate) / host, "http").log for host in hosts]
    times = [line.time for log in logs for line in log]
    share = (len(times) - HOSTS) / (max(times) - min(times)) / (HOSTS * rate)
    smallest = min(min(gaps(log)) for log in logs)
    print(f"{rate:>5}/s {share:>14.1%} {smallest * 1000:>11.0f} ms {1000 / rate:>7.0f} ms")


def show_limit(name, log, limit):
    refused = sum(entry.status in (429, 503) for entry in log)
    used = (len(log) - refused) / sum(gaps(log)) / limit
    print(f"{name:<44} {refused / len(log):>7.1%} {used:>11.0%}")


def nginx_limit(scratch, root, rule):
    zone = "limit_req_zone $server_port zone=pace:1m rate=10r/s;"
    rules = f"autoindex on; limit_req zone=pace {rule};"
    with nginx.serve(find_nginx(), root, http=zone, server=rules) as server:
        get(scratch, "--rate", 0, server.url(), files=FILES)
        show_limit(f"nginx limit_req 10r/s {rule}", server.log, 10)


def scripted_limit(scratch, limiter):
    with closing(Site()) as site:
        with_files(site, FILES).gate = limiters.gate(limiter)
        get(scratch, "--rate", 0, site.url(), files=FILES)
        show_limit(repr(limiter), site.log, limiter.rate)


def main():
    with tempfile.TemporaryDirectory(prefix="politeness") as folder:
        scratch = Path(folder)
        print(f"{HOSTS} paced hosts (target: 95% of their allowed total; nginx logs whole ms)")
        print(f"{'--rate':>7} {'share reached':>14} {'smallest gap':>14} {'allowed':>10}")
        for rate in (2, 10):
            paced_hosts(scratch, rate)

        print(f"\n{FILES} files from --rate 0 (target: under 10% refused)")
        print(f"{'unstated limit':<44} {'refused':>7} {'limit used':>11}")
        root = folder_of_files(scratch / "limited", FILES)
        for rule in ("", "burst=20 nodelay"):
            nginx_limit(scratch, root, rule)
        scripted_limit(scratch, limiters.FixedWindow(20, 1))
        scripted_limit(scratch, limiters.SlidingWindow(50, 5))


if __name__ == "__main__":
    main()
