import json
import signal

import pytest

from sitecomb.config.cluster import read_state
from tests.support import cluster, jobs, postgres, rays
from tests.support.cluster import ask, ended
from tests.support.nginx import free_port
from tests.support.traffic import unanswered

RATE = 4


@pytest.fixture(scope="module")
def ray():
    with rays.head(cpus=3) as found, pytest.MonkeyPatch.context() as patch:
        for name, value in rays.ENVIRONMENT.items():
            patch.setenv(name, value)
        yield found


def start(sitecomb, web, database, ray):
    job = web.job(sitecomb, RATE)
    return sitecomb.start("run", job, "--state", database, "--ray", ray[0], "--workers", 3)


def spread_out(sitecomb, web, database, ray):
    with unanswered(*web.sites):
        command = start(sitecomb, web, database, ray)
        cluster.wait_until_crawling(database, 4)
    cluster.wait_until_spread(database, 3)
    return command


def test_ray_replaces_a_worker_that_is_killed(sitecomb, web, alone, database, ray):
    command = spread_out(sitecomb, web, database, ray)

    children = ray[1].children(recursive=True)
    next(child for child in children if "ray::work" in " ".join(child.cmdline())).kill()
    # Each worker's session is named after its number.
    is_dead = (
        "NOT EXISTS (SELECT FROM pg_stat_activity "
        f"WHERE application_name = 'sitecomb {read_state(database).crawl} ' || worker)"
    )
    cluster.wait_for_rows(database, f"SELECT 1 FROM leases WHERE {is_dead}")
    cluster.shorten_leases(database, is_dead, seconds=1)
    _, err = ended(command)

    assert jobs.results(sitecomb) == alone
    web.assert_pace(RATE)
    # The command itself, three workers and the replacement.
    assert ask(database, "SELECT last_value FROM workers_id_seq") == [(5,)]
    assert ask(database, "SELECT count(*) FROM workers") == [(0,)]
    assert "taking over from worker" in err
    assert "written by the last worker" not in err


def test_an_interruption_reaches_the_workers(sitecomb, web, alone, database, ray):
    command = spread_out(sitecomb, web, database, ray)

    command.send_signal(signal.SIGTERM)
    _, err = command.communicate(timeout=60)
    status = json.loads(sitecomb("status", database, "--format", "json").out)
    ended(start(sitecomb, web, database, ray))

    assert (command.returncode, status["urls"]["queued"] > 0) == (143, True), err
    assert "Interrupted with" in err
    assert jobs.results(sitecomb) == alone
    web.assert_pace(RATE)


def test_the_command_prints_the_results_and_the_budget_is_for_all(sitecomb, web, database, ray):
    seeds = [site.url("/p0") for site in web.sites]
    options = ["--scope", "host", "--rate", 0, "--state", database, "--ray", ray[0]]

    run = sitecomb("map", *seeds, *options, "--skip", "zip", "--format=jsonl", "--max-pages=50")

    assert sum(len(site.requested) for site in web.sites) == len(run.rows) == 50
    assert "Stopped at --max-pages" in run.err


def test_a_workers_error_ends_the_crawl(sitecomb, site, database, ray):
    site.page("/", "/gone")

    run = sitecomb.get(site.url(), "--state", database, "--ray", ray[0], "--halt-on-error")

    assert run.code == 4
    assert f"--halt-on-error: {site.url('/gone')} failed" in run.err


def test_a_cluster_that_is_not_there_is_named(sitecomb, site, database):
    address = f"127.0.0.1:{free_port()}"

    run = sitecomb.get(site.url(), "--state", database, "--ray", address)

    assert (run.code, site.log) == (4, [])
    assert f"cannot reach Ray at {address}: Connection refused" in run.err
    assert postgres.PASSWORD not in run.err
