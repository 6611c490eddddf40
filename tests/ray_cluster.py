"""A real Ray cluster of two nodes, on loopback."""

import os
import secrets
import socket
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


@contextmanager
def ray_cluster():
    """Yields its address, and its nodes' processes."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    nodes = []
    with TemporaryDirectory() as home:  # short, since Ray keeps Unix sockets in it
        # Without this file a head asks the clouds' metadata addresses where it is.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        head = ["--head", f"--port={port}", "--include-dashboard=false", f"--temp-dir={home}"]
        try:
            for role in (head, [f"--address=127.0.0.1:{port}"]):
                nodes.append(_start_node(role, home))
            yield f"127.0.0.1:{port}", nodes
        finally:
            for process in [p for node in nodes for p in (*node.children(recursive=True), node)]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def _start_node(role, home):
    ray = Path(sys.executable).with_name("ray")
    options = ["--block", "--num-cpus=1", "--num-gpus=0", "--object-store-memory=100000000"]
    node = psutil.Popen(
        [ray, "start", *role, *options, "--min-worker-port=0", "--max-worker-port=0"],
        cwd=home,
        env=os.environ | ENVIRONMENT | {"HOME": home, "PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE,
        text=True,
    )
    assert any("Ray runtime started" in line for line in node.stdout)
    return node


def kill_a_busy_worker(nodes):
    """Waits for one that is running a trial."""
    for _ in range(2000):
        for process in nodes[-1].children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if process.cmdline()[:1] == ["ray::advance"]:
                    return process.kill()
        time.sleep(0.05)
    raise TimeoutError("no trial reached the second node")
