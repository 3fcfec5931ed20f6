"""No error prints a password that was given to the wrong option."""

import sys

import pytest

import sitecomb as library
from sitecomb.cli.commands.root import dispatch
from sitecomb.common.errors import without_typed_logins
from sitecomb.config.job import Job
from sitecomb.config.options import options_of
from sitecomb.jobs.registry import OUTPUTS, output_kind

LOGINS = [
    *("ann:Hunter2x", "ann@a.test:Hunter2x", "ann:p@Hunter2x", "ann:Hunter2x@p", "ann:12/Hunter2x"),
    *("ann:(a, Hunter2x", "ann:it's\\\"Hunter2x[", "CORP\\ann:Hunter2x", "7:Hunter2x"),
]


@pytest.fixture
def printed(monkeypatch, capsys, tmp_path):
    """Run a command that makes no request, in this process, and return its error."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["sitecomb", *arguments])
        dispatch()
        return capsys.readouterr().err

    return run


@pytest.mark.parametrize("login", LOGINS)
def test_no_option_quotes_it(printed, login):
    owners = {"get": Job} | {f"{name} ": output_kind(name) for name in OUTPUTS}
    lines = [
        [command.strip(), "a.test", "--print-job", f"--{key.replace('_', '-')}", login]
        for command, settings in owners.items()
        for key in options_of(settings)
    ]
    lines += [[login], ["as", login], ["why", login, login], ["run", login], ["serve", login]]
    words = login, f"--user{login}", f"--user {login}", f"-u{login}", f"--depth={login}"
    lines += [["get", "--print-job", "a.test", word] for word in words]
    lines += [["get", "--print-job", "--urls", login]]

    errors = {" ".join(line): printed(*line) for line in lines}

    assert sum(map(bool, errors.values())) > len(errors) / 2
    assert {line: error for line, error in errors.items() if "hunter2" in error.lower()} == {}


def test_the_command_says_where_it_belongs(site, sitecomb):
    run = sitecomb.get(site.url(), "--login", "ann:Hunter2x", "--summary", "summary.json")

    assert (run.code, "Hunter2x" in run.err, "goes with --user" in run.err) == (2, False, True)


@pytest.mark.parametrize("key", ["login", "cookies", "depth", "seeds"])
@pytest.mark.parametrize("login", ["ann:Hunter2x", "ann:p@Hunter2x", "https://ann:Hunter2x"])
def test_nor_does_an_error_in_python_or_a_job_file(key, login):
    with pytest.raises(library.UsageError) as caught:
        Job(**{"seeds": "a.test", key: login})

    assert "Hunter2x" not in str(caught.value)


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        *(("ann:123456", "ann:***"), ("sessionid=abc", "sessionid=***")),
        ("Authorization: Bearer abc", "Authorization:***"),
        *(("a.test:8080/x", None), ("ftp://a.test/", None), ("C:\\work", None)),
        *(("2024-02-30T10:00", None), ("price=.price", None)),
    ],
)
def test_only_what_could_be_a_login_is_masked(typed, shown):
    assert without_typed_logins(f"not {typed}.", [typed]) == f"not {shown or typed}."
