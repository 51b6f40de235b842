"""Starts and stops local back ends. Use it as: eval "$(ci/stack up)"

Servers are installed into ~/.cache/lorelog-stack (LORELOG_STACK_CACHE). Their data and logs go in a folder that
belongs to this checkout; set LORELOG_STACK to another folder to have several stacks.
"""

import argparse
import hashlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from servers import Backend, Kafka, Neo4j, StackError, Weaviate, kafka, kubernetes, neo4j, weaviate
from servers.install import CACHE

NAMES = ("kafka", "neo4j", "weaviate")


def main() -> int:
    parser = argparse.ArgumentParser("ci/stack", description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["up", "down", "install"], help="down also deletes the data")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(NAMES)}; all by default")
    parser.add_argument("--brokers", type=int, choices=range(1, 6), help="Kafka brokers; 1 by default")
    parser.add_argument("--neo4j-version", choices=neo4j.VERSIONS, default="5")
    parser.add_argument("--test", action="store_true", help="print LORELOG_TEST_* variables, which the tests use")
    options = parser.parse_intermixed_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"no such back end: {', '.join(sorted(unknown))} (choose from {', '.join(NAMES)})")
    names = list(dict.fromkeys(options.names or NAMES))
    checkout = hashlib.sha256(bytes(Path(__file__).resolve())).hexdigest()[:12]
    state = Path(os.environ.get("LORELOG_STACK") or CACHE / "running" / checkout)
    try:
        if options.action == "up":
            up(state, names, options)
        elif options.action == "down":
            for name in names:
                down(state / name)
        else:
            installers: dict[str, Callable[[], object]] = {
                "kafka": kafka.class_path,
                "neo4j": lambda: neo4j.class_path(options.neo4j_version),
                "weaviate": weaviate.program,
            }
            for name in names:
                installers[name]()
            if not options.names:
                kubernetes.install()
    except StackError as error:
        print(f"ci/stack: {error}", file=sys.stderr)
        return 1
    return 0


def up(state: Path, names: list[str], options: argparse.Namespace) -> None:
    makers: dict[str, Callable[[Path], Backend]] = {
        "kafka": lambda folder: Kafka(folder, brokers=options.brokers or 1),
        "neo4j": lambda folder: Neo4j(folder, version=options.neo4j_version),
        "weaviate": Weaviate,
    }

    def start(name: str) -> Backend | None:
        folder = state / name
        if saved := _saved(folder):
            if not all(_is_running(pid, command) for pid, command in saved["servers"]):
                raise StackError(f"{name} has stopped, and its data is in {folder}: run `ci/stack down {name}`")
            if name == "kafka" and options.brokers not in (None, len(saved["servers"])):
                raise StackError("kafka is up with another number of brokers: run `ci/stack down kafka`")
            return None
        folder.mkdir(mode=0o700, parents=True)
        (folder / "stack.json").write_text("{}")
        backend = makers[name](folder)
        backend.start()
        return backend

    for name in names:
        if _saved(state / name) == {}:
            down(state / name)  # An earlier start failed.
        elif (state / name).exists() and _saved(state / name) is None:
            raise StackError(f"{state / name} exists, and ci/stack did not make it")
    with ThreadPoolExecutor() as pool:
        started = dict(zip(names, pool.map(start, names), strict=True))
    # Until here, a failure or an interrupt takes every new server down with this process.
    for name, backend in started.items():
        if backend:
            servers = [(server.pid, server.command) for server in backend.servers]
            (state / name / "stack.json").write_text(json.dumps({"flags": backend.flags, "servers": servers}))
            for server in backend.servers:
                server.detach()
        for flag, value in (_saved(state / name) or {})["flags"].items():
            print(f"export LORELOG_{'TEST_' if options.test else ''}{flag.upper()}={shlex.quote(value)}")


def down(folder: Path) -> None:
    if (saved := _saved(folder)) is None:
        return
    for pid, command in saved.get("servers", []):
        if _is_running(pid, command):
            os.kill(pid, signal.SIGKILL)
            while not _has_ended(pid):
                time.sleep(0.02)
    shutil.rmtree(folder)


def _saved(folder: Path) -> dict[str, Any] | None:
    file = folder / "stack.json"
    return json.loads(file.read_text()) if file.exists() else None


def _is_running(pid: int, command: list[str]) -> bool:
    """Checks the arguments too, since another process may have been given the id."""
    return _shown(pid, "args").endswith(" ".join(command[1:]))


def _has_ended(pid: int) -> bool:
    """A dying process loses its arguments first, and keeps its ports until it is a zombie without threads."""
    state = _shown(pid, "stat")
    return not state or (state.startswith("Z") and "l" not in state)


def _shown(pid: int, field: str) -> str:
    return subprocess.run(
        ["ps", "-ww", "-o", f"{field}=", "-p", str(pid)], capture_output=True, text=True
    ).stdout.strip()
