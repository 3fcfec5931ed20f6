import re
from pathlib import Path

import click
import pytest

from scripts import reference
from sitecomb.cli.commands.root import sitecomb

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FLAGS = {
    flag
    for command in sitecomb.commands.values()
    for parameter in command.get_params(click.Context(command))
    for flag in parameter.opts
    if flag.startswith("--")
}
OTHER_PROGRAMS = {"--cold", "--version", "--max-threads", "--rounds", "--bind", "--directory"}


def flags_in(page):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", page.read_text(encoding="utf-8")))


def test_the_manual_names_every_flag_and_no_other():
    ours = [page for page in PAGES if page.name != "coming-from.md"]

    assert set().union(*map(flags_in, ours)) - OTHER_PROGRAMS == FLAGS


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    if not (anchor and target.exists()):
        return target.exists()
    headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
    return anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_between_pages_lead_somewhere(page):
    links = re.findall(r"\]\(([^):]+)\)", page.read_text(encoding="utf-8"))

    assert [link for link in links if not leads_somewhere(page, link)] == []


@pytest.mark.parametrize("path", reference.FILES, ids=lambda path: path.name)
def test_what_is_generated_from_the_options_is_current(path):
    assert path.read_text(encoding="utf-8") == reference.FILES[path](), "run scripts/reference.py"


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^.*\.venv/bin/pytest.*$", PAGES[0].read_text(encoding="utf-8"), re.M)

    assert command in (ROOT / ".ci" / "run").read_text().splitlines()
