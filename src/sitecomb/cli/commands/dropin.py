"""`sitecomb as TOOL`. The tools are imported only once this command is chosen."""

import click


class _Tools(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        from sitecomb.cli.dropins.flags import TOOLS

        return list(TOOLS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        from sitecomb.cli.dropins.flags import TOOLS, ToolCommand

        tool = TOOLS.get(cmd_name.lower())
        if tool is None and not ctx.resilient_parsing and not cmd_name.startswith("-"):
            ctx.fail(f"No such tool {cmd_name!r}; choose from {', '.join(TOOLS)}.")
        return ToolCommand(tool) if tool else None


@click.group("as", cls=_Tools, subcommand_metavar="TOOL [ARGS]...")
def as_command() -> None:
    """Accept another crawler's command line.

    Each tool keeps its flags, files and exit codes, and gains robots.txt, back-off and safe file
    names. Add --print-job to see the same crawl as a job file.
    """
