import os
import re
import sys

import pytest

from sitecomb.common.errors import UsageError
from sitecomb.jobs import jobfile

SEEDS = 'seeds = ["http://localhost/"]\n'


def load(folder, text):
    (folder / "job.toml").write_bytes(text.encode())
    return jobfile.load(folder / "job.toml", {}).job


@pytest.mark.parametrize("end", ["\r", "\r\n"])
def test_any_line_end_will_do(tmp_path, end):
    assert load(tmp_path, f"{SEEDS}rate = 7\n[list]\n".replace("\n", end)).rate == 7


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("rate =\xa07", "line 2, column 7); retype the no-break space there"),
        ("user = “me:hush”", "retype the left double quotation mark there"),
        ("user = me:hush", "text needs quotes around it"),
        ("sitemaps = yes", "write true for a switch"),
        ("sitemaps = False  # for now", "write false for a switch"),
        ("user = nobody:hush", "text needs quotes around it"),
        ("```toml", "remove the lines of backticks"),
        (r'output = "C:\Users"', "a backslash starts an escape, so use single quotes"),
        (r'output = "C:\data"', "a backslash starts an escape, so use single quotes"),
        (r'output = "C:\new"', r"output: 'C:\new' is no file name"),
        (r'state = "a\u0000"', "is no file name"),
    ],
)
def test_a_slip_is_named_and_its_line_is_not_echoed(tmp_path, line, cause):
    with pytest.raises(UsageError, match=re.escape(cause)) as caught:
        load(tmp_path, f"{SEEDS}{line}\n[list]\n")

    assert "hush" not in str(caught.value)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere file names are always Unicode")
def test_a_name_that_the_locale_cannot_spell_is_refused(sitecomb):
    (sitecomb.folder / "job.toml").write_bytes(f'{SEEDS}output = "résultat"\n[list]'.encode())
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}

    run = sitecomb("run", "job.toml", "--print-job", env=os.environ | locale)

    assert run.code == 2
    assert "needs a UTF-8 locale" in run.err
