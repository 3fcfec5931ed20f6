"""Black Widow scripts: a job or a UsageError, and the values that Python's own parser sees."""

import ast
import warnings

from fuzz.support import as_windows_saves, saved
from sitecomb.common.errors import UsageError
from sitecomb.dropins.blackwidow import BlackWidow
from sitecomb.dropins.script import read_literals

SEEDS = [
    b'# -*- coding: utf-8 -*-\nseed_urls = """\nhttp://a.test/\n"""\nmax_depth = -1\nprint "go"\n',
    b"seed_urls = ['http://a.test/']; crawl_delay = 0.5\nenabled_urls = r'\\.pdf$'\n"
    b"request_headers = {\n  'User-Agent': u'me', # who\n  'A': 1}\ncookie_string = 'a=b'\n",
    b"if __name__ == '__main__':\n\tseed_urls = 'a.test'\n\tenabled_exts = 'pdf doc'\n"
    b"def f(max_depth=3): pass\nin_site_crawl = 0\npriority_order = ('zip',)\n",
]
WORDS = [
    *('"""', "'", "\\\n", "\\N", "\\ud800", "\\x00", "ur", "b'", "f'", "lambda ", "if x:", ";"),
    *("1e999", "1e-320", "0x", "1j", "None", "...", "{}", "((((", "coding: ", "utf-16", "rot13"),
    *("max_depth = ", "num_fechers = ", "disabled_urls = ", "crawl_delay = ", "{9999999999}"),
]
FOUND = []


def check(data):
    with saved(data) as path, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            job = BlackWidow(file=str(path)).translate().job
        except UsageError:
            return
        depth = read_literals(path, ["max_depth"]).get("max_depth")
        for stated in _last_depth(data):
            assert depth
            assert depth.value == stated
        if other := as_windows_saves(data):
            path.write_bytes(other)
            assert BlackWidow(file=str(path)).translate().job == job


def _last_depth(source):
    """If the script is Python 3, and ends by assigning it."""
    try:
        match ast.parse(source).body:
            case [*_, ast.Assign([ast.Name("max_depth")], value)]:
                return [ast.literal_eval(value)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        pass
    return []
