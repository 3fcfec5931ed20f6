import ast
import dataclasses
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import sitecomb
from scripts import reference
from sitecomb.api import keywords
from sitecomb.config.job import Job
from sitecomb.config.options import options_of

ROOT = Path(__file__).parents[2]
PACKAGE = Path(sitecomb.__file__).parent
PROMISED = {
    "crawl": "seeds readers options",
    "list_files": "seeds options",
    "get": "seeds options",
    "dry_run": "seeds options",
    "PlannedFile": "action url size size_exact path",
    "grep": "keyword seeds readers options",
    "text": "seeds chunks options",
    "map_site": "seeds options",
    "check": "seeds options",
    "archive": "seeds options",
    "status": "state",
    "why": "state url",
    "report": "state",
    "verify": "folder progress",
    "Verification": "archives bytes faults files is_intact",
    "Fault": "path problem detail url",
    "changes": "state since diff ignore all",
    "Changes": "after as_listed before counts is_complete is_latest noise rows",
    "ChangeCounts": "new changed gone unchanged unchecked",
    "UrlChange": "url change size_before sha256_before size_after sha256_after diff",
    "restore": "source urls at output progress",
    "Restoration": "at bytes files is_complete lost warnings",
    "LostVersion": "url path reason",
    "UrlVersion": "fetched_at size sha256",
    "serve": "folder port at bar",
    "Server": "address_of close missing start_page url",
    "Job": "load pages run run_async",
    "Output": "",
    "Reader": "",
    "Options": None,
    "Pages": "close summary",
    "Page": "assets body change chunks depth headers html is_html links main_text markdown pages "
    "parent status "
    "text title tree type url",
    "Results": "",
    "Summary": "as_listed bytes changes checksummed deleted failures is_complete logged_in_with "
    "login_warnings noise queued reasons renamed requests seconds stopped_at with_secrets",
    "Failure": "url reason detail",
    "ListedFile": "url size size_exact modified type",
    "SavedFile": "url path size sha256 type",
    "Hit": "counts fetched_at matches sha256 total url",
    "Match": "ocr page place snippet term text",
    "search": "query sources limit progress",
    "SearchResult": "fetched_at headings marks score snippet source title url",
    "SearchResults": None,
    "mcp": "sources library offline allow_host allow_private max_pages max_total rate",
    "Chunk": "url aliases type fetched_at sha256 title author published language markdown text id "
    "headings fields",
    "TextRecord": "url aliases type fetched_at sha256 title author published language markdown "
    "text fields",
    "Finding": "page line url reason verdict suggestion",
    "MapEntry": "url assets links broken",
    "Status": "bytes condition hosts incomplete keyword outputs reasons refusals requests runs "
    "scope seconds seed_count seeds started stopped_by updated urls workers",
    "HostStatus": "host done queued skipped failed requests refusals bytes paused_for",
    "Explanation": "archives as_robots as_sitemap chain condition depth final folder is_gone "
    "is_old_copy keyword matches nearest outputs path rule scripts size status steps_omitted "
    "type url versions",
    "UrlStatus": "url outcome reason detail description parent",
    "Report": "blocked broken broken_count causes changes has_all_pages matches restarts seeds "
    "sizes skipped status traffic unchecked unusable",
    "BrokenLink": "target pages page_count via",
    **dict.fromkeys(["SitecombError", "UsageError", "OptionError", "CrawlError", "StorageError"]),
}


def members(thing):
    if inspect.isfunction(thing):
        return list(inspect.signature(thing).parameters)
    if hasattr(thing, "_fields"):
        return list(thing._fields)
    fields = dataclasses.fields(thing) if dataclasses.is_dataclass(thing) else ()
    names = {*vars(thing), *(field.name for field in fields)}
    return sorted(name for name in names if not name.startswith("_"))


def test_the_public_names_are_these():
    found = {
        name: None if PROMISED.get(name) is None else " ".join(members(getattr(sitecomb, name)))
        for name in sitecomb.__all__
    }

    assert found == PROMISED


def test_type_checkers_see_the_same_objects():
    stub = (PACKAGE / "__init__.pyi").read_text()
    seen = {}
    exec(compile(ast.parse(stub), "stub", "exec"), seen)

    assert (PACKAGE / "py.typed").exists()
    assert sorted(seen["__all__"]) == sitecomb.__all__
    assert all(seen[name] is getattr(sitecomb, name) for name in sitecomb.__all__)


def test_the_manual_names_each_of_them():
    named = set(re.findall(r"`(\w+)", (ROOT / "docs" / "api.md").read_text(encoding="utf-8")))

    assert set(sitecomb.__all__) - named == set()


@pytest.mark.parametrize("output", reference.OUTPUTS, ids=lambda output: output.name)
def test_the_typed_keywords_are_the_options(output):
    typed = getattr(keywords, f"{output.name.title()}Call").__annotations__

    # The call names `chunks` itself, as the type of its result depends on it.
    assert set(typed) == {*options_of(Job), *options_of(output)} - {"chunks"}


def test_a_type_checker_takes_right_calls_and_refuses_wrong_ones(tmp_path):
    (tmp_path / "user.py").write_text(
        "import sitecomb\n"
        "sitecomb.get('a', type='pdf', max_time='8h', state='here')[0].path.name\n"
        "sitecomb.Job('a', rate=5, grep={'keyword': 'k', 'type': ['pdf']}).run().failures\n"
        "sitecomb.crawl('a', dept=2)\n"
        "sitecomb.crawl('a', scope='planet')\n"
        "[page.titel for page in sitecomb.crawl('a')]\n"
        "sitecomb.nothing\n"
    )
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent"]
    command += ["--cache-dir", ROOT / ".mypy_cache" / "user", "user.py"]

    done = subprocess.run(
        [*command, ROOT / "examples" / "headings.py"], capture_output=True, text=True
    )

    faults = re.findall(r"^(.*:\d+): error", done.stdout, re.M)
    assert faults == [f"user.py:{line}" for line in (4, 5, 6, 7)], done.stdout


def test_the_main_process_of_get_does_not_load_the_html_parser(site, script):
    site.page("/", "/a").page("/a")

    done = script(
        """
        import sys
        from sitecomb.cli.commands.root import dispatch

        sys.argv[1:1] = "get", "--rate", "0", "--quiet"
        print(dispatch(), "turbohtml" in sys.modules)
        """,
        site.url(),
    )

    assert (done.stdout, done.stderr) == ("0 False\n", "")


def test_the_import_is_light_and_a_crawl_changes_nothing_global(site, script):
    site.page("/")

    done = script(
        """
        import logging, signal, sys
        import sitecomb

        def state():
            loggers = logging.getLogger(), logging.getLogger("sitecomb")
            handlers = [signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM)]
            return handlers, [(logger.level, logger.handlers[:]) for logger in loggers]

        print([name for name in sys.modules if name.startswith("sitecomb.")])
        import sitecomb.cli.commands.root, sitecomb.engine.parse.process
        print([name for name in sys.modules if name.startswith(("sitecomb.api", "cloudpickle"))])
        before = state()
        for page in sitecomb.crawl(sys.argv[1], rate=0):
            print(state() == before)
        """,
        site.url(),
    )

    assert (done.stdout.split(), done.stderr) == (["[]", "[]", "True"], "")
