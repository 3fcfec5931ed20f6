"""A quiet run from cron mails a dead link once."""


def test_quiet_prints_only_failures_that_are_new_or_that_matter(site, sitecomb):
    site.page("/", "/dead", "/later", "/broken").page("/later").status("/broken", 500)

    def printed(*options):
        err = sitecomb.get(site.url(), "--retries", 0, *options).err
        return {path for path in ("/dead", "/later", "/broken") if site.url(path) in err}

    assert printed("-q") == {"/dead", "/broken"}
    site.status("/later", 404)
    assert printed("-q") == {"/later", "/broken"}
    assert printed("-q") == {"/broken"}
    assert printed() == {"/dead", "/later", "/broken"}


def test_a_dead_seed_is_printed_every_time(site, sitecomb):
    site.page("/", "/dead")
    sitecomb.get(site.url(), "-q")

    for _ in range(2):
        run = sitecomb.get(site.url(), site.url("/dead"), "-q")
        assert (run.code, site.url("/dead") in run.err) == (3, True)
