"""The records as a Parquet table. It needs pyarrow, which is an extra."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import pyarrow
import pyarrow.parquet

from sitecomb.outputs.text.fields import Field
from sitecomb.outputs.text.records import COLUMNS, CorpusRecord

_ROW_GROUP_CHARACTERS = 8_000_000


def write(records: Iterable[CorpusRecord], fields: Sequence[Field], file: IO[bytes]) -> None:
    """Write the table a row group at a time. Its values are those of the JSONL format."""
    own = [field.name for field in fields]
    schema = pyarrow.schema(
        (name, pyarrow.list_(pyarrow.string()) if name in (*own, "aliases") else pyarrow.string())
        for name in (*COLUMNS[:-2], *own, *COLUMNS[-2:])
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
        group.append(values := record.as_dict())
        size += len(values["markdown"]) + len(values["text"]) + len(record.packed)
        if size >= _ROW_GROUP_CHARACTERS:
            yield group
            group, size = [], 0
    if group:
        yield group
