"""Printing the error that ends a command."""

import io
import re

import click

from sitecomb.units import printable


def complain(error: Exception | str) -> None:
    if isinstance(error, click.ClickException):
        error.show(shown := io.StringIO())
        text = shown.getvalue()
    else:
        text = f"sitecomb: error: {printable(str(error))}\n"
    # It may quote a misplaced argument, such as a URL with its login.
    text = re.sub(r"(?i)([?&]password=)[^\s&]+", r"\1***", text)
    text = re.sub(r"(\w\w:/+[^\s/:@]*:)(?!\d+/)\S+@", r"\1***@", text)
    click.echo(text, nl=False, err=True)
