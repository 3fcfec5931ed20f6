import os

DIE_AT_THE_RENAME = """
import os
from sitecomb.store import disk
replace = disk.replace
disk.replace = lambda old, new: os._exit(9) if str(new).endswith("urls.txt") else replace(old, new)
"""


def test_a_kill_before_the_result_file_is_named_costs_no_request(site, sitecomb, tmp_path):
    site.page("/", "/a").page("/a")
    (tmp_path / "sitecustomize.py").write_text(DIE_AT_THE_RENAME)
    command = (site.url(), "--state", "state", "--output", "urls.txt")
    assert sitecomb.list(*command, env=os.environ | {"PYTHONPATH": str(tmp_path)}).code == 9

    run = sitecomb.list(*command)

    assert (run.code, site.requested) == (0, ["/", "/a"])
    assert (sitecomb.folder / "urls.txt").read_text().split() == [site.url(), site.url("/a")]
    assert "refreshing" in sitecomb.list(*command).err
