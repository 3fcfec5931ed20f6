"""Write the option reference and the API's keyword types from the definitions of the options.

python scripts/reference.py
"""

import dataclasses
import os
import types
import typing
from pathlib import Path

import click

from sitecomb.cli.commands.root import sitecomb
from sitecomb.cli.completion import choices_in
from sitecomb.cli.flags import flag_name, shown_default
from sitecomb.config import options
from sitecomb.config.cluster import DatabaseUrl
from sitecomb.config.job import Filters, Job
from sitecomb.config.options import options_of
from sitecomb.jobs import registry
from sitecomb.outputs.mirror import retention

ROOT = Path(__file__).parents[1]
OUTPUTS = [registry.output_kind(name) for name in registry.OUTPUTS]

_PAGE = """\
# Options

These are the options of the commands that crawl; for the others, see `sitecomb COMMAND --help`.
The key is an option's name in a [job file](jobs.md) and in [Python](api.md), and takes a list
where the flag can be repeated. [Values](running.md#values) says how to write times and sizes.

`python scripts/reference.py` writes this page from the definitions of the options.

## Every crawl
"""
_NOT_FIELDS = """
### Seeds and results

| Flag | Key | Default | Meaning |
|---|---|---|---|
| `URL...` | `seeds` | | Where to start. A job file may name a file of URLs instead. |
| | `output` | `crawl` | A job's folder, for its results and its state. |
| `KEYWORD` | `keyword` | | What `grep` looks for. It goes in the `[grep]` table. |
"""
_KEYWORDS = '''\
"""The keyword arguments of the public API, for type checkers.

`python scripts/reference.py` writes this file from the definitions of the options.
"""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from os import PathLike
from typing import Literal, TypedDict
'''


def reference() -> str:
    page = _PAGE + _NOT_FIELDS
    for group in dict.fromkeys(option.group for option in options_of(Job).values()):
        keys = [key for key, option in options_of(Job).items() if option.group == group]
        page += f"\n### {group}\n\n{_table(Job, keys)}"
    page += "\n### On the command line only\n\n| Flag | Meaning |\n|---|---|\n"
    defined = {*options_of(Job), *options_of(registry.output_kind("list"))}
    for flag in sitecomb.commands["list"].get_params(click.Context(sitecomb)):
        if hasattr(flag, "group") and flag.name not in defined:
            page += _row(_code(", ".join(flag.opts), flag.metavar), flag.help)
    page += "\n## Each result\n\nIn a job file these go in the result's own table.\n"
    for output in OUTPUTS:
        page += f"\n### [{output.name}]({output.name}.md)\n\n{_table(output, options_of(output))}"
    return page


def _table(settings, keys):
    table = "| Flag | Key | Default | Meaning |\n|---|---|---|---|\n"
    for key in keys:
        option = options_of(settings)[key]
        names = ", ".join(filter(None, [option.short, flag_name(key)]))
        meaning, _, stated = option.help.partition(" [default: ")
        default = shown_default(settings, key, option)
        if isinstance(value := getattr(settings, key), bool):
            default = "on" if value else "off"
        else:
            default = _code(default.replace("\n", r"\n")) if default else stated.removesuffix("]")
        flag = _code(names, option.metavar) if option.has_flag else ""
        table += _row(flag, _code(key), default, meaning)
    return table


def _code(*words):
    return f"`{' '.join(filter(None, words))}`"


def _literal(cell):
    """Markdown would hide `<host>` as a tag."""
    return cell if cell.startswith("`") else cell.replace("<", "&lt;")


def _row(*cells):
    return (
        "|"
        + "|".join(f" {c} ".replace("|", "\\|") if c else " " for c in map(_literal, cells))
        + "|\n"
    )


def keywords() -> str:
    shared = {key: hint for key, hint in _hints(Job).items() if key not in options_of(Filters)}
    classes = [
        _class("FilterOptions(TypedDict, total=False)", _hints(Filters)),
        _class("Options(FilterOptions, total=False)", shared),
    ]
    for output in OUTPUTS:
        name = output.name.title()
        needed = {"keyword": "str"} if output.name == "grep" else {}
        # The call names it itself, as the type of its result depends on it.
        hints = _hints(output)
        needed |= {"chunks": hints.pop("chunks")} if "chunks" in hints else {}
        classes += [
            _class(f"_{name}(TypedDict, total=False)", hints),
            _class(f"{name}Call(Options, _{name}, total=False)", {}),
            _class(f"{name}Table(FilterOptions, _{name}, total=False)", needed),
        ]
    tables = {output.name: f"{output.name.title()}Table" for output in OUTPUTS}
    classes += [_class("JobOptions(Options, total=False)", {"output": _ACCEPTED[Path]} | tables)]
    return "\n\n".join([_KEYWORDS, *classes])


def _class(heading, hints):
    body = "".join(f"    {key}: {hint}\n" for key, hint in hints.items())
    return f"class {heading}:\n" + (body or "    pass\n")


# What a reader accepts is wider than what it returns.
_ACCEPTED = {Path: "str | PathLike[str]", tuple: "str | Iterable[str]"}
_ACCEPTED |= {kind: kind.__name__ for kind in (str, int, float, bool)}


def _hints(settings):
    fields = {field.name: field for field in dataclasses.fields(settings)}
    return {key: _hint(fields[key], option) for key, option in options_of(settings).items()}


def _hint(field, option):
    is_union = isinstance(field.type, types.UnionType)
    kinds = typing.get_args(field.type) if is_union else [field.type]
    kinds = [typing.get_origin(kind) or kind for kind in kinds if kind is not types.NoneType]
    kinds = [Path if issubclass(k, os.PathLike) else k for k in kinds if k is not DatabaseUrl]
    words = [word for kind in kinds for word in _ACCEPTED[kind].split(" | ")]
    if choices := choices_in(option.metavar):
        words = ["Literal[" + ", ".join(f'"{word}"' for word in choices) + "]"]
    elif option.read in (options.duration, retention.period):
        words = ["float", "str", "timedelta"]
    elif option.read in (options.size, retention.size):
        words.append("str")
    elif option.read is options.files:
        words = ["str", "PathLike[str]", "list[str | PathLike[str]]"]
    elif field.name == "field":
        words.append("Mapping[str, str]")
    elif field.name == "header":
        words.append("Mapping[str, str | Mapping[str, str]]")
    return " | ".join(dict.fromkeys(words + ["None"] * (field.default is None)))


FILES = {
    ROOT / "docs" / "options.md": reference,
    ROOT / "src" / "sitecomb" / "api" / "keywords.py": keywords,
}

if __name__ == "__main__":
    for path, write in FILES.items():
        path.write_text(write(), encoding="utf-8", newline="\n")
