import tomllib

import pytest


@pytest.fixture
def job_of(sitecomb):
    """The job that a tool's arguments are translated into."""

    def printed(*arguments):
        run = sitecomb("as", *arguments, "--print-job")
        assert (run.code, run.err) == (0, "")
        return tomllib.loads(run.out)

    return printed


@pytest.fixture
def run_printed(sitecomb):
    """Print the job, and run that instead."""

    def run(*arguments):
        printed = sitecomb("as", *arguments, "--print-job").out
        (sitecomb.folder / "printed.toml").write_text(printed, encoding="utf-8")
        return sitecomb("run", "printed.toml")

    return run
