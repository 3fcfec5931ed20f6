import pytest

import sitecomb as library


def sent(site, name):
    return {request.headers[name] for request in site.log}


@pytest.fixture
def seeds(site, other_site):
    return [site.page("/").url(), other_site.page("/").url()]


@pytest.mark.parametrize("name", ["Authorization", "Cookie", "X-Unheard-Of"])
def test_what_may_be_a_secret_is_refused_for_two_hosts(site, other_site, seeds, sitecomb, name):
    run = sitecomb.get("--header", f"{name}: a=hunter2", *seeds)

    assert (run.code, site.log, other_site.log) == (2, [], [])
    assert f"[HOST] {name}" in run.err
    assert "hunter2" not in run.err


@pytest.mark.parametrize("host", ["127.0.0.1", "{0.authority}", "{0.origin}/"])
def test_a_header_goes_to_the_host_that_it_names(site, other_site, seeds, sitecomb, host):
    own = [f"[{host.format(site)}] {line}" for line in ("X-Api-Key: 1", "Accept-Language: fr")]

    run = sitecomb.get(*(f"--header={line}" for line in [*own, "Accept-Language: de"]), *seeds)

    assert "Logged in with the header X-Api-Key" in run.err
    assert (sent(site, "X-Api-Key"), sent(other_site, "X-Api-Key")) == ({"1"}, {None})
    assert (sent(site, "Accept-Language"), sent(other_site, "Accept-Language")) == ({"fr"}, {"de"})


@pytest.mark.parametrize("host", ["127.0.0.3", "127.0.0.1:1", "127.0.0.1/path", "ftp://a"])
def test_a_host_that_is_no_seeds_is_refused(site, seeds, sitecomb, host):
    run = sitecomb.get("--header", f"[{host}] X-Key: hunter2", *seeds)

    assert (run.code, site.log) == (2, [])
    assert "hunter2" not in run.err


def test_python_names_the_host_with_a_nested_mapping(site, other_site, seeds):
    list(library.crawl(seeds, rate=0, header={"127.0.0.2": {"X-Key": "1"}, "DNT": "1"}))

    assert (sent(site, "X-Key"), sent(other_site, "X-Key")) == ({None}, {"1"})
    assert sent(site, "DNT") == {"1"}


def test_a_job_file_names_the_host(site, other_site, seeds, sitecomb):
    job = f'seeds = {seeds}\nrate = 0\nheader = ["[127.0.0.2] X-Key: 1"]\n[get]\n'
    (sitecomb.folder / "job.toml").write_text(job)

    assert sitecomb("run", "job.toml").code == 0
    assert (sent(site, "X-Key"), sent(other_site, "X-Key")) == ({None}, {"1"})


def test_a_black_widow_script_must_name_the_host_too(site, other_site, seeds, sitecomb):
    script, start = (
        sitecomb.folder / "s.py",
        f"seed_urls = {chr(10).join(seeds)!r}\ncrawl_delay = 0",
    )

    script.write_text(f"{start}\ncookie_string = 'id=1'")
    refused = sitecomb("as", "blackwidow", "s.py")
    assert (refused.code, site.log) == (1, [])
    assert "request_headers" in refused.err

    script.write_text(f"{start}\nrequest_headers = {{'[127.0.0.1] Cookie': 'id=1'}}")
    assert sitecomb("as", "blackwidow", "s.py").code == 0
    assert (sent(site, "Cookie"), sent(other_site, "Cookie")) == ({"id=1"}, {None})
