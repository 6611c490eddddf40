"""A real Ray cluster of two nodes, on loopback."""

import os
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

ENVIRONMENT = {
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(),
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this keeps Ray on loopback
}
_START = """
import sys
from ray.cluster_utils import Cluster

cluster = Cluster()
for _ in range(2):
    cluster.add_node(num_cpus=1, num_gpus=0, include_dashboard=False, object_store_memory=10**8)
print(cluster.address, flush=True)
sys.stdin.read()
"""


@contextmanager
def ray_cluster():
    """Yields its address, and the process that owns its nodes."""
    with TemporaryDirectory() as home:  # short, since Ray keeps Unix sockets in it
        # Without this file a head asks the clouds' metadata addresses where it is.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        with psutil.Popen(
            [sys.executable, "-c", _START],
            cwd=home,
            env=os.environ | ENVIRONMENT | {"HOME": home, "RAY_TMPDIR": home},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as owner:
            address = owner.stdout.readline().strip()
            assert address.startswith("127.0.0.1:")
            yield address, owner


def kill_a_busy_worker(owner):
    """Waits for one that is running a trial."""
    for _ in range(2000):
        for process in owner.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if process.cmdline()[:1] == ["ray::advance"]:
                    return process.kill()
        time.sleep(0.05)
    raise TimeoutError("no trial reached the cluster")
