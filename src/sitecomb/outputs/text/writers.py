"""Writing the records to one file or to standard output, and summing them up."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from sitecomb.common import limits
from sitecomb.common.model import ExitCode
from sitecomb.common.units import show_count
from sitecomb.engine.output.base import Output, OutputSummary, Writer
from sitecomb.engine.output.result_files import Sink
from sitecomb.engine.output.results import Results
from sitecomb.outputs.documents import notes_on_covers
from sitecomb.outputs.formats import csv_record
from sitecomb.outputs.text.records import Corpus, CorpusRecord, key_of
from sitecomb.outputs.text.selectors import TextChoices

_EXAMPLES = 3


def as_markdown(values: Mapping[str, Any]) -> str:
    """Return a record as Markdown, with its other fields as front matter."""
    from sitecomb.extract.markdown.yaml_header import front_matter

    fields = {name: value for name, value in values.items() if name not in ("markdown", "text")}
    return f"{front_matter(fields)}{values['markdown']}\n"


class TextWriter(Writer):
    """Writes every format but the folder, which its storage fills."""

    _corpus: Corpus

    def __init__(
        self, output: Output, results: Results, sink: Sink, style: str, asked: TextChoices
    ) -> None:
        super().__init__(output, results, sink)
        self._format, self._asked = style, asked

    def step(self, final: bool) -> None:
        if not final:
            return
        corpus = self._corpus = Corpus(self.results)
        self.sink.is_fragment = self._has_lost_the_content(corpus)
        if self._format == "parquet":
            from sitecomb.outputs.text import parquet

            with self.sink.binary() as file:
                parquet.write(corpus, self._asked, file)
        elif self._format == "jsonl" and self.sink.file:
            with self.sink.binary() as file:
                file.writelines(record.as_json() + b"\n" for record in corpus)
        elif self._format == "csv":
            self.sink.write(_csv_lines(corpus, self._asked))
        elif self._format != "folder":
            is_json = self._format == "jsonl"
            for record in corpus:
                self.sink.write(
                    [record.as_json().decode() if is_json else as_markdown(record.as_dict())]
                )

    def _has_lost_the_content(self, corpus: Corpus) -> bool:
        """Whether the pages are there and their content is not, as after a site's redesign."""
        selectors = {f"--select {each}" for each in self._asked.select}
        if (corpus.empty and not corpus.count) or (
            corpus.pages and selectors and selectors.isdisjoint(corpus.matched)
        ):
            return True
        path = self.sink.path
        if self.results.job.trust_changes or not (corpus.empty and path and path.is_file()):
            return False
        is_empty = [url in corpus.empty for url in set(urls_in(self._format, path))]
        return 2 * sum(is_empty) > len(is_empty)

    def summary(self) -> OutputSummary:
        corpus, output = self._corpus, self.output
        headline = f"The text of {show_count(corpus.count, 'document')}"
        if self._asked.each:
            headline = (
                f"{show_count(corpus.written, 'row')} from {show_count(corpus.count, 'page')}"
            )
        elif self._asked.chunk_size:
            headline += f" as {show_count(corpus.written, 'chunk')}"
        headline += f" in {output.home}" if output.home else self.sink.where()
        if corpus.owners:
            headline += f", {show_count(len(corpus.owners), 'duplicate')} merged"
        asked = [f"--select {each}" for each in self._asked.select]
        asked += [f"--drop {each}" for each in self._asked.drop]
        asked += [f"--each {self._asked.each}"] if self._asked.each else []
        asked += [f"--field {field.name}" for field in self._asked.fields]
        details = [
            f"{each} matched nothing in {show_count(corpus.pages, 'page')}"
            for each in asked
            if corpus.pages and each not in corpus.matched
        ]
        # Most pages of a site have no rows, and that is no news.
        if corpus.empty and not self._asked.each:
            more = " and others" if len(corpus.empty) > _EXAMPLES else ""
            details.append(
                f"No content, and so no record, for {show_count(len(corpus.empty), 'URL')}: "
                f"{', '.join(url[:200] for url in sorted(corpus.empty)[:_EXAMPLES])}{more}"
            )
        code = ExitCode.NOT_AS_HOPED if self.sink.is_fragment else ExitCode.FINISHED
        return OutputSummary(
            headline, details, code, notes_on_covers(len(corpus.with_unread_cover))
        )


def _csv_lines(records: Iterable[CorpusRecord], asked: TextChoices) -> Iterator[str]:
    """Yield the header and the rows. A row with no fields of the user's has its text."""
    names = [field.name for field in asked.fields]
    keys = ["url", *(map(key_of, names) if names else ["text"])]
    yield csv_record(["url", *(names or ["text"])])
    for record in records:
        cells = map(record.as_dict().get, keys)
        yield csv_record("; ".join(each) if isinstance(each, list) else each for each in cells)


def empty_file(style: str, asked: TextChoices) -> bytes:
    """Return a file with no records."""
    file = io.BytesIO()
    if style == "parquet":
        from sitecomb.outputs.text import parquet

        parquet.write((), asked, file)
    elif style == "csv":
        file.write(f"{next(_csv_lines((), asked))}\n".encode())
    return file.getvalue()


def urls_in(style: str, path: Path) -> Iterator[str]:
    """Yield the pages that a result file has records for, or its name if it is not one of ours."""
    try:
        yield from (url.partition("#")[0] for url in _urls_of_records(style, path))
    except (ValueError, LookupError, TypeError, AttributeError, csv.Error):
        yield path.name


def _urls_of_records(style: str, path: Path) -> Iterator[str]:
    if style == "parquet":
        from sitecomb.outputs.text import parquet

        yield from parquet.urls_in(path)
        return
    readers = {"jsonl": _urls_in_json, "csv": _urls_in_csv}
    with path.open(encoding="utf-8", newline="\n") as file:
        yield from readers.get(style, _urls_in_markdown)(file)


def _urls_in_csv(lines: Iterator[str]) -> Iterator[str]:
    csv.field_size_limit(limits.RECORD_BYTES)
    return (row["url"] for row in csv.DictReader(lines))


def _urls_in_json(lines: Iterator[str]) -> Iterator[str]:
    for line in lines:
        names = json.loads(line[: line.index(', "type": ')] + "}")
        yield from (names["url"], *names["aliases"])


def _urls_in_markdown(lines: Iterator[str]) -> Iterator[str]:
    before = next(lines, "---\n")
    if before != "---\n":
        raise ValueError("it has no front matter")
    for line in lines:
        if before == "---\n" and line.startswith('url: "'):
            yield json.loads(line.removeprefix("url:"))
            yield from json.loads(next(lines, "").removeprefix("aliases:"))
        before = line
