"""Counts the calls of each Python process that has this folder on its path.

There are two counts: the calls outside imports, and those within. They are kept in a mapped file,
as a crawl ends its parsers by killing them.
"""

import mmap
import os
import sys
import threading

with open(os.path.join(os.environ["CALL_COUNTS"], str(os.getpid())), "w+b") as file:
    file.truncate(16)
    counts = memoryview(mmap.mmap(file.fileno(), 16)).cast("Q")
imports = set()  # the frames of those under way


def note(frame, event, _argument):
    if event == "call" and frame.f_code.co_name == "_find_and_load":
        imports.add(frame)
    if event in ("call", "c_call"):
        counts[bool(imports)] += 1
    elif event == "return":
        imports.discard(frame)


# A second parser starts only if the first falls behind, which would depend on timing.
os.cpu_count = lambda: 1
threading.setprofile(note)
sys.setprofile(note)
