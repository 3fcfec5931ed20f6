"""The records as a Parquet table. It needs pyarrow, which is an extra."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import pyarrow
import pyarrow.parquet

from sitecomb.outputs.text.records import COLUMNS, CorpusRecord
from sitecomb.outputs.text.selectors import TextChoices
from sitecomb.saved.kinds import CHUNK_COLUMNS

_ROW_GROUP_CHARACTERS = 8_000_000


def write(records: Iterable[CorpusRecord], asked: TextChoices, file: IO[bytes]) -> None:
    """Write the table a row group at a time. Its values are those of the JSONL format."""
    own = [field.name for field in asked.fields]
    of_chunks = CHUNK_COLUMNS if asked.chunk_size else ()
    lists = ("aliases", *of_chunks[1:], *(() if asked.each else own))
    schema = pyarrow.schema(
        (name, pyarrow.list_(pyarrow.string()) if name in lists else pyarrow.string())
        for name in (*COLUMNS[:-2], *of_chunks, *own, *COLUMNS[-2:])
    )
    with pyarrow.parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        for group in _row_groups(records):
            writer.write_table(pyarrow.Table.from_pylist(group, schema))


def urls_in(path: Path) -> Iterator[str]:
    """Yield the URLs and aliases in a table."""
    with path.open("rb") as file:
        for batch in pyarrow.parquet.ParquetFile(file).iter_batches(columns=["url", "aliases"]):
            for row in batch.to_pylist():
                yield from (row["url"], *row["aliases"])


def _row_groups(records: Iterable[CorpusRecord]) -> Iterator[list[dict[str, Any]]]:
    group, size = [], 0
    for record in records:
        group.append(record.as_dict())
        size += len(record.values)
        if size >= _ROW_GROUP_CHARACTERS:
            yield group
            group, size = [], 0
    if group:
        yield group
