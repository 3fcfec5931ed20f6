import random
import shutil
import time

import pytest

from tests.support.transfers import assert_manifest_is_true, noise, staging
from tests.support.waiting import wait_until

DATE = {"Last-Modified": "Sun, 06 Nov 1994 08:49:37 GMT"}


def build(site, version):
    """Folders of pages and files, each with an index.html equal to the folder's own page."""
    for n in range(16):
        files = [f"f{k}.bin" for k in range(8)]
        links = "".join(f'<a href="{a}">x</a>' for a in [*files, "index.html", f"/d{n + 1}/"])
        for path in (f"/d{n}/", f"/d{n}/index.html"):
            site.html(path, f"<p>Version {version}</p>{links}", headers=DATE, delay=0.02)
        for k, name in enumerate(files):
            body = noise(1_200_000 if k == n else 3000, seed=f"{n} {k} {k % 2 and version}")
            site.file(f"/d{n}/{name}", body, headers=DATE, delay=0.01)


def kill_again_and_again(sitecomb, site, command, chance, allowed):
    for _ in range(5):
        enough = len(site.log) + chance.randint(1, 30)
        process = sitecomb.start("get", "--rate", 0, *command)
        wait_until(lambda: len(site.log) >= enough or process.poll() is not None)  # noqa: B023
        time.sleep(chance.uniform(0, 0.3))
        process.kill()
        process.wait()
        assert [path for path, body in sitecomb.saved().items() if body not in allowed] == []


@pytest.mark.parametrize("seed", [1, 2])
def test_killed_runs_end_with_the_files_of_an_unbroken_one(site, sitecomb, seed):
    chance, command = random.Random(seed), [site.url("/d0/"), "--scope", "host"]
    expected = []
    for version in (1, 2):
        build(site, version)
        assert sitecomb.get(*command).code == 0
        expected.append((sitecomb.saved(), sitecomb.manifest()))
        shutil.rmtree(sitecomb.downloads)

    allowed = set()
    for version, (files, manifest) in enumerate(expected, 1):
        build(site, version)
        allowed |= set(files.values())
        kill_again_and_again(sitecomb, site, command, chance, allowed)

        run = sitecomb.get(*command)

        assert run.code == 0, run.err
        assert len(files) == 16 * 9
        assert sitecomb.manifest() == manifest
        assert_manifest_is_true(sitecomb)
        assert {(sitecomb.downloads / path).stat().st_mtime for path in files} == {784111777}
        assert list(staging(sitecomb).glob("*.part")) == []
