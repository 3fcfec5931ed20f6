"""txtcrawl's job file and its list of seeds: a job or a UsageError, however they were saved."""

from contextlib import chdir
from pathlib import Path

from fuzz.support import as_windows_saves, assert_is_canonical, saved
from sitecomb.common.errors import UsageError
from sitecomb.dropins.txtcrawl import TxtCrawl

# The job, then `---` and the seeds.
SEEDS = [
    b'crawl_tasks = 5\nlink_timeout = 0\naccept_languages = ["ar", "french"]\n---http://a.test/\n',
    b"CRAWL_RECURSION = 1\nrespect_robots = false\ndestination_warc = 'out.gz'\n---# all\n"
    b"a.test:81/x # one\n\nhttps://me:pw@[::1]/?a\n",
]
WORDS = [
    *("\\u0000", "\\n", "~", "nan", "inf", "1979-05-27", "{a=1}", "[[a]]", "9" * 30, '""', "'''"),
    *("\ufeff", "é", "xn--", "%", "@", "//", "\\"),
]
FOUND = []


def check(data):
    settings, _, seeds = data.partition(b"---")
    # The key comes first, so that no input can name another file to be read.
    settings = b'seeds = "seeds"\n' + settings
    with saved(settings) as path, chdir(path.parent):
        Path("seeds").write_bytes(seeds)
        try:
            job = TxtCrawl(file=str(path)).translate().job
        except UsageError:
            return
        for seed in job.seeds:
            assert_is_canonical(seed)
        if all(others := [as_windows_saves(settings), as_windows_saves(seeds)]):
            path.write_bytes(others[0])
            Path("seeds").write_bytes(others[1])
            assert TxtCrawl(file=str(path)).translate().job == job
