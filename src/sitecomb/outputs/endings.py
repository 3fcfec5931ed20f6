"""What the ending of --output says about the format. Every front end asks before it builds one."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sitecomb.common.errors import OptionError
from sitecomb.config import options
from sitecomb.engine.output.base import Output

_FORMATS = {".txt": "text", ".csv": "csv", ".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl"}
# A file with one of these endings would be opened by a program that cannot read what we write.
_OTHER_FORMATS = {
    *(".tsv", ".xls", ".xlsx", ".ods", ".doc", ".docx", ".odt", ".pdf", ".htm", ".html"),
    *(".xml", ".yaml", ".yml", ".toml", ".parquet", ".db", ".sqlite", ".sqlite3"),
    *(".gz", ".tgz", ".bz2", ".xz", ".zst", ".zip", ".7z", ".tar", ".warc", ".wet", ".wacz"),
}


def with_format(kind: type[Output], values: Mapping[str, Any]) -> dict[str, Any]:
    """Add the format that the ending picks to an output's options, unless they give one.

    `output` must be as it was typed, as a closing slash says that a folder is meant.
    """
    found = dict(values)
    if "output" not in found:
        return found
    defined = options.options_of(kind)
    place = options.checked("output", options.path, found["output"])
    ending = place.suffix.lower()
    is_folder = os.fspath(found["output"]).endswith(("/", os.sep)) or os.path.isdir(place)
    if defined["output"].metavar == "PATH":
        # It takes a file or a folder, and reads the ending itself.
        if is_folder and found.setdefault("format", "folder") == "markdown":
            found["format"] = "folder"
        elif is_folder and found["format"] != "folder":
            raise OptionError("output", f"{place} names a folder, not a file")
    elif defined["output"].metavar == "DIR":
        if promises_format(place) and not is_folder:
            raise OptionError(
                "output",
                f"{kind.name} fills a folder, and {place.name} is named like a file; "
                "choose another name, or end it with a slash",
            )
    elif "format" in defined and "format" not in found:
        formats = (defined["format"].metavar or "").split("|")
        if ending == ".xml" and "junit" in formats:
            found["format"] = "junit"
        elif ending in _OTHER_FORMATS:
            usable = ", ".join(each for each, name in _FORMATS.items() if name in formats)
            raise OptionError(
                "output",
                f"{kind.name} cannot write a {ending} file; "
                f"end the name with one of {usable}, or give a format",
            )
        if _FORMATS.get(ending) in formats:
            found["format"] = _FORMATS[ending]
    return found


def promises_format(place: Path) -> bool:
    return place.suffix.lower() in _FORMATS or place.suffix.lower() in _OTHER_FORMATS
