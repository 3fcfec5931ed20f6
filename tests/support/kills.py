"""Killing a crawl that is certain not to have finished, however fast it is.

One that was killed just after its last commit would be refreshed by the next run, not resumed.
"""

import itertools
import threading
import time

from tests.support import cluster
from tests.support.waiting import wait_until


def kill_at_request(sitecomb, arguments, sites, count, linger=0.0, ends=()):
    """Leave the run's nth request unanswered, and kill it that many seconds later.

    False if it finished the crawl with fewer requests, and with code 0 or one of `ends`.
    """
    numbers, held, is_over = itertools.count(1), [], threading.Event()
    gates = {site: site.gate for site in sites}

    def gate(handler):
        site = handler.server.site
        if next(numbers) == count:
            held.append((site, handler.path))
        if (site, handler.path) in held:
            is_over.wait()
            return handler.hang_up()
        return gates[site] and gates[site](handler)

    for site in sites:
        site.gate = gate
    try:
        process = sitecomb.start(*arguments)
        wait_until(lambda: held or process.poll() is not None)
        time.sleep(linger)
        process.kill()
        errors = process.communicate()[1]
    finally:
        is_over.set()
        for site in sites:
            site.gate = gates[site]
    if sitecomb.state:
        cluster.shorten_leases(sitecomb.state)
    assert "Traceback" not in errors, errors
    assert process.returncode <= 0 or process.returncode in ends, errors
    return process.returncode < 0


def kill_at_random(sitecomb, arguments, sites, chance, *, times, within):
    """Yields after each kill, which comes within that many requests of the run's start."""
    for _ in range(times):
        count, linger = chance.randint(1, within), chance.choice([0, 0.1]) * chance.random()
        if not kill_at_request(sitecomb, arguments, sites, count, linger):
            return
        yield
