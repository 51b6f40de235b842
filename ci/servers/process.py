"""A server process that a test can kill, pause and start again."""

import fcntl
import os
import random
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Self

START_SECONDS = 170

_given: set[int] = set()


class StackError(Exception):
    """A server could not be installed or started."""


def free_port() -> int:
    """A port that stays this process's while nothing listens on it, as before its server starts or between restarts.

    It is below the ephemeral range, so no outgoing connection takes it, and no other process gets it from here.
    """
    reservations = _reservations()
    while True:
        port = random.SystemRandom().randrange(10_000, 32_000)
        if port not in _given:
            with socket.socket() as probe:
                try:
                    fcntl.lockf(reservations, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, port)
                    probe.bind(("127.0.0.1", port))
                except OSError:
                    continue
            _given.add(port)
            return port


@cache
def _reservations() -> int:
    """An empty file, in which a process locks the byte at each of its ports until it ends."""
    return os.open(Path(tempfile.gettempdir(), f"lorelog-ports-{os.getuid()}"), os.O_CREAT | os.O_RDWR, 0o600)


class Server:
    def __init__(
        self,
        folder: Path,
        command: Sequence[str],
        ready: Callable[["Server"], bool],
        env: Mapping[str, str] | None = None,
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.command = list(command)
        self.env = None if env is None else dict(env)
        self.log = folder / "server.log"
        self._ready = ready
        self._log_start = 0
        self._process: subprocess.Popen[bytes] | None = None
        self._watchdog: subprocess.Popen[bytes] | None = None

    @property
    def pid(self) -> int:
        assert self._process, "the server is not running"
        return self._process.pid

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def output(self) -> str:
        """What it has logged since it last started."""
        return self.log.read_bytes()[self._log_start :].decode(errors="replace")

    def start(self, *, wait: bool = True) -> None:
        """Starts it, with the data and ports that it had before. It dies with this process, unless detached."""
        if not self.running:
            self.detach()
            with self.log.open("ab") as log:
                self._log_start = log.tell()
                self._process = subprocess.Popen(
                    self.command,
                    env=self.env,
                    cwd=self.folder,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            self._watchdog = subprocess.Popen(
                ["sh", "-c", f"read _; kill -9 {self.pid}"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        if wait:
            self.wait_ready()

    def wait_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not self._ready(self):
            if not self.running or time.monotonic() > deadline:
                raise StackError(f"{self.folder.name} did not start. Its log ends:\n{self.output()[-3000:]}")
            time.sleep(0.05)

    def detach(self) -> None:
        """Lets it outlive this process."""
        if self._watchdog:
            with self._watchdog:
                self._watchdog.kill()
                self._watchdog.wait()
            self._watchdog = None

    def kill(self, number: int = signal.SIGKILL) -> None:
        """Sends the signal and waits until it has gone."""
        if self._process:
            self._process.send_signal(number)
            self._process.wait()
        self.detach()

    def pause(self) -> None:
        """Waits until every thread has stopped, which is later than the signal is sent. It must be running."""
        os.kill(self.pid, signal.SIGSTOP)
        os.waitpid(self.pid, os.WUNTRACED)

    def resume(self) -> None:
        os.kill(self.pid, signal.SIGCONT)


class Backend:
    """One or more servers, and the lorelog settings that name them."""

    servers: list[Server]
    flags: dict[str, str]

    def start(self, *, wait: bool = True) -> None:
        for server in self.servers:
            server.start(wait=False)
        if wait:
            for server in self.servers:
                server.wait_ready()

    def kill(self) -> None:
        for server in self.servers:
            server.kill()

    def pause(self) -> None:
        for server in self.servers:
            server.pause()

    def resume(self) -> None:
        for server in self.servers:
            server.resume()

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
