"""Shell completion. Click writes the scripts and answers their questions."""

from collections.abc import Callable

import click
from click.shell_completion import CompletionItem, get_completion_class

Completer = Callable[[click.Context, click.Parameter, str], list[CompletionItem]]

_EXAMPLES = """\b
Add one line to your shell's start-up file:
  ~/.bashrc                    eval "$(sitecomb completion bash)"
  ~/.zshrc, after compinit     eval "$(sitecomb completion zsh)"
  ~/.config/fish/config.fish   sitecomb completion fish | source
"""
_PATHS = {"FILE": "file", "DIR": "dir", "DIR|URL": "dir"}


def choices_in(metavar: str | None) -> list[str]:
    """Words in capitals stand for a value, and are none themselves."""
    return metavar.split("|") if metavar and "|" in metavar and metavar.islower() else []


def completer(metavar: str | None) -> Completer:
    """The placeholder that --help shows for a value also says how to complete it."""

    def complete(_ctx: click.Context, _param: click.Parameter, typed: str) -> list[CompletionItem]:
        if metavar in _PATHS:
            return [CompletionItem(typed, type=_PATHS[metavar])]
        return [CompletionItem(word) for word in choices_in(metavar) if word.startswith(typed)]

    return complete


@click.command("completion", epilog=_EXAMPLES)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion_command(ctx: click.Context, shell: str) -> int:
    """Print the script that gives a shell Tab completion."""
    kind = get_completion_class(shell)
    assert kind
    script = kind(ctx.find_root().command, {}, "sitecomb", "_SITECOMB_COMPLETE").source()
    # As bytes, since a shell on Windows would choke on CRLF.
    click.echo(script.encode())
    return 0
