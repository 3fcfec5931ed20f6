import re

import click
import pytest

from sitecomb.cli import wget_flags
from sitecomb.cli.commands.root import sitecomb as root


@pytest.mark.parametrize(
    ("arguments", "named", "hints"),
    [
        ("get --exclude=x", "--exclude", ["--skip RE"]),
        ("get -np", "-np", ["stays below"]),
        ("get -qrnpl2 -Apdf", "-r", ["follows links", "stays below", "--depth N", "--type LIST"]),
        ("list -e robots=off", "-e", ["--ignore-robots"]),
        ("grep -l -w word --limit-rate 1m", "--limit-rate", ["--bandwidth"]),
        ("get --dept 2 -k", "--dept", ["--convert-links"]),
        ("-m", "-m", ["sitecomb get URL"]),
    ],
)
def test_each_flag_of_wget_gets_its_equivalent(site, sitecomb, arguments, named, hints):
    run = sitecomb(*arguments.split(), site.url())

    error, _, advice = run.err.partition("In place of wget's flags:\n")
    assert (run.code, site.log) == (2, [])
    assert f"No such option '{named}'" in error
    assert all(hint in line for hint, line in zip(hints, advice.splitlines(), strict=True))


def test_any_other_unknown_flag_gets_no_such_advice(site, sitecomb):
    run = sitecomb.get(site.url(), "--dept", 2)

    assert (run.code, "--depth" in run.err, "wget" in run.err) == (2, True, False)


def test_the_advice_names_only_flags_that_exist():
    params = (p for c in root.commands.values() for p in c.get_params(click.Context(c)))
    ours = {flag for param in params for flag in param.opts}

    assert set(re.findall(r"--[a-z-]+", " ".join(wget_flags._ADVICE.values()))) <= ours
