"""`report`: one HTML page that needs nothing else, runs nothing and requests nothing."""

import base64
import hashlib
import sys
from importlib.resources import files
from pathlib import Path

import click

from sitecomb import __version__
from sitecomb.cli import stdout
from sitecomb.cli.inspection import source
from sitecomb.cli.inspection.findings import Findings
from sitecomb.cli.inspection.markup import tag
from sitecomb.cli.inspection.sections import Sections
from sitecomb.config import options
from sitecomb.errors import UsageError
from sitecomb.outputs.result_files import check_writable, replacing
from sitecomb.store import reader
from sitecomb.units import printable


def run_report(state: str, output: Path | None) -> int:
    if output is None and sys.stdout.isatty():
        raise UsageError("say where to write the page, as in --output report.html")
    if output:
        options.checked("--output", options.path, output)
    text = page(source.read(state, Findings.of))
    if output is None or output == Path("-"):
        stdout.write(text)
        return 0
    if reader.is_part_of_a_state(output):
        raise UsageError(f"{output} is part of a crawl's state; choose another --output")
    check_writable(output)
    with replacing(output) as file:
        file.write(text.encode())
    click.echo(f"Wrote {printable(str(output))}", err=True)
    return 0


def page(findings: Findings) -> str:
    sections = Sections(findings)
    style = files(__package__).joinpath("report.css").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"
    lines = [
        "<!doctype html>",
        '<html lang="en">',
        '<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        # The policy does not stop a browser from looking up the hosts of links.
        '<meta http-equiv="x-dns-prefetch-control" content="off">',
        '<meta name="referrer" content="no-referrer">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        tag("title", f"Crawl report: {sections.subject}"),
        f"<style>{style}</style>",
        sections.header(),
        "<main>",
        *sections.body(),
        "</main>",
        tag("footer", f"Made by sitecomb {__version__}."),
        "</html>\n",
    ]
    return "\n".join(lines)
