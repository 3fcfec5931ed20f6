import asyncio
import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from sitecomb import Job, Output
from tests.support import cluster, jobs, postgres
from tests.support.cluster import ask, ended
from tests.support.command import files_in, patched
from tests.support.nginx import free_port
from tests.support.traffic import gaps, unanswered
from tests.support.waiting import wait_until

SECRET = "p@ss/w:rd?#"


@pytest.mark.parametrize(
    "spelling",
    [
        f"postgresql://me:{SECRET}@127.0.0.1:{{}}/crawls",
        "POSTGRES://me:p%40ss%2Fw%3Ard@127.0.0.1:{}/crawls?crawl=News",
        f"postgresql://me@127.0.0.1:{{}}/crawls?password={SECRET}&sslmode=disable",
        f"postgresql://me@127.0.0.1:{{}}/crawls-2?Password={SECRET}&application_name=a@b",
    ],
)
def test_a_database_that_cannot_be_reached_is_named_without_its_password(sitecomb, site, spelling):
    state = spelling.format(port := free_port())

    crawl = sitecomb.get(site.url(), "--state", state)
    status = sitecomb("status", state)
    printed = sitecomb.get(site.url(), "--state", state, "--print-job")

    assert (crawl.code, status.code, site.log) == (4, 2, [])
    for run in (crawl, status):
        assert f"cannot reach the database at postgresql://me@127.0.0.1:{port}/crawls" in run.err
        assert "Connection refused" in run.err
    assert f'state = "postgresql://me@127.0.0.1:{port}/crawls' in printed.out
    everything = crawl.err + status.err + printed.out
    assert [part for part in ("p@ss", "p%40ss", "w:rd", "w%3Ard") if part in everything] == []
    assert list(sitecomb.folder.iterdir()) == []


@pytest.mark.parametrize(
    ("change", "code", "message"),
    [
        ((postgres.PASSWORD, "mistyped"), 4, "password authentication failed"),
        (("/postgres?", "/nowhere?"), 4, 'database "nowhere" does not exist'),
        (("?crawl=", "?colour=red&crawl="), 2, "colour"),
        (("?crawl=", "?crawl=a;b"), 2, "--state: a crawl's name is up to 40 letters"),
        (("postgresql:", "mysql:"), 2, "--state: expected a folder, or a URL that starts with"),
    ],
)
def test_a_wrong_url_gets_its_cause(sitecomb, site, database, change, code, message):
    run = sitecomb.get(site.url(), "--state", database.replace(*change))

    assert (run.code, site.log) == (code, [])
    assert message in run.err
    assert postgres.PASSWORD not in run.err
    assert "mistyped" not in run.err


@pytest.mark.parametrize(
    "state",
    [
        "me:hunter2@127.0.0.1/crawls",
        "postgres//me:hunter2@127.0.0.1/crawls",
        "jdbc:postgresql://127.0.0.1/crawls?password=hunter2",
        "host=127.0.0.1 password=hunter2",
    ],
)
def test_a_mistyped_url_is_not_taken_for_a_folder(sitecomb, site, state):
    run = sitecomb.get(site.url(), "--state", state)

    assert (run.code, "starts with postgresql://" in run.err) == (2, True)
    assert "hunter2" not in run.err
    assert list(sitecomb.folder.iterdir()) == []


def test_a_role_that_may_not_create_schemas_is_told_what_to_ask_for(sitecomb, site, database):
    site.page("/")
    state = database.replace("archivist", "guest")
    with cluster.connect(database) as db:
        db.execute(f"CREATE ROLE guest LOGIN PASSWORD '{postgres.PASSWORD}'")

        refused = sitecomb.list(site.url(), "--state", state)
        db.execute(refused.err.partition("have this run: ")[2])
        allowed = sitecomb.list(site.url(), "--state", state)
        db.execute("ALTER ROLE guest SET default_transaction_read_only = on")
        read_only = sitecomb.list(site.url(), "--state", state)

    assert (refused.code, "may not create schemas" in refused.err) == (4, True)
    assert (allowed.code, allowed.lines) == (0, [site.url()])
    assert (read_only.code, "session is read-only" in read_only.err) == (4, True)
    assert sitecomb("status", state).code == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--workers", 2], "--workers: it needs a Ray cluster"),
        (["--ray", "auto"], "--ray: its workers need a shared state"),
        (["--ray", "local"], "--ray: expected HOST:PORT"),
        (["--ray", "127.0.0.1:70000"], "--ray: expected HOST:PORT"),
    ],
)
def test_ray_options_that_do_not_fit_are_refused(sitecomb, site, options, message):
    run = sitecomb.get(site.url(), *options)

    assert (run.code, message in run.err) == (2, True), run.err


def test_without_the_extra_the_error_says_what_to_install(site, sitecomb):
    program = patched("import sys; sys.modules['psycopg'] = None")

    run = sitecomb.list(site.url(), "--state", "postgresql://127.0.0.1:1/crawls", program=program)

    assert (run.code, "install sitecomb[cluster]" in run.err) == (2, True), run.err


def test_crawls_share_a_database_without_being_named(sitecomb, site, other_site, postgres_server):
    site.page("/", "/a").page("/a")
    other_site.page("/", "/missing")
    state = postgres_server.url

    first, second = (sitecomb.start("list", s.url(), "--state", state) for s in (site, other_site))
    found = [ended(first)[0].split(), ended(second)[0].split()]
    choice = sitecomb("status", state)
    names = choice.err.rpartition("one of: ")[2].strip().split(", ")
    (name,) = (name for name in names if name.startswith("127_0_0_2_"))

    assert found == [[site.url(), site.url("/a")], [other_site.url()]]
    assert (choice.code, "holds several crawls" in choice.err) == (2, True)
    assert "1 not found" in sitecomb("status", f"{state}?crawl={name}").out


@pytest.fixture
def held_open(sitecomb, site, database):
    """A worker whose crawl goes on until the test ends."""
    site.page("/", "/slow").route("/slow", lambda handler: handler.stall())
    sitecomb.start("get", site.url(), "--rate", 0, "--timeout", "10m", "--state", database)
    wait_until(lambda: "/slow" in site.requested)


@pytest.mark.usefixtures("held_open")
def test_what_does_not_fit_a_running_crawl_is_refused(sitecomb, site, database, postgres_server):
    # It would wait for a whole lease, in case the worker that is there has just been killed.
    impatient = patched("from sitecomb.store.postgres import lease; lease.SECONDS = 0")

    def start(*more, **details):
        return sitecomb.start("get", site.url(), *more, **details)

    others = {
        "running a different job": start("--state", database, "--depth", 1, program=impatient),
        "does not see the output folder": start(
            "--state", database, "--output", "elsewhere", program=impatient
        ),
        "another sitecomb is running on": start("--state", postgres_server.new_crawl()),
        "another sitecomb is running": start(),
    }

    for message, process in others.items():
        _, err = process.communicate(timeout=60)
        assert (process.returncode, message in err) == (4, True), err
    assert site.requested == ["/", "/slow"]


@pytest.mark.usefixtures("held_open")
def test_status_names_the_workers_of_a_running_crawl(sitecomb, database):
    wait_until(lambda: ask(database, "SELECT 1 FROM workers WHERE busy = 1"))

    status = json.loads(sitecomb("status", database, "--format", "json").out)

    assert status["condition"] == "running"
    assert [(w["id"], w["stage"], w["busy_hosts"]) for w in status["workers"]] == [
        (1, "crawling", 1)
    ]
    assert "crawling" in sitecomb("status", database).out


def test_status_why_and_report_say_what_they_say_of_sqlite(sitecomb, site, database):
    site.page("/", "/a%20b", "/gone", "/moved", "http://127.0.0.9/").redirect("/moved", "/a%20b")
    site.html("/a%20b", "<title>NUL \0 and é</title>a needle, a needle")
    job = f"seeds = ['{site.url()}']\nrate = 0\n[list]\n[get]\n[archive]\n[grep]\nkeyword='needle'"
    (sitecomb.folder / "job.toml").write_text(job)
    said = []
    for state in ("state", database):
        assert sitecomb("run", "job.toml", "--state", state).code == 0
        status = json.loads(sitecomb("status", state, "--format", "json").out)
        whys = [sitecomb("why", state, url).out for url in ("/a b", "/gone", "/mov", "/moved")]
        report = sitecomb("report", state).out
        whys = [[line for line in why.splitlines() if ".warc" not in line] for why in whys]
        said.append([status[key] for key in ("condition", "urls", "reasons", "requests")] + whys)
        assert all(part in report for part in ("<mark>needle</mark>", site.url("/gone")))
        (sitecomb.folder / "crawl").rename(sitecomb.folder / f"crawl{len(said)}")

    assert said[0] == said[1]
    stored = b"".join(files_in(sitecomb.folder / "crawl2").values()) + report.encode()
    assert postgres.PASSWORD.encode() not in stored


def test_a_url_too_long_for_an_index_is_crawled_and_refreshed(sitecomb, site, database):
    path = "/" + "/".join(random.Random(n).randbytes(100).hex() for n in range(18)) + "?q=1"
    path += random.Random(0).randbytes(2_000).hex()
    site.page("/", path).page(path)

    runs = [sitecomb.get(site.url(), "--state", database) for _ in range(2)]

    assert [run.code for run in runs] == [0, 0]
    assert [request.status for request in site.requests_for(path)] == [200, 304]


def test_a_host_that_changes_hands_keeps_its_crawl_delay(sitecomb, new_site, database):
    mirror, *sites = (new_site(f"127.0.0.{n}") for n in (20, 21, 22))
    mirror.robots("User-agent: *\nCrawl-delay: 0.5")
    for site in sites:
        names = [f"{site.folder}-{n}.zip" for n in range(6)]
        site.page("/", *names)
        for name in names:
            mirror.file(f"/{name}")
            site.redirect(f"/{name}", mirror.url(f"/{name}"))
    command = ["get", *(site.url() for site in sites), "--rate", 0, "--state", database]

    with unanswered(*sites):
        workers = [sitecomb.start(*command, "-v") for _ in range(2)]
        cluster.wait_for_rows(database, "SELECT 1 FROM workers WHERE busy = 1", 2)
    logs = [ended(worker)[1] for worker in workers]

    assert all(mirror.origin in log for log in logs)
    assert len(mirror.requested) == 12
    assert min(gaps(mirror.log)) > 0.4


def test_the_last_page_of_a_budget_may_come_from_a_mirror(sitecomb, site, other_site, database):
    site.page("/", "/a.zip").redirect("/a.zip", other_site.url("/a.zip"))
    other_site.file("/a.zip", b"mirrored")

    sitecomb.get(site.url(), "--max-pages", 2, "--state", database)

    assert sitecomb.content(site.url("/a.zip")) == b"mirrored"


def test_what_needs_no_request_is_listed_after_the_budget_is_spent(sitecomb, site, database):
    site.listing("/", "a.zip", "b.zip", "more/")

    run = sitecomb.list(site.url(), "--max-pages", 1, "--state", database)

    assert run.lines == [site.url("/a.zip"), site.url("/b.zip")]


def test_a_second_worker_refreshes_nothing_and_a_later_run_does(sitecomb, web, database):
    job = web.job(sitecomb, rate=30)
    with unanswered(*web.sites):
        workers = [sitecomb.start("run", job, "--state", database) for _ in range(2)]
        cluster.wait_until_crawling(database, 2)
    for worker in workers:
        ended(worker)
    before = jobs.results(sitecomb)
    for site in web.sites:
        assert 304 not in [request.status for request in site.log]
        site.log.clear()

    again = sitecomb("run", job, "--state", database, "--rate", 0)

    assert "refreshing a finished crawl" in again.err
    assert {r.status for site in web.sites for r in site.log if r.path[1] == "p"} == {304}
    after = jobs.results(sitecomb)
    assert [after[key] == before[key] for key in ("list", "files", "map")] == [True] * 3


def test_workers_in_python_write_one_output(site, database, tmp_path):
    site.page("/", "/a").page("/a")
    output = Output(tmp_path / "pages.jsonl", lambda page: {"url": page.url})
    job = Job(site.url(), outputs=[output], rate=0, state=database)

    with ThreadPoolExecutor() as workers:
        with unanswered(site):
            runs = [workers.submit(job.run) for _ in range(2)]
            cluster.wait_until_crawling(database, 2)
        for run in runs:
            run.result()

    lines = (tmp_path / "pages.jsonl").read_text().splitlines()
    assert [json.loads(line)["url"] for line in lines] == [site.url(), site.url("/a")]


@pytest.mark.parametrize("before", [["run"], ["status", "downloads"], ["get", "--urls"], []])
@pytest.mark.parametrize("url", [f"me:{SECRET}@127.0.0.1:1/db", f"127.0.0.1:1?password={SECRET}"])
def test_a_url_in_the_wrong_place_is_quoted_without_its_password(sitecomb, before, url):
    run = sitecomb(*before, f"postgresql://{url}")

    assert (run.code, "127.0.0.1:1" in run.err) == (2, True)
    assert [part for part in ("p@ss", "w:rd") if part in run.err] == []


@pytest.mark.usefixtures("held_open")
def test_python_can_stop_a_job_that_waits_to_be_let_in(sitecomb, site, database, caplog):
    job = Job(site.url(), get={}, output=sitecomb.folder, state=database, depth=1)

    async def cancel_it():
        task = asyncio.create_task(job.run_async())
        query = "SELECT 1 FROM workers WHERE stage = 'waiting'"
        await asyncio.to_thread(wait_until, lambda: ask(database, query))
        task.cancel()
        await asyncio.wait([task])

    asyncio.run(cancel_it())

    assert "interrupted while waiting for the other workers" in caplog.text
