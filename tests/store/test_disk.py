"""When the disk refuses: a clear message, exit 4, and the same command finishes afterwards."""

import pytest

from tests.support.disks import bound_by_permissions, file_size_limit, get_under, small_disk
from tests.support.transfers import assert_manifest_is_true, noise

FILES = {f"f{n}.bin": noise(20_000, n) for n in range(60)} | {"large.bin": noise(3_000_000)}


@pytest.fixture
def url(site):
    for name, body in FILES.items():
        site.file(f"/{name}", body)
    return site.listing("/", *FILES).url()


def assert_stopped_cleanly(run, sitecomb, site):
    assert run.code == 4, run.err
    assert "sitecomb: error: cannot write to downloads" in run.err
    assert sitecomb.saved(site.folder).items() <= FILES.items()


def assert_finishes(sitecomb, site):
    run = sitecomb.get(site.url())
    assert run.code == 0, run.err
    assert sitecomb.saved(site.folder) == FILES
    assert_manifest_is_true(sitecomb)


def test_a_disk_that_fills_up_again_and_again_loses_nothing(site, sitecomb, url):
    with small_disk(sitecomb.downloads, "4k") as resize:
        for size in ("4k", "40k", "150k", "400k", "1m", "1m", "3m"):
            resize(size)
            run = sitecomb.get(url)
            assert_stopped_cleanly(run, sitecomb, site)
            assert "No space left" in run.err or "disk is full" in run.err
        resize("30m")

        assert_finishes(sitecomb, site)


@pytest.mark.parametrize("limit", [1000, 120_000, 2_500_000])
def test_a_limit_on_file_size_loses_nothing(site, sitecomb, url, limit):
    assert_stopped_cleanly(get_under(file_size_limit(limit), sitecomb, url), sitecomb, site)

    assert_finishes(sitecomb, site)
    if limit > 1_000_000:
        assert site.requests_for("/large.bin")[-1].headers["Range"] == f"bytes={limit}-"


@pytest.mark.parametrize("locked", ["the output", "its state", "a subfolder"])
def test_an_unwritable_folder_loses_nothing(site, sitecomb, url, locked):
    below = {"the output": "", "its state": ".sitecomb", "a subfolder": site.folder}[locked]
    folder = sitecomb.downloads / below
    folder.mkdir(parents=True)
    folder.chmod(0o555)

    for _ in range(2):
        run = get_under(bound_by_permissions(), sitecomb, url)
        assert_stopped_cleanly(run, sitecomb, site)
        assert "Permission denied" in run.err

    folder.chmod(0o755)
    assert_finishes(sitecomb, site)


def test_a_read_only_state_is_not_blamed_on_something_else(site, sitecomb, url):
    sitecomb.get(url, "--max-pages", 5)
    (sitecomb.downloads / ".sitecomb/state.db").chmod(0o444)

    assert_stopped_cleanly(get_under(bound_by_permissions(), sitecomb, url), sitecomb, site)


def test_a_file_in_place_of_the_output_is_left_alone(site, sitecomb, url):
    sitecomb.downloads.write_text("mine")

    run = sitecomb.get(url)

    assert run.code == 4
    assert "a file is in a folder's place" in run.err
    assert (sitecomb.downloads.read_text(), site.log) == ("mine", [])
