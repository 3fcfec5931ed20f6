from collections import Counter


def test_thousands_of_seeds_on_as_many_hosts_are_crawled_side_by_side(
    sitecomb, new_nginx, tmp_path
):
    (tmp_path / "index.html").write_text('<a href="a.html"></a>')
    (tmp_path / "a.html").write_text("<p>a")
    config = "log_format hosts '$host'; access_log hosts.log hosts;"
    server = new_nginx(tmp_path, http=config)
    # libcurl takes every name under .localhost to be loopback, and asks no DNS.
    seeds = [f"http://h{n}.localhost:{server.port}/" for n in range(2000)]

    # One host after another, this pace would take over an hour.
    run = sitecomb("list", "--urls", "-", "--rate", "1", input="\n".join(seeds).encode())

    assert run.code == 0, run.err
    assert sorted(run.lines) == sorted([*seeds, *(seed + "a.html" for seed in seeds)])
    assert set(Counter((server.home / "hosts.log").read_text().split()).values()) == {3}
