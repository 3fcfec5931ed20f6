import random
import shutil

from tests.support.kills import kill_at_random
from tests.support.transfers import assert_manifest_is_true, noise, staging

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


def test_killed_runs_end_with_the_files_of_an_unbroken_one(site, sitecomb):
    chance, command = random.Random(1), ["get", site.url("/d0/"), "--scope", "host", "--rate", 0]
    expected = []
    for version in (1, 2):
        build(site, version)
        assert sitecomb(*command).code == 0
        expected.append((sitecomb.saved(), sitecomb.manifest()))
        shutil.rmtree(sitecomb.downloads)

    allowed = set()
    for version, (files, manifest) in enumerate(expected, 1):
        build(site, version)
        allowed |= set(files.values())
        for _ in kill_at_random(sitecomb, command, [site], chance, times=5, within=30):
            assert [path for path, body in sitecomb.saved().items() if body not in allowed] == []

        run = sitecomb(*command)

        assert run.code == 0, run.err
        assert len(files) == 16 * 9
        assert sitecomb.manifest() == manifest
        assert_manifest_is_true(sitecomb)
        assert {(sitecomb.downloads / path).stat().st_mtime for path in files} == {784111777}
        assert list(staging(sitecomb).glob("*.part")) == []
