"""Every command here runs under a cap on the memory and CPU time of each of its processes."""

import os
import resource

import pytest

MB = 1_000_000


@pytest.fixture
def capped(sitecomb, tmp_path):
    """`lowered` replaces constants, as in {"limits.LINKS": 9}, that take too long to reach."""

    def run(command, *arguments, megabytes=250, seconds=20, lowered=None):
        def cap():
            resource.setrlimit(resource.RLIMIT_DATA, (megabytes * MB, resource.RLIM_INFINITY))
            resource.setrlimit(resource.RLIMIT_CPU, (seconds,) * 2)

        environment = dict(os.environ)
        if lowered:
            # Python runs this as it starts, so the parser processes get the values too.
            lines = [
                f"import sitecomb.{name.rpartition('.')[0]}; sitecomb.{name} = {value}"
                for name, value in lowered.items()
            ]
            (tmp_path / "sitecustomize.py").write_text("\n".join(lines))
            environment["PYTHONPATH"] = str(tmp_path)
        pace = () if command == "as" else ("--rate", 0)
        done = sitecomb(command, *pace, *arguments, preexec_fn=cap, env=environment)
        assert done.code >= 0, "it was killed at a cap"
        assert "MemoryError" not in done.err
        assert "the parser crashed" not in done.err
        return done

    return run
