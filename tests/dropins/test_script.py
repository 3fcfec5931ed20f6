import pytest

from sitecomb.common.errors import UsageError
from sitecomb.dropins.script import read_literals

NAMES = ["seed_urls", "max_depth", "request_headers"]
PYTHON_2 = r'''#!/usr/bin/env python
#coding:utf8
from blackwidow import *
print "it's # no comment (", `max_depth`, 0777, 10L
print >>sys.stderr, 'max_depth = 9'
""" request_headers={
    'Accept': '*/*'
}"""
try:
	import psyco
except ImportError, e:
        raise Exception, "no"
seed_urls=\
"""
http://example.org/café
"""  # it's the start
if max_depth <> 3: print 'deep'
other.max_depth = twice = max_depth * 2
start(locals(), max_depth=7)
'''


@pytest.fixture
def read(tmp_path):
    def literals(content):
        path = tmp_path / "job.py"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_literals(path, NAMES)

    return literals


@pytest.mark.parametrize(
    "content",
    [
        PYTHON_2.encode(),
        PYTHON_2.replace("\n", "\r\n").encode("utf-8-sig"),
        PYTHON_2.replace("\n", "\r").encode(),
        PYTHON_2.rstrip().replace("utf8", "gbk").replace("it's the", "种子").encode("gbk"),
        PYTHON_2.replace("utf8", "latin-1").encode("latin-1"),
    ],
    ids=["clean", "bom-crlf", "cr", "gbk", "latin-1"],
)
def test_python_2_is_passed_over_however_it_was_saved(read, content):
    assert read(content) == {"seed_urls": ("\nhttp://example.org/café\n", 13)}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (r"max_depth = '\.pdf$ \d \\ \t'", "\\.pdf$ \\d \\ \t"),
        (r"max_depth = 'C:\Users\Name \\u'", r"C:\Users\Name \u"),
        (r"max_depth = u'\u00e9' ur'\d' r'\n'", r"é\d\n"),
        ("max_depth = 1\nmax_depth = -1", -1),
        ("x = 1; limit = max_depth = 2;", 2),
        ("max_depth: int = 3", 3),
        ("max_depth = {\n  'a' : 1.5, # 'b'\n}", {"a": 1.5}),
        ("max_depth = 1e-3", 0.001),
        ("if __name__ == '__main__':\n\tmax_depth = 4", 4),
        ("def f():\n  if x:\n    pass\nmax_depth = 5", 5),
        ("if x: y = 1\nmax_depth = 6", 6),
    ],
)
def test_literals_mean_what_they_did(read, text, value):
    assert read(text)["max_depth"].value == value


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("max_depth = int(argv[1])", "line 2: max_depth is not set to a plain literal"),
        ("seed_urls = 'http://a/%d' % 3", "line 2: seed_urls is not"),
        ("max_depth += 1", "line 2: max_depth is not"),
        ("x, max_depth = f()", "line 2: max_depth is not"),
        ("request_headers['A'] = 'b'", "line 2: request_headers is not"),
        ("request_headers.update(A='b')", "line 2: request_headers is not"),
        ("from mine import x, seed_urls", "line 2: seed_urls is not"),
        ("for max_depth in 1, 2:\n  pass", "line 2: max_depth is not"),
        ("if argv: x = 1; max_depth = 2", "line 2: max_depth is set inside a block"),
        ("for i in x:\n\n  # note\n  max_depth = 2", "line 5: max_depth is set inside a block"),
        ("seed_urls = '''\nhttp://a/\n", "line 2: a string is never closed"),
        ("start(\nmax_depth = 2", "line 2: a bracket is never closed"),
        (b"# \xe9\xe9 ", "save it as UTF-8"),
    ],
)
def test_what_cannot_be_read_is_an_error_that_names_its_line(read, text, cause):
    with pytest.raises(UsageError, match=cause):
        read(b"max_depth = 1\n" + (text if isinstance(text, bytes) else text.encode()))
