from typing import Any

from sitecomb.cli.closing import Closing
from sitecomb.cli.display import Display
from sitecomb.cli.flags import build, build_job
from sitecomb.cli.runner import run
from sitecomb.engine.crawl import Crawl
from sitecomb.outputs.files import Files


def run_get(values: dict[str, Any]) -> int:
    files = build(Files, values)
    job = build_job(values, seeds_only=bool(values["urls"]) and values["depth"] is None)

    def drive(crawl: Crawl, _: Display) -> Closing:
        crawl.run_to_end()
        return Closing(f"in {files.output}")

    return run(job, files, values, drive)
