"""`ci/stack`, as people and scripts use it."""

import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from servers import command, free_port

STACK = Path(__file__).parents[2] / "ci" / "stack"


@pytest.fixture
def stack(tmp_path):
    def run(*arguments, **env):
        env = {**os.environ, "LORELOG_STACK": str(tmp_path / "stack"), **env}
        return subprocess.run([sys.executable, STACK, *arguments], env=env, capture_output=True, text=True)

    yield run
    run("down")


@pytest.mark.usefixtures("kafka")  # for its skip without a toolchain
def test_up_prints_only_settings_and_down_leaves_nothing(stack, tmp_path):
    printed = stack("up", "kafka").stdout
    port = int(re.fullmatch(r"export LORELOG_KAFKA=127\.0\.0\.1:(\d+)\n", printed)[1])
    socket.create_connection(("127.0.0.1", port)).close()
    assert stack("up", "kafka").stdout == printed
    assert "another number of brokers" in stack("up", "kafka", "--brokers", "3").stderr
    assert stack("down").returncode == 0
    assert not [*(tmp_path / "stack").iterdir()]
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


def test_down_waits_for_a_server_that_is_slow_to_die(tmp_path):
    port = free_port()
    serve = f"""import socket, threading
server, slow_to_free = socket.create_server(("127.0.0.1", {port})), b"x" * (500 << 20)
threading.Thread(target=input).start()
print(flush=True)""".replace("\n", "; ")
    with subprocess.Popen([sys.executable, "-c", serve], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        server.stdout.readline()
        socket.create_connection(("127.0.0.1", port)).close()
        (tmp_path / "stack.json").write_text(json.dumps({"servers": [[server.pid, server.args]]}))
        command.down(tmp_path)
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", port))


def test_two_processes_are_never_given_the_same_port():
    ours = {free_port() for _ in range(500)}  # By chance alone, about ten would be theirs too.
    program = "from servers import free_port; print(*(free_port() for _ in range(500)))"
    theirs = {*map(int, subprocess.check_output([sys.executable, "-c", program], cwd=STACK.parent).split())}
    assert len(ours | theirs) == 1000


def test_a_missing_toolchain_is_named(stack, tmp_path):
    done = stack("install", "weaviate", PATH="", LORELOG_STACK_CACHE=str(tmp_path / "cache"))
    assert (done.returncode, done.stdout) == (1, "")
    assert "install Go" in done.stderr


def test_a_folder_that_it_did_not_make_is_left_alone(stack, tmp_path):
    (own := tmp_path / "stack" / "kafka").mkdir(parents=True)
    assert "did not make it" in stack("up", "kafka").stderr
    stack("down")
    assert own.exists()
