"""PostgreSQL and Redis on loopback, both syncing each write, for the peers in the benchmarks."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from servers import free_port
from support.deployments import eventually


@contextmanager
def _running(command, ready, stop=signal.SIGTERM, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as process:
        try:
            eventually(ready)
            yield
        finally:
            process.send_signal(stop)


@contextmanager
def postgres():
    """Stock settings. Gives its URL."""
    port = free_port()
    programs = Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip())
    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder}
        if os.geteuid() == 0:  # it refuses to run as root
            shutil.chown(folder, "postgres")
            options["user"] = "postgres"
        setup = [programs / "initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "data"]
        subprocess.run(setup, check=True, capture_output=True, **options)
        address = ["-h", "127.0.0.1", "-p", str(port)]

        def ready():
            return not subprocess.run([programs / "pg_isready", "-q", *address], check=False).returncode

        with _running([programs / "postgres", "-D", "data", "-k", "", *address], ready, signal.SIGQUIT, **options):
            yield f"postgresql://postgres@127.0.0.1:{port}/postgres"


@contextmanager
def redis():
    """With `appendfsync always`. Gives its port."""
    port = free_port()

    def ready():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    synced = ["--appendonly", "yes", "--appendfsync", "always", "--save", "", "--auto-aof-rewrite-percentage", "0"]
    with (
        tempfile.TemporaryDirectory() as folder,
        _running(["redis-server", "--bind", "127.0.0.1", "--port", str(port), *synced], ready, cwd=folder),
    ):
        yield port
