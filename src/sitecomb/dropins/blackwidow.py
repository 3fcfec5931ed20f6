"""Black Widow, which is `get` with hashed names and a file of facts for each download."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from sitecomb.common.errors import UsageError
from sitecomb.config import options
from sitecomb.config.job import Job
from sitecomb.config.options import Settings, option, options_of, whole
from sitecomb.config.seeds import parse_seed_list
from sitecomb.dropins.base import Tool, Translation, naming_options, truth
from sitecomb.dropins.script import read_literals
from sitecomb.outputs.mirror.output import Files

# A job that may go to any host needs a depth, or it is given 1.
_ANY_DEPTH = 1_000_000_000
_INFO = """\
id={id}
url={linked_url}
real-url={url}
content-type={content_type}
extension={ext}
md5={url_md5}
depth={depth}
download-time={time:%Y-%m-%d %H:%M:%S}
download-duration={seconds}
"""
_SETTING_OF = {
    "scope": "in_site_crawl",
    "depth": "max_depth",
    "concurrency": "num_fechers",
    "follow": "enabled_urls",
    "skip": "disabled_urls",
    "type": "enabled_exts",
    "reject_type": "disabled_exts",
    "priority": "priority_order",
    "header": "request_headers",
    "user_agent": "request_headers",
    "rate": "crawl_delay",
}

_setting = partial(option, group="Settings of the script")
_flag = truth("1 true", "0 false")


def _lines(value: object) -> tuple[str, ...]:
    lines = (line.strip() for text in options.texts(value or "") for line in text.splitlines())
    return tuple(line for line in lines if line and not line.startswith("#"))


def _words(value: object) -> tuple[str, ...]:
    return tuple(word for line in _lines(value) for word in line.split())


def _seeds(value: object) -> tuple[str, ...]:
    return tuple(parse_seed_list("\n".join(options.texts(value)), "the string"))


def _headers(value: object) -> tuple[tuple[str, str], ...]:
    if not isinstance(value, Mapping | None):
        raise ValueError("expected a dict of names and values")
    return tuple((str(name).strip(), str(text)) for name, text in (value or {}).items())


def _cookies(value: object) -> str:
    pairs = "; ".join(_lines(value))
    if "\0" in pairs:
        raise ValueError("it holds a null character")
    return pairs


@dataclass(frozen=True, kw_only=True)
class Script(Settings):
    seed_urls: tuple[str, ...] = _setting((), _seeds, "One a line. Required.")
    in_site_crawl: bool = _setting(True, _flag, "Stay on the seeds' hosts.")
    num_fechers: int = _setting(10, whole(1, 1000), "Requests in flight.")
    max_depth: int = _setting(5, whole(-1), "Links from a seed; -1 is no limit.")
    reset_depth_on_outsite_link: bool = _setting(
        True, _flag, "Restart the depth count once, on leaving the seeds' hosts."
    )
    enabled_urls: tuple[str, ...] = _setting((), _lines, "Follow only these patterns, one a line.")
    disabled_urls: tuple[str, ...] = _setting((), _lines, "Never follow these.")
    enabled_exts: tuple[str, ...] = _setting((), _words, "Save only these file types.")
    disabled_exts: tuple[str, ...] = _setting((), _words, "If that is empty, save all but these.")
    priority_order: tuple[str, ...] = _setting((), _words, "File types to fetch first.")
    archive_by_ext: bool = _setting(False, _flag, "Give each extension a folder.")
    gather_infotxt: bool = _setting(False, _flag, "Keep the .info.txt files in archive/infotxt.")
    crawl_delay: float = _setting(1.0, options.number, "Seconds between requests to a host.")
    request_headers: tuple[tuple[str, str], ...] = _setting(
        (), _headers, "A dict, sent to the seeds' own sites."
    )
    cookie_string: str = _setting("", _cookies, "Sent to the seeds' own sites.")


@dataclass(frozen=True, kw_only=True)
class BlackWidow(Tool):
    """Download what a Black Widow script asks for, into ./archive.

    The script is never run: only the literals that it assigns to the names below are read. Exits
    with 0 after a crawl, or with 1 for a setting that cannot be read.
    """

    name = "blackwidow"
    argument = ("file", "SCRIPT.py")
    keys = Script
    examples = """
        sitecomb as blackwidow papers.py
        sitecomb as blackwidow papers.py --print-job > papers.toml
    """
    own_names = _SETTING_OF

    file: str

    def translate(self) -> Translation:
        literals = read_literals(Path(self.file), options_of(Script))
        if "seed_urls" not in literals:
            raise UsageError(f"{self.file} does not set seed_urls")
        places = {name: f"{self.file}, line {line}: {name}" for name, (_, line) in literals.items()}
        places |= {key: places[name] for key, name in _SETTING_OF.items() if name in places}
        values: dict[str, Any] = {name: value for name, (value, _) in literals.items()}
        with naming_options(places):
            script = Script(**values)
            job = Job(
                seeds=script.seed_urls,
                follow=script.enabled_urls,
                skip=script.disabled_urls,
                type=script.enabled_exts,
                reject_type=() if script.enabled_exts else script.disabled_exts,
                priority=script.priority_order,
                concurrency=script.num_fechers,
                **_reach(script),
                **_request(script),
                **self.politeness(script.crawl_delay),
            )
        try:
            _ = job.logins
        except UsageError as error:
            advice = 'write it in request_headers as {"[HOST] NAME": "VALUE"}'
            raise UsageError(f"{self.file}: {str(error).partition(';')[0]}; {advice}") from None
        return Translation(job, [_files(script)])


def _reach(script: Script) -> dict[str, Any]:
    is_limited = script.max_depth >= 0
    if script.in_site_crawl:
        return {"scope": "host", "depth": script.max_depth if is_limited else None}
    return {
        "scope": "any",
        "depth": script.max_depth if is_limited else _ANY_DEPTH,
        "reset_depth_offsite": script.reset_depth_on_outsite_link and is_limited,
    }


def _request(script: Script) -> dict[str, Any]:
    lines, agent = [], Job.user_agent
    for name, value in script.request_headers:
        if name.lower() == "user-agent":
            agent = value
        elif name.lower() != "accept-encoding":  # it must name what sitecomb can unpack
            lines.append(f"{name}: {value}")
    if script.cookie_string:
        lines.append(f"Cookie: {script.cookie_string}")
    return {"header": tuple(lines), "user_agent": agent}


def _files(script: Script) -> Files:
    path = "{time:%Y-%m-%d_%H_%M}/{url_md5}.{ext}"
    return Files(
        output=Path("archive"),
        path_template="{ext}/" + path if script.archive_by_ext else path,
        sidecar_path=("infotxt/" if script.gather_infotxt else "") + "{file}.info.txt",
        sidecar_text=_INFO,
    )
