import pytest

from tests.support.transfers import noise, state
from tests.support.waiting import wait_until


@pytest.mark.parametrize(
    "second", [(), ("--state", "elsewhere"), ("--state", "downloads/.sitecomb", "-o", "other")]
)
def test_a_second_run_is_refused_until_the_first_is_gone(site, sitecomb, second):
    site.file("/a.txt", delay=60)
    first = sitecomb.start("get", "--rate", 0, site.url("/a.txt"))
    wait_until(lambda: site.requested)

    run = sitecomb.get(site.url("/a.txt"), *second)

    assert run.code == 4
    assert "another sitecomb is running" in run.err
    assert (first.poll(), site.requested) == (None, ["/a.txt"])
    first.kill()
    first.wait()
    assert sitecomb.get(site.file("/a.txt").url("/a.txt"), *second).code == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [("user_version = 999", "upgrade sitecomb"), ("application_id = 7", "not a sitecomb state")],
)
def test_a_newer_or_foreign_state_is_left_as_it_is(site, sitecomb, change, message):
    sitecomb.get(site.page("/").url())
    with state(sitecomb) as db:
        db.execute(f"PRAGMA {change}")
    file = sitecomb.downloads / ".sitecomb/state.db"
    before, requests = file.read_bytes(), len(site.log)

    run = sitecomb.get(site.url())

    assert run.code == 4
    assert message in run.err
    assert (file.read_bytes(), len(site.log)) == (before, requests)


@pytest.mark.parametrize("sound", [0, 4096, 20_480])
def test_a_damaged_state_says_how_to_go_on(site, sitecomb, sound):
    sitecomb.get(site.page("/").url())
    before = sitecomb.saved(), sitecomb.manifest()
    file = sitecomb.downloads / ".sitecomb/state.db"
    file.write_bytes(file.read_bytes()[:sound] + noise(file.stat().st_size - sound))

    run = sitecomb.get(site.url())

    assert run.code == 4
    assert "downloads/.sitecomb is damaged" in run.err
    assert "move it away" in run.err
    file.parent.rename(sitecomb.folder / "damaged")
    assert sitecomb.get(site.url()).code == 0
    assert (sitecomb.saved(), sitecomb.manifest()) == before
