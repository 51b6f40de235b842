"""Installing servers from Maven and Go modules into a cache outside the checkout."""

import fcntl
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from servers.process import StackError

CACHE = Path(
    os.environ.get("LORELOG_STACK_CACHE")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lorelog-stack"
).absolute()

QUICK_JVM = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
"""Starts sooner, and leaves cores for the tests."""


class MissingToolchainError(StackError):
    """Its message says what to install."""


def run(command: Sequence[str | Path], *, env: Mapping[str, str] | None = None, cwd: Path | None = None) -> str:
    done = subprocess.run(
        command, env={**os.environ, **(env or {})}, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    if done.returncode:
        raise StackError(f"{Path(command[0]).name} failed:\n{done.stdout[-3000:]}")
    return done.stdout


def java(least: int) -> str:
    """The first Java of that version or later: JAVA_HOME's, the one on the PATH, or one in /usr/lib/jvm."""
    home = os.environ.get("JAVA_HOME")
    installed = sorted(map(str, Path("/usr/lib/jvm").glob("*/bin/java")))
    for name in [*([f"{home}/bin/java"] if home else []), "java", *installed]:
        if path := shutil.which(name):
            said = subprocess.run([path, "-version"], capture_output=True, text=True).stderr
            if (version := re.search(r'version "(\d+)', said)) and int(version[1]) >= least:
                return path
    raise MissingToolchainError(f"install Java {least} or later")


def jars(name: str, artifacts: Sequence[str]) -> str:
    """The class path of these `group:artifact:version`s with their dependencies."""

    def build(folder: Path) -> None:
        entry = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"
        (folder / "pom.xml").write_text(
            "<project><modelVersion>4.0.0</modelVersion><groupId>lorelog</groupId><artifactId>stack</artifactId>"
            f"<version>1</version><dependencies>{''.join(entry.format(*a.split(':')) for a in artifacts)}"
            "</dependencies></project>"
        )
        run([on_path("mvn", "Maven"), "-B", "-q", "dependency:copy-dependencies", "-DoutputDirectory=lib"], cwd=folder)

    return f"{cached(name, build)}/lib/*"


def go_program(name: str, package: str) -> Path:
    """The folder that holds the program."""

    def build(folder: Path) -> None:
        run([on_path("go", "Go"), "install", package], env={"GOBIN": str(folder)}, cwd=folder)

    return cached(name, build)


def on_path(command: str, name: str) -> str:
    if path := shutil.which(command):
        return path
    raise MissingToolchainError(f"install {name} (`{command}` is not on the PATH)")


def cached(name: str, build: Callable[[Path], None]) -> Path:
    """Builds once, however many processes ask. A folder under its final name is complete."""
    folder, partial = CACHE / name, CACHE / f"{name}.partial"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            print(f"Installing {name} into {CACHE}", file=sys.stderr)
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            build(partial)
            partial.rename(folder)
    return folder
