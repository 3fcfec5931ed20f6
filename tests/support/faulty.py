"""An output that goes wrong inside the parser process, as a broken parser would."""

import os
import re
from dataclasses import dataclass

from sitecomb.outputs.grep.output import Grep
from sitecomb.outputs.mirror.output import Files


@dataclass(frozen=True, kw_only=True)
class FaultyFiles(Files):
    def effects(self, content):
        url = content.url
        if url.endswith("/hang"):
            # Backtracking holds the GIL, as a C parser does.
            re.match(r"(a+)+b", "a" * 80)
        if url.endswith("/crash"):
            os._exit(1)
        if url.endswith("/raise"):
            raise KeyError("surprise")
        return super().effects(content)


@dataclass(frozen=True, kw_only=True)
class FaultyGrep(Grep):
    """Crashes or hangs on a text that says so."""

    def _search(self, content, passages):
        return super()._search(content, map(_obeyed, passages))


def _obeyed(passage):
    if passage.text == "hang":
        re.match(r"(a+)+b", "a" * 80)
    if passage.text == "crash":
        os._exit(1)
    return passage
