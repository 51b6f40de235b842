import asyncio
import json
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import lorelog
from lorelog import background
from lorelog_app import folder as folders
from support.conversations import said
from support.deployments import ServerProcess

WORKER = """
import sys, lorelog
client = lorelog.connect(sys.argv[1], timeout=120)
session = client.session("shared", user="ana")
print("ready", flush=True)
for line in sys.stdin:
    print(eval(line), flush=True)
"""


@contextmanager
def worker(folder):
    """Another process on the folder, which evaluates what it is asked. It never closes its client."""
    command = [sys.executable, "-c", WORKER, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def ask(expression):
            print(expression, file=process.stdin, flush=True)
            return process.stdout.readline().strip()

        assert process.stdout.readline() == "ready\n"
        process.ask = ask
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("ending", ["exit", "kill"])
def test_two_processes_keep_all_their_facts_when_the_owner_leaves_half_way(tmp_path, ending):
    def add(process, name, numbers):
        for n in numbers:
            assert process.ask(f"bool(client.remember('The {name} shelf {n} holds box B{name}{n}.', user='ana'))")
            assert process.ask(f"session.append({said(f'{name}{n}')})")

    with worker(tmp_path) as owner, worker(tmp_path) as other, ThreadPoolExecutor() as pool:
        theirs = pool.submit(add, other, "east", range(10))
        add(owner, "west", range(20))
        theirs.result()
        theirs = pool.submit(add, other, "east", range(10, 20))
        owner.kill() if ending == "kill" else owner.stdin.close()
        assert owner.wait(60) == (-9 if ending == "kill" else 0)
        theirs.result()
        with lorelog.connect(tmp_path) as client:
            assert len(client.memories(user="ana")) == 40
            assert len(client.session("shared").messages()) == 40


def test_a_watch_and_a_wait_follow_a_change_of_owner(tmp_path):
    with worker(tmp_path) as owner, lorelog.connect(tmp_path, timeout=120) as client:
        session = client.session("shared")
        events = session.watch(after=1)
        owner.ask(f"session.append({said('I am allergic to peanuts.')})")
        assert next(events).kind == "message"
        owner.kill()
        session.complete(wait=True)
        assert next(events).kind == "sealed"
        assert "peanuts" in client.recall("allergies", user="ana").text


def test_only_the_folders_os_user_can_reach_its_owner(tmp_path):
    with lorelog.connect(tmp_path / "data") as client:
        client.session("s")
        contact = tmp_path / "data" / "session.contact"
        modes = [
            stat.S_IMODE(path.stat().st_mode) for path in (contact.parent, contact, contact.parent / "sessions.db")
        ]
        assert modes == [0o700, 0o600, 0o600]
        address = json.loads(contact.read_text())["address"]
        with lorelog.connect(address, token="a guess") as stranger, pytest.raises(lorelog.PermissionDeniedError):
            stranger.session("s")


def test_clients_in_one_process_share_the_folder(tmp_path):
    first, second = lorelog.connect(tmp_path), lorelog.connect(str(tmp_path))
    first.session("s").append(said("a"))
    first.close()
    with pytest.raises(lorelog.InvalidInputError, match="closed"):
        first.session("s")
    assert second.session("s").messages() == [said("a")]
    second.close()


def test_an_async_client_works_from_one_loop_after_another(tmp_path):
    async def append(text):
        return await (await client.session("s")).append(said(text))

    client = lorelog.aio.connect(tmp_path)
    assert [asyncio.run(append(text)) for text in "ab"] == [2, 3]
    asyncio.run(client.close())


def test_a_folder_that_a_server_has_open_is_reached_through_it(tmp_path):
    with ServerProcess(tmp_path, "session") as server, lorelog.connect(tmp_path) as local:
        local.session("s", user="ana").append(said("I live in Graz."))
        local.session("s").complete(wait=True)
        assert "Graz" in local.recall("home", user="ana").text
        with lorelog.connect(server.address) as remote:
            assert remote.session("s").messages() == [said("I live in Graz.")]
            with pytest.raises(lorelog.UnavailableError, match="does not run the memory service"):
                remote.recall("home", user="ana")


def test_a_mistaken_target_or_setting_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(lorelog.SetupError, match="data folder"):
        lorelog.connect(tmp_path / "file")
    with pytest.raises(lorelog.InvalidInputError, match="host:port"):
        lorelog.connect("http://localhost:7070")
    with pytest.raises(lorelog.InvalidInputError, match="idle_aftr"):
        lorelog.connect(tmp_path, settings={"idle_aftr": 1})
    with pytest.raises(lorelog.SetupError, match="idle-after"):
        lorelog.connect(tmp_path, settings={"idle_after": -1})


def test_a_programs_threads_can_go_on_after_its_main_thread_has_ended(tmp_path):
    program = f"""
import lorelog, threading
client = lorelog.connect({str(tmp_path)!r})
def work():
    threading.main_thread().join()
    session = client.session("s", user="ana")
    session.append({said("I live in Graz.")})
    session.complete(wait=True, timeout=120)
    print(client.recall("home", user="ana").text)
threading.Thread(target=work).start()
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert ("Graz" in result.stdout, result.stderr) == (True, "")


def test_a_forked_child_works_once_the_client_is_closed_and_is_told_why_not_before(tmp_path):
    program = f"""
import lorelog, multiprocessing
def work():
    try:
        with lorelog.connect({str(tmp_path)!r}) as own:
            print(own.session("s").append({said("a")}), flush=True)
    except lorelog.SetupError as error:
        print("spawn" in str(error), flush=True)
def fork():
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join()
with lorelog.connect({str(tmp_path)!r}) as client:
    client.session("s")
    fork()
fork()
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True, timeout=120).split() == ["True", "2"]


@pytest.mark.parametrize("ending", ["deadline", "cancellation"])
async def test_an_append_that_is_given_up_while_it_waits_is_not_written(tmp_path, ending):
    async with lorelog.aio.connect(tmp_path) as client:
        session = await client.session("trip")
        (shard,) = folders._open[tmp_path].host.running["session"].keeper._placement.shards()
        await background.run(shard._lock.acquire())
        client.rpc.timeout = 0.05 if ending == "deadline" else 60
        with pytest.raises(lorelog.UnavailableError if ending == "deadline" else TimeoutError):
            await asyncio.wait_for(session.append(said("given up")), 60 if ending == "deadline" else 0.05)

        async def release():
            shard._lock.release()

        client.rpc.timeout = 60
        await background.run(release())
        await session.append(said("kept"))
        assert await session.messages() == [said("kept")]
