"""Counts the calls of each Python process that has this folder on its path.

The count is kept in a mapped file, as a crawl ends its parsers by killing them.
"""

import mmap
import os
import sys
import threading

with open(os.path.join(os.environ["CALL_COUNTS"], str(os.getpid())), "w+b") as file:
    file.truncate(8)
    count = memoryview(mmap.mmap(file.fileno(), 8)).cast("Q")


def note(_frame, event, _argument):
    if event in ("call", "c_call"):
        count[0] += 1


# A second parser starts only if the first falls behind, and its imports would count.
os.cpu_count = lambda: 1
threading.setprofile(note)
sys.setprofile(note)
