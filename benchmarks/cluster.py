"""How a shared crawl scales with its workers, and what each URL costs the database.

    python -m benchmarks.cluster [--command archive] [--workers 1 4]

It needs PostgreSQL, and an operating system on which all of 127.0.0.x is loopback.
"""

import argparse
import asyncio
import os
import resource
import select
import selectors
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path

import psutil
import psycopg

from tests.support import nginx, postgres
from tests.support.cluster import ask
from tests.support.command import Command

HOSTS = [f"127.0.0.{n + 1}" for n in range(200)]
LATENCY = 0.05
CONCURRENCY = 16
WORDS = "The harbour master's log notes the tide, the wind and the vessels that came in. " * 8


class Punctual(selectors.DefaultSelector):
    """epoll rounds a wait up to whole milliseconds, which would lengthen every answer."""

    def select(self, timeout=None):
        select.select([self], [], [], timeout)
        return super().select(0)


class Web:
    """Each host is a tree of pages. A page links to its two children, a menu and another host."""

    def __init__(self, pages):
        self.port, self.pages, self.times = nginx.free_port(), pages, []
        self._loop = asyncio.SelectorEventLoop(Punctual())
        listening = self._loop.create_server(lambda: Answering(self), HOSTS, self.port)
        self._loop.run_until_complete(listening)
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def url(self, host, number=0):
        return f"http://{host}:{self.port}/section/page-{number}.html"

    def answer(self, host, path):
        if path == "/robots.txt":
            return b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n"
        self.times.append(time.perf_counter())
        number = int(path.partition("-")[2].partition(".")[0])
        near = [n for n in (*range(8), 2 * number + 1, 2 * number + 2) if n < self.pages]
        far = self.url(HOSTS[(HOSTS.index(host) + number + 1) % len(HOSTS)], number // 2)
        links = "".join(f'<li><a href="page-{n}.html">Page {n}</a>' for n in near)
        text = f"<p>{WORDS}" * 8
        body = f'<title>{host} {number}</title>{links}<a href="{far}">Elsewhere</a>{text}'
        head = f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: {len(body)}"
        return f"{head}\r\n\r\n{body}".encode()


class Answering(asyncio.Protocol):
    def __init__(self, web):
        self._web = web

    def connection_made(self, transport):
        self._transport, self._host = transport, transport.get_extra_info("sockname")[0]

    def data_received(self, data):
        loop = asyncio.get_running_loop()
        due = loop.time() + LATENCY
        answer = self._web.answer(self._host, data.split(b" ", 2)[1].decode())
        loop.call_at(due, self._transport.write, answer)


def database_cpu(server):
    """Of the server and all its processes, those that have ended too."""
    main = psutil.Process(server.pid)
    return sum(sum(each.cpu_times()[:4]) for each in (main, *main.children()))


def workers_cpu():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def watch_the_lock(server, workers):
    """Seconds for which the commit lock is held until the workers end, by sampling."""
    held, started = [], time.perf_counter()
    with psycopg.connect(server.url, autocommit=True) as db:
        while any(worker.poll() is None for worker in workers):
            query = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND granted"
            held.append(db.execute(query).fetchone()[0])
            time.sleep(0.047)
    return (time.perf_counter() - started) * sum(held) / len(held)


def run(web, server, command, count):
    """Returns pages a second, by the server's clock from the first page to the last."""
    web.times.clear()
    state, pages = server.new_crawl(), web.pages * len(HOSTS)
    arguments = [command, *map(web.url, HOSTS), "--rate", 0, "--concurrency", CONCURRENCY]
    arguments += ["--proxy", "none", "--quiet"]
    with tempfile.TemporaryDirectory() as folder, closing(Command(Path(folder), state)) as sitecomb:
        # It must not pay for writing out what came before.
        os.sync()
        before = database_cpu(server), workers_cpu()
        workers = [sitecomb.start(*arguments, stdout=subprocess.DEVNULL) for _ in range(count)]
        locked = watch_the_lock(server, workers)
        ended_at = time.perf_counter()
        if any(worker.returncode for worker in workers) or len(web.times) != pages:
            errors = "".join(worker.stderr.read() for worker in workers)
            sys.exit(f"{len(web.times)} requests for {pages} pages:\n{errors}")
        costs = database_cpu(server) - before[0], locked, workers_cpu() - before[1]
    ((size,),) = ask(
        state,
        "SELECT sum(pg_total_relation_size(oid)) FROM pg_class "
        "WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace",
    )
    rate = pages / (web.times[-1] + LATENCY - web.times[0])
    each = "".join(f"{cost / pages * 1000:>9.2f} ms" for cost in costs)
    allowed, finishing = count * CONCURRENCY / LATENCY, ended_at - web.times[-1]
    print(f"{count:>7}{rate:>9.1f}{allowed:>9.0f}{each}{size / pages:>10,.0f} B{finishing:>9.1f} s")
    return rate


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--command", default="archive", choices=["archive", "get", "map"])
    parser.add_argument("--workers", default=[1, 4], type=int, nargs="+")
    parser.add_argument("--pages", default=100, type=int, help="on each host")
    given = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    web = Web(given.pages)
    print(f"{given.pages * len(HOSTS):,} pages; the database, lock, workers and state are for each")
    print("workers  pages/s  allowed    database        lock     workers       state  finishing")
    with closing(postgres.Server()) as server:
        rates = [run(web, server, given.command, count) for count in given.workers]
    print(f"The last is {rates[-1] / rates[0]:.2f} times the first (target for 4 against 1: 3.4)")


if __name__ == "__main__":
    main()
