"""A command loads only what it needs."""

import subprocess
import sys

SAYS_WHAT_IT_LOADED = """
import atexit, sys
from sitecomb.cli.main import main
atexit.register(lambda: print("\\n", *sys.modules))
main()
"""


def loaded_among(names, folder, *arguments):
    command = [sys.executable, "-c", SAYS_WHAT_IT_LOADED, *arguments]
    modules = subprocess.check_output(command, cwd=folder, text=True).splitlines()[-1].split()
    assert "click" in modules
    return [module for module in modules if module.removeprefix("sitecomb.") in names.split()]


def test_help_loads_no_engine(tmp_path):
    heavy = "pycurl turbohtml rich sqlite3 dropins engine.crawl"

    assert loaded_among(heavy, tmp_path, "get", "--help") == []


def test_get_loads_nothing_of_the_other_commands(tmp_path, site):
    others = """
        api dropins cli.inspection inspect.why engine.jobfile engine.cluster engine.ending.archiving
        engine.ending.conversion outputs.grep outputs.site_map outputs.file_list store.survey
        asyncio cloudpickle psycopg rich tomllib
    """

    assert loaded_among(others, tmp_path, "get", site.page("/").url(), "--rate", "0") == []
