"""Crawl-RS's txtcrawl, which is `archive` with one WET file."""

import hashlib
import json
import os
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import ClassVar

from sitecomb.common.errors import OptionError, UsageError
from sitecomb.config import options
from sitecomb.config.job import Job
from sitecomb.config.options import Settings, nearest, option, options_of, whole
from sitecomb.config.seeds import read_seed_list
from sitecomb.dropins.base import Tool, Translation, naming_options, timeout_of
from sitecomb.jobs.jobfile import read_path, read_table
from sitecomb.outputs.archive.output import Archive

_key = partial(option, group="Keys of the file")


@dataclass(frozen=True, kw_only=True)
class Config(Settings):
    seeds: str = _key("", options.text, "A file of URLs, from the working folder. Required.")
    crawl_tasks: int = _key(20, whole(1, 1000), "Requests in flight.")
    link_timeout: int = _key(5000, whole(0), "Milliseconds to connect.")
    crawl_recursion: int = _key(2, whole(1), "Levels of pages; 1 is the seeds alone.")
    accept_languages: tuple[str, ...] = _key(
        (), options.texts, 'Save and follow only pages with one of these: ["ar", "french"].'
    )
    destination_warc: str = _key(
        "", options.text, "The WET file's name. [default: the time, in RFC 3339]"
    )
    respect_robots: bool = _key(True, options.switch, "Obey robots.txt.")


@dataclass(frozen=True, kw_only=True)
class TxtCrawl(Tool):
    """Save the text of pages on any host as one gzipped WET file.

    The URLs that failed go to the same name with .LOG added. Exits with 0, or with 1 for a bad
    file. After an interruption, the same command carries on.
    """

    name = "txtcrawl"
    argument = ("file", "JOB.toml")
    keys = Config
    examples = """
        sitecomb as txtcrawl job.toml
        sitecomb as txtcrawl job.toml --print-job > sitecomb.toml
    """
    own_names: ClassVar = {
        "concurrency": "crawl_tasks",
        "depth": "crawl_recursion",
        "language": "accept_languages",
        "type": "the rule that only pages are saved",
    }

    file: str

    def translate(self) -> Translation:
        names = {key: f"{self.file}: {key}" for key in options_of(Config)}
        with naming_options(names | {"language": names["accept_languages"]}):
            config = _read(Path(self.file))
            politeness = self.politeness()
            politeness["ignore_robots"] |= not config.respect_robots
            job = Job(
                seeds=_seeds(config.seeds),
                scope="any",
                depth=config.crawl_recursion - 1,
                # Nothing else has a record in a WET file.
                type=("html",),
                language=config.accept_languages,
                language_share=0 if config.accept_languages else Job.language_share,
                seeds_in_any_language=bool(config.accept_languages),
                concurrency=config.crawl_tasks,
                connect_timeout=timeout_of(config.link_timeout),
                **politeness,
            )
            target = _target(config, inputs=(self.file, config.seeds))
        # Each crawl has a folder of its own to grow in, so that none takes up another's pages.
        key = json.dumps([job.crawl_config(), config.destination_warc], sort_keys=True)
        folder = target.with_name(f".sitecomb-{hashlib.sha256(key.encode()).hexdigest()[:8]}")
        return Translation(job, [Archive(output=folder, format=("wet",), wet_file=str(target))])


def _read(path: Path) -> Config:
    values = read_table(path)
    for key in values:
        if key not in options_of(Config):
            raise UsageError(f"{path}: {key}: unknown key{nearest(key, options_of(Config))}")
    return Config(**values)


def _seeds(name: str) -> tuple[str, ...]:
    if not name:
        raise OptionError("seeds", "it is missing; give the name of a file of URLs")
    return tuple(read_seed_list(read_path("seeds", name)))


def _target(config: Config, inputs: tuple[str, str]) -> Path:
    now = datetime.now().astimezone().isoformat(timespec="microseconds")
    name = config.destination_warc or (now.replace(":", "_") if os.name == "nt" else now)
    target = read_path("destination_warc", name).absolute()
    if name.endswith(("/", os.sep)) or (os.path.exists(target) and not os.path.isfile(target)):
        raise OptionError("destination_warc", f"{name} is a folder or a device, not a file")
    if os.path.realpath(target) in (os.path.realpath(options.path(each)) for each in inputs):
        raise OptionError("destination_warc", f"{name} is also a file that the crawl reads")
    return target
