"""A real Ray on this machine, which talks to nothing but loopback."""

import os
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.support.nginx import free_port
from tests.support.waiting import wait_until

# For the command that connects, too.
ENVIRONMENT = {
    # Ray's own switch for a cluster on 127.0.0.1.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    # Even when they are off, Ray reports that they are.
    "RAY_USAGE_STATS_REPORT_URL": f"http://127.0.0.1:{free_port()}/",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": os.urandom(16).hex(),
}


@contextmanager
def head(cpus):
    """Yields its address and its first process."""
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home:
        # Without this file, Ray asks the clouds' metadata addresses which of them it runs on.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        port, log = free_port(), Path(home, "log")
        command = [
            *(sys.executable, "-u", "-m", "ray.scripts.scripts", "start", "--head", "--block"),
            *(f"--port={port}", f"--num-cpus={cpus}", "--num-gpus=0", f"--temp-dir={home}"),
            *("--include-dashboard=false", "--object-store-memory=80000000"),
        ]
        with log.open("w") as file:
            environment = os.environ | ENVIRONMENT | {"HOME": home}
            process = psutil.Popen(command, stdout=file, stderr=file, env=environment)
        try:
            wait_until(lambda: "started." in log.read_text() or process.poll() is not None, 120)
            assert process.poll() is None, log.read_text()
            yield f"127.0.0.1:{port}", process
        finally:
            family = [*process.children(recursive=True), process] if process.poll() is None else []
            for each in family:
                if each.is_running():
                    each.kill()
            process.wait()
