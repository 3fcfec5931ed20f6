import pytest


@pytest.mark.parametrize("state_kind", ["sqlite", "postgresql"])
def test_a_path_is_found_on_the_site_of_any_seed(new_site, sitecomb):
    sites = [new_site(f"127.0.0.{n}").page("/") for n in range(1, 8)]
    sites[-1].page("/", "/a b.txt").file("/a%20b.txt")
    sitecomb.get(*(site.url() for site in sites))

    run = sitecomb("why", sitecomb.state or "downloads", "/a b.txt")

    assert (run.code, run.lines[0]) == (0, sites[-1].url("/a%20b.txt"))
