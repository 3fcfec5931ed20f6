"""Document readers of the user's own, and `grep` with them."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sitecomb.api.code import Code, CodeError, UnfitError, check_function
from sitecomb.common import media, urls
from sitecomb.common.errors import OptionError
from sitecomb.common.media import FileType
from sitecomb.common.model import Effect, Need, Passage, Reason, Task, Text
from sitecomb.config.job import Filters
from sitecomb.engine.output.base import Output
from sitecomb.engine.output.content import Content
from sitecomb.outputs.grep.output import Grep


class Reader:
    """Gives the text of files with these extensions, in place of any built-in reader.

    `read` takes a file's bytes, and returns its text or the text of each of its pages.
    """

    def __init__(
        self, extensions: str | Iterable[str], read: Callable[[bytes], str | Iterable[str]]
    ) -> None:
        try:
            self._extensions = Filters(type=extensions).type  # type: ignore[arg-type]
        except OptionError as error:
            raise OptionError("extensions", error.problem) from None
        if not self._extensions:
            raise OptionError("extensions", "name at least one")
        check_function("read", read)
        self._read = read


Readers = Mapping[str, Code]


def snapshot(readers: Sequence[Reader]) -> Readers:
    codes = [(reader, Code(reader._read)) for reader in readers]
    return {extension: code for reader, code in codes for extension in reader._extensions}


@dataclass(frozen=True, kw_only=True)
class Reading(Output):
    """An output that wants text, which the user's readers may supply."""

    readers: Readers

    def crawl_config(self) -> dict[str, object]:
        readers = {extension: code.fingerprint for extension, code in self.readers.items()}
        return super().crawl_config() | {"readers": readers}

    @cached_property
    def cache_key(self) -> str:
        return super().cache_key + "".join(code.occasion for code in self.codes())

    def codes(self) -> list[Code]:
        return list(self.readers.values())

    def reader_for(self, kind: FileType, name: str) -> Code | None:
        for extension, code in self.readers.items():
            # A log-in page is not the file that its URL names.
            is_named = name.lower().endswith(f".{extension}") and kind.family != "page"
            if is_named or media.usual_extension(extension) == kind.extension:
                return code
        return None

    def own_text(self, content: Content) -> Text | None:
        name = content.suggested_name or urls.name(content.url)
        code = content.capture and self.reader_for(content.document.type, name)
        try:
            return code.call(content.body(), _as_text) if code else None
        except CodeError as error:
            return Text([], str(error))


@dataclass(frozen=True, kw_only=True)
class ReadingGrep(Reading, Grep):
    # First bytes cannot tell whether one of those readers would find text.
    takes_only_text = False

    @classmethod
    def of(cls, grep: Grep, readers: Readers) -> Grep:
        values = {field.name: getattr(grep, field.name) for field in dataclasses.fields(grep)}
        return cls(**values, readers=readers) if readers else grep

    def refuses(self, kind: FileType, name: str) -> Reason | None:
        return None if self.reader_for(kind, name) else super().refuses(kind, name)

    def need(self, task: Task) -> Need:
        name = urls.name(task.url)
        return Need.BODY if self.reader_for(media.by_name(name), name) else super().need(task)

    def effects(self, content: Content) -> Iterable[Effect]:
        text = self.own_text(content)
        return super().effects(content.with_text(text) if text else content)


def _as_text(result: object) -> Text:
    if isinstance(result, str):
        return Text([Passage(result)])
    pages: list[Any] = list(result) if isinstance(result, Iterable) else [result]
    if isinstance(result, bytes) or not all(isinstance(page, str) for page in pages):
        raise UnfitError(f"it must return a str, or one for each page, not {type(result).__name__}")
    return Text([Passage(text, number, f"page {number}") for number, text in enumerate(pages, 1)])
