import stat
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs modes, links and devices")


def test_a_file_is_written_through_its_link_and_stays_private(sitecomb, site, tmp_path):
    (real := tmp_path / "real.txt").touch(mode=0o600)
    (sitecomb.folder / "urls.txt").symlink_to(real)

    sitecomb.list(site.page("/").url(), "--output", "urls.txt")

    assert (real.read_text(), stat.S_IMODE(real.stat().st_mode)) == (site.url() + "\n", 0o600)
    assert (sitecomb.folder / "urls.txt").is_symlink()


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_standard_output_can_be_named(sitecomb, site, name):
    assert sitecomb.list(site.page("/").url(), "--output", name).lines == [site.url()]


def test_a_closed_pipe_is_not_laid_to_another_result(sitecomb, site):
    site.listing("/", *(f"{n}.zip" for n in range(5000)))
    text = f'seeds = "{site.url()}"\nrate = 0\n[list]\noutput = "-"\n[map]'
    (sitecomb.folder / "jobs").mkdir()
    (sitecomb.folder / "jobs/job.toml").write_text(text)
    process = sitecomb.start("run", "jobs/job.toml")

    assert process.stdout.readline().endswith(".zip\n")
    process.stdout.close()

    assert (process.stderr.read(), process.wait()) == ("", 141)


def test_a_reader_that_leaves_early_does_not_keep_a_crawl_from_refreshing(sitecomb, site):
    firsts = []
    for version in "ab":
        site.listing("/", *(f"{version}{n:04}.zip" for n in range(5000)))
        process = sitecomb.start("list", site.url(), "--rate", 0, "--format", "csv", "--state", "s")
        firsts.append([process.stdout.readline() for _ in range(2)][1].partition(",")[0])
        process.stdout.close()
        assert process.wait() == 141

    assert firsts == [site.url("/a0000.zip"), site.url("/b0000.zip")]
