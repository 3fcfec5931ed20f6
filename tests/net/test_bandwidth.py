import time

import pytest

from tests.support.command import files_in
from tests.support.traffic import folder_of_files
from tests.support.transfers import noise
from tests.support.waiting import wait_until


@pytest.fixture(params=["HTTP/1.1", "HTTP/2"])
def new_server(request, new_nginx, new_http2):
    if request.param == "HTTP/2":
        return new_http2
    return lambda root: new_nginx(root, server="autoindex on;")


@pytest.mark.parametrize(("count", "size"), [(1, 1_500_000), (6, 250_000), (150, 10_000)])
def test_transfers_share_the_limit_and_arrive_whole(
    new_server, sitecomb, ca_file, tmp_path, count, size
):
    root = folder_of_files(tmp_path / "root", count)
    for file in root.iterdir():
        file.write_bytes(noise(size, file.name))
    server, began = new_server(root), time.monotonic()

    run = sitecomb.get("--bandwidth", "1MB", "--ca-cert", ca_file, server.url())

    assert run.code == 0, run.err
    assert time.monotonic() - began > 1.35
    assert sitecomb.saved(server.folder) == files_in(root)


def test_waiting_for_bandwidth_is_not_a_timeout(new_server, sitecomb, ca_file, tmp_path):
    root = folder_of_files(tmp_path / "root", 16, 4_000)
    server = new_server(root)
    options = ("--bandwidth", "30kB", "--timeout", "1s", "--retries", 0, "--connections", 16)

    run = sitecomb.get(*options, "--ca-cert", ca_file, server.url())

    assert run.code == 0, run.err
    assert sitecomb.saved(server.folder) == files_in(root)


def test_http2_does_not_race_ahead_into_memory(new_http2, sitecomb, ca_file, tmp_path):
    server = new_http2(folder_of_files(tmp_path / "root", 3, 5_000_000))

    sitecomb.start("get", "--rate", 0, "--bandwidth", "200kB", "--ca-cert", ca_file, server.url())
    wait_until(lambda: len(server.log) >= 2)
    time.sleep(1.5)

    # nginx logs a request once it has sent the last byte.
    assert [line.path for line in server.log] == ["/robots.txt", "/"]
