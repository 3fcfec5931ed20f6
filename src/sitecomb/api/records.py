"""An output of the user's own: a function from a page to records, and the file that they fill."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from sitecomb.api.code import Code, UnfitError, check_function
from sitecomb.api.keywords import FilterOptions
from sitecomb.api.page import Page
from sitecomb.api.readers import Readers
from sitecomb.api.settings import as_in_a_file, path_of
from sitecomb.api.taking import PageTaker
from sitecomb.common.errors import OptionError
from sitecomb.common.units import show_count
from sitecomb.config.job import Filters, Job
from sitecomb.config.options import options_of
from sitecomb.engine.output.base import OutputSummary, Writer
from sitecomb.engine.output.result_files import Sink
from sitecomb.engine.output.results import Results
from sitecomb.outputs.formats import csv_record, json_array

Record = Mapping[str, Any]

_SUFFIXES = (".jsonl", ".json", ".csv")


class Output:
    """Writes the records that `extract` makes of each page to a .jsonl, .json or .csv file.

    `extract` runs in the parser processes. It returns a dict or None, or yields dicts.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        extract: Callable[[Page], Record | Iterable[Record] | None],
        **filters: Unpack[FilterOptions],
    ) -> None:
        self._path = path_of("path", path)
        if self._path.suffix.lower() not in _SUFFIXES:
            raise OptionError("path", f"{self._path.name} must end in .jsonl, .json or .csv")
        check_function("extract", extract)
        self._extract = extract
        self._narrowing = Filters(**as_in_a_file(filters, options_of(Filters)))


@dataclass(frozen=True, kw_only=True)
class Records(PageTaker):
    """An `Output` as the engine sees it. A page's records are one row."""

    name: str
    output: Path
    code: Code

    @classmethod
    def of(cls, own: Output, job: Job, readers: Readers) -> "Records":
        settings = cls.settings(job, own._narrowing, readers)
        return cls(name=own._path.name, output=own._path, code=Code(own._extract), **settings)

    def crawl_config(self) -> dict[str, object]:
        return super().crawl_config() | {"code": self.code.fingerprint}

    def codes(self) -> list[Code]:
        return [*super().codes(), self.code]

    def writer(self, results: Results, sink: Sink) -> Writer:
        return RecordWriter(self, results, sink)

    def row(self, page: Page) -> str:
        return self.code.call(page, _as_row)


class RecordWriter(Writer):
    """In order of URL, so that the file is the same however often the crawl was cut."""

    def step(self, final: bool) -> None:
        suffix = self.output.output.suffix.lower()
        if final and suffix == ".csv":
            self.sink.write(self._table())
        elif final:
            lines = map(_as_json, self._records())
            self.sink.write(lines if suffix == ".jsonl" else json_array(lines))

    def summary(self) -> OutputSummary:
        pages = show_count(self.results.count(), "page")
        return OutputSummary(f"The records of {pages}{self.sink.where()}")

    def _records(self) -> Iterator[Record]:
        return (record for result in self.results.by_url() for record in json.loads(result.data))

    def _table(self) -> Iterator[str]:
        columns = dict.fromkeys(key for record in self._records() for key in record)
        if columns:
            yield _csv_row(columns)
        for record in self._records():
            yield _csv_row(map(record.get, columns))


def _csv_row(values: Iterable[object]) -> str:
    return csv_record(_as_json(v) if isinstance(v, list | dict | bool) else v for v in values)


def _as_row(result: object) -> str:
    records: list[Any] = [] if result is None else [result]
    if isinstance(result, Iterable) and not isinstance(result, Mapping | str | bytes):
        records = list(result)
    for record in records:
        if not isinstance(record, Mapping):
            raise UnfitError(f"a record must be a dict, not {type(record).__name__}")
    try:
        row = _as_json([dict(record) for record in records])
        # A lone surrogate could not be stored.
        row.encode()
    except (TypeError, ValueError) as error:
        raise UnfitError(f"a record cannot be written as JSON: {error}") from None
    return row


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False)
