import random

import pytest

import lorelog
from lorelog.sync.bridge import wait
from lorelog.v1 import session_pb2 as rpc
from support.conversations import said
from support.deployments import hosting


@pytest.mark.parametrize("events", [200, 4000])
def test_no_byte_of_an_erased_session_stays_among_those_of_others(tmp_path, events):
    rng = random.Random(1)
    marks = [f"<mark {n:02}>" for n in range(16)]
    with hosting(tmp_path, ["session"]) as host, lorelog.connect(host.address) as client:
        sessions = {mark: client.session(f"s{n}") for n, mark in enumerate(marks)}
        for _ in range(events // 4):
            mark = rng.choice(marks)
            sessions[mark].extend([said(mark * rng.choice([2, 10, 50, 150, 1500])) for _ in range(4)])
        survivor = sessions[marks[-1]].messages()
        full = (tmp_path / "sessions.db").stat().st_size
        for mark in marks[:-1]:
            request = rpc.EraseSessionRequest(session_id=sessions[mark].id)
            wait(client.aio.rpc.call(request, rpc.EraseSessionResponse))
            assert not [file.name for file in tmp_path.glob("sessions.db*") if mark.encode() in file.read_bytes()]
        assert sessions[marks[-1]].messages() == survivor
        assert events < 1000 or (tmp_path / "sessions.db").stat().st_size < full / 2
