"""Job files: TOML in, a job and its outputs out; and the way back, for --print-job."""

import dataclasses
import os
import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from sitecomb.common.errors import OptionError, UsageError
from sitecomb.common.layout import OWN_FOLDER
from sitecomb.config import options
from sitecomb.config.cluster import DatabaseUrl, read_state
from sitecomb.config.job import Filters, Job
from sitecomb.config.options import Settings, checked, nearest, options_of
from sitecomb.config.seeds import read_seed_list
from sitecomb.config.text_file import read_text
from sitecomb.engine.output.base import LocalInput, Output
from sitecomb.jobs.registry import OUTPUTS, job_for, output_kind, takes_a_site_folder
from sitecomb.outputs.endings import promises_format, with_format
from sitecomb.outputs.grep.output import Grep

_OWN_KEYS = ("seeds", "output")
_PATHS = ("output", "state", "ca_cert", "cookies", "summary", "skip_file")
_DEFAULT_FOLDER = "crawl"
_BACKSLASH = "in double quotes a backslash starts an escape, so use single quotes"


class JobFile(NamedTuple):
    job: Job
    outputs: list[Output]


def load(path: Path, overrides: Mapping[str, object]) -> JobFile:
    """`overrides` are shared options that win over the file's."""
    try:
        values = read_table(path)
        if folders := _build_folders(values, path.parent):
            values, overrides = values | {"seeds": []}, {**overrides, "paths": folders}
        return build(values, path.parent, overrides)
    except OptionError as error:
        raise UsageError(f"{path}: {error}") from None


def dump(job: Job, outputs: Sequence[Output]) -> str:
    """Paths are made absolute, so that it means the same wherever it is saved."""
    import tomli_w

    if job.paths and not takes_a_site_folder(outputs):
        raise UsageError("a job file takes URLs, not local files")
    folder = next((output.home for output in outputs if output.home), Path(_DEFAULT_FOLDER))
    if job.state_folder and job.state_folder.name == OWN_FOLDER:
        folder, job = job.state_folder.parent, dataclasses.replace(job, state=None)
    seeds = [*job.seeds, *map(os.path.abspath, job.paths)]
    top = {"seeds": seeds, "output": os.path.abspath(folder)} | _changed(job)
    withheld = ["the logins in the seeds"] if job.seed_logins else []
    withheld += _take_out_secrets(top)
    note = f"# Left out, as they may hold secrets: {', '.join(withheld)}.\n" if withheld else ""
    for output in outputs:
        table = top[output.name] = _changed(output) | _changed(output.filters)
        if isinstance(output, Grep) and output.keyword:
            table["keyword"] = output.keyword
        if isinstance(output, Grep) or _ending_disagrees(output):
            table["format"] = vars(output).get("format")
        if output.home:
            table["output"] = os.path.abspath(output.home)
        if table.get("output") == os.path.abspath(folder / output.usual_name):
            del table["output"]
        elif output.home and promises_format(output.home):
            table["output"] += os.sep
    text = note + tomli_w.dumps(top)
    if re.search(r"[\ud800-\udfff]", text):
        raise UsageError("a job file is in UTF-8, and a path or a pattern here is not")
    return text


def _ending_disagrees(output: Output) -> bool:
    file = None if output.home else output.result_file
    return bool(file and promises_format(file) and file.suffix != Path(output.usual_name).suffix)


def _take_out_secrets(values: dict[str, Any]) -> list[str]:
    """Returns the names of what was taken."""
    taken = []
    for key, option in options_of(Job).items():
        if option.is_secret and key in values:
            value = values.pop(key)
            if option.public_part:
                values[key] = option.public_part(value)
            if getattr(value, "secrets", values.get(key) != value):
                taken.append(f"the login in {key}" if key in values else key)
    return taken


def build(values: dict[str, Any], base: Path, overrides: Mapping[str, object]) -> JobFile:
    _check_keys("", values, [*_OWN_KEYS, *options_of(Job), *OUTPUTS])
    tables = {name: values.pop(name) for name in OUTPUTS if name in values}
    if not tables:
        names = ", ".join(f"[{name}]" for name in OUTPUTS)
        raise OptionError("results", f"none is turned on; add one of {names}")
    checked("output", options.folder, values.get("output", _DEFAULT_FOLDER))
    if "summary" in values:
        checked("summary", options_of(Job)["summary"].read, values["summary"])
    values = _from(base, "", {"output": _DEFAULT_FOLDER} | values)
    folder = values.pop("output")
    values["may_be_empty"] = "seeds" in values
    values["seeds"] = _seeds(values.get("seeds", ()), base)
    outputs = [_output(name, table, base, folder) for name, table in tables.items()]
    is_read_afresh = overrides.get("paths") and not takes_a_site_folder(outputs)
    state = None if is_read_afresh else folder / OWN_FOLDER
    job = job_for(outputs, **{"state": state, **values, **overrides})
    return JobFile(job, outputs)


def _output(name: str, table: object, base: Path, folder: Path) -> Output:
    kind, prefix = output_kind(name), f"{name}."
    if not isinstance(table, dict):
        raise OptionError(name, f"expected a table, written [{name}]")
    own = ["keyword"] if kind is Grep else []
    _check_keys(prefix, table, [*own, *options_of(kind), *options_of(Filters)])
    if "output" in table and options_of(kind)["output"].metavar == "FILE":
        checked(prefix + "output", options.file, table["output"])
    values = _from(base, prefix, table)
    if "output" in table and not os.path.isdir(values["output"]):
        with _under(prefix):
            values = with_format(kind, table) | values
    filters = {key: values.pop(key) for key in options_of(Filters) if key in values}
    if kind is Grep:
        lists = checked("grep.term_file", options.files, values.get("term_file", ()))
        values["term_file"] = [base / read_path("grep.term_file", each) for each in lists]
        values.setdefault("format", "json")
    with _under(prefix):
        output = kind(**values, filters=Filters(**filters))
    if "output" in values:
        return output
    place: dict[str, Any] = {"output": folder / output.usual_name}
    return kind(**values, **place, filters=output.filters)


def _build_folders(values: Mapping[str, object], base: Path) -> tuple[Path, ...]:
    """Return the seeds if they are local folders, and the one output takes such a site."""
    seeds = values.get("seeds")
    names = seeds if isinstance(seeds, list) else [seeds]
    inputs = [output_kind(name).local_input for name in values.keys() & OUTPUTS]
    if inputs != [LocalInput.SITE] or not all(isinstance(n, str) and n for n in names):
        return ()
    folders = tuple(base / str(name) for name in names)
    return folders if all(map(os.path.isdir, folders)) else ()


def _seeds(value: object, base: Path) -> object:
    if not isinstance(value, str) or "://" in value or re.search(r":[^/\\]*@", value):
        return value
    return read_seed_list(base / read_path("seeds", value))


@contextmanager
def _under(prefix: str) -> Iterator[None]:
    """Name an option that is at fault with its table."""
    try:
        yield
    except OptionError as error:
        raise OptionError(prefix + error.key, error.problem) from None


def _from(base: Path, prefix: str, values: dict[str, Any]) -> dict[str, Any]:
    """Paths are relative to the job file. A result's `-` is standard output."""
    found = dict(values)
    for key in _PATHS:
        if key in values and not (prefix and values[key] == "-"):
            place = checked(key, read_state, values[key]) if key == "state" else values[key]
            is_url = isinstance(place, DatabaseUrl)
            found[key] = place if is_url else base / read_path(prefix + key, place)
    return found


def _check_keys(prefix: str, values: Mapping[str, object], known: list[str]) -> None:
    for key in values:
        if key not in known:
            is_shared = prefix and key in (*_OWN_KEYS, *options_of(Job))
            advice = "; move it above the first table" if is_shared else nearest(key, known)
            raise OptionError(prefix + key, f"unknown key{advice}")


def _changed(settings: Settings) -> dict[str, Any]:
    values = {key: getattr(settings, key) for key in options_of(settings)}
    return {
        key: os.path.abspath(value) if isinstance(value, os.PathLike) else value
        for key, value in values.items()
        if value != getattr(type(settings), key) and value != Path("-")
    }


def read_table(path: Path) -> dict[str, Any]:
    """Keys are spelled plainly: `Max-Pages` is `max_pages`."""
    text = read_text(path)
    try:
        return _spelled_plainly(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: {error}{_likely_cause(text, str(error))}") from None
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from None
    except RecursionError:
        raise UsageError(f"{path}: it is nested too deeply") from None


def read_path(key: str, value: object) -> Path:
    """A file can spell paths that a command line cannot."""
    path = options.checked(key, options.path, value)
    if re.search(r"[\0-\x1f]", str(path)):
        # As in "out\new.gz".
        raise OptionError(key, f"{str(path)!r} is no file name; {_BACKSLASH}")
    try:
        os.fsencode(path)
    except UnicodeEncodeError:
        raise OptionError(key, f"{path} needs a UTF-8 locale") from None
    return path


def _likely_cause(text: str, message: str) -> str:
    """The line is not echoed: it may hold a password."""
    place = re.search(r"line (\d+), column (\d+)", message)
    if not place:
        return ""
    line = text.split("\n")[int(place[1]) - 1]
    character = line[int(place[2]) - 1 :][:1]
    if re.match("Unescaped|Invalid hex|Escaped char", message):
        return f"; {_BACKSLASH}"
    if line.startswith("```"):
        return "; remove the lines of backticks"
    if not (character.isascii() or character.isalpha()):
        name = unicodedata.name(character, ascii(character)).lower()
        return f"; retype the {name} there"
    word = re.match(r"(?i)(?:(yes|on|true)|no|off|false)\s*(?:[#,}]|$)", line[int(place[2]) - 1 :])
    if word and message.startswith("Invalid value"):
        return f"; write {'true' if word[1] else 'false'} for a switch, or put text in quotes"
    return "; text needs quotes around it" if message.startswith("Invalid value") else ""


def _spelled_plainly(table: dict[str, Any]) -> dict[str, Any]:
    plain: dict[str, Any] = {}
    for key, value in table.items():
        name = key.lower().replace("-", "_")
        if name in plain:
            raise ValueError(f"{name}: it is given twice")
        plain[name] = _spelled_plainly(value) if isinstance(value, dict) else value
    return plain
