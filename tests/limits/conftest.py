"""Every command here runs under a cap on the memory and CPU time of each of its processes."""

import os
import resource

import pytest

from tests.support.preloaded import Limits

MB = 1_000_000


@pytest.fixture
def capped(sitecomb, tmp_path):
    """`lowered` replaces constants, as in {"PARSE_SECONDS": 1}, that take too long to reach."""

    def run(command, *arguments, megabytes=250, seconds=60, files=None, lowered=None, **details):
        caps = Limits({resource.RLIMIT_NOFILE: (files, files)} if files else {})
        caps[resource.RLIMIT_DATA] = megabytes * MB, resource.RLIM_INFINITY
        caps[resource.RLIMIT_CPU] = seconds, seconds
        # A fork starts with some 30 MB more, so under a tight cap the command starts afresh.
        cap = caps if megabytes >= 250 else lambda: caps()
        environment = dict(os.environ)
        if lowered:
            # Python runs this as it starts, so the parser processes get the values too.
            code = f"from sitecomb.common import limits; vars(limits).update({lowered})"
            (tmp_path / "sitecustomize.py").write_text(code)
            paths = [str(tmp_path), os.environ.get("PYTHONPATH")]
            environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
        pace = () if command == "as" else ("--rate", 0)
        done = sitecomb(command, *pace, *arguments, preexec_fn=cap, env=environment, **details)
        assert done.code >= 0, "it was killed at a cap"
        assert "MemoryError" not in done.err
        assert "the parser crashed" not in done.err
        return done

    return run
